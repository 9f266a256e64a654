"""Choose a small panel of columns that together say the most about a target."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cache
from numbers import Integral
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np
import polars as pl

from infometer.errors import InputError, unknown_name
from infometer.estimators.ladder.scoring import SCORE
from infometer.estimators.panels.criteria import CRITERIA
from infometer.estimators.panels.panel import Panel
from infometer.estimators.panels.search import Search, Step
from infometer.estimators.significance import LEVEL
from infometer.jobs import notes
from infometer.jobs.candidates import Candidates
from infometer.jobs.result import ROWS_SHOWN, Result
from infometer.jobs.scores import counted_scores
from infometer.jobs.target import Target, prepare_target, share_of
from infometer.options import Names, Options, as_names
from infometer.progress import tracked
from infometer.render import selection
from infometer.render.view import View, counted
from infometer.sources.coarse import CoarseTable
from infometer.sources.opening import open_source
from infometer.sources.sessions import closing_sessions

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_SUBSTITUTES = 3
_ALIASES = {"mid": "mrmr", "mrmr_difference": "mrmr", "miq": "mrmr_quotient", "chain_rule": "cmi"}


@dataclass(frozen=True, repr=False, eq=False)
class Selection(Result):
    """The columns of `table` are described in docs/select.md."""

    target: str
    rows: int
    target_bits: float | None
    criterion: str
    stopped: str
    """Why the panel ends where it does, in words."""

    @property
    def columns(self) -> list[str]:
        return self.table["column"].to_list()

    def facts(self) -> dict[str, Any]:
        about = {"target": self.target, "n": self.rows, "target_bits": self.target_bits}
        return about | {"criterion": self.criterion, "stopped": self.stopped}

    def view(self, top: int = ROWS_SHOWN) -> View:
        return selection.view(self.table, self.target, self.rows, self.target_bits, self.stopped, top)

    def plot(self, ax: Axes | None = None, top: int = ROWS_SHOWN) -> Figure:
        return selection.plot(self.table.head(top), self.target, self.target_bits, ax)


@closing_sessions()
def select(
    data: Any,
    target: Any,
    k: int | None = None,
    criterion: str | None = "auto",
    *,
    force: Names | None = None,
    **options: Unpack[Options],
) -> Selection:
    """Choose columns one at a time, each for what it adds to those before.

    Parameters
    ----------
    data, target, **options
        As for `rank`, but for `missing="drop"`.
    k
        The size of the panel, forced columns included. By default it grows until only noise is left.
    criterion
        "auto", or a published rule: "cmi" (the exact chain rule), "jmi", "jmim", "cmim", "mrmr",
        "mrmr_quotient", "disr" or "cife".
    force
        Columns that come first, whatever they add.
    """
    rule, forced = checked_criterion(criterion), as_names(force)
    if k is not None and (isinstance(k, bool) or not isinstance(k, Integral) or k < max(1, len(forced))):
        least = f"at least the {len(forced)} forced columns" if len(forced) > 1 else "1 or more"
        raise InputError(f"k must be a whole number, {least}, not {k!r}.")
    source, names = open_source(data, options, target=[target], force=forced)
    if names["target"][0] in forced:
        raise InputError(f"{names['target'][0]!r} cannot be both the target and forced into the panel.")
    refuse_dropping(options)
    return select_columns(prepare_target(source, names["target"][0]), names["columns"], k, rule, forced)


def refuse_dropping(options: Options) -> None:
    if options.get("missing") == "drop":
        raise InputError(
            'A panel is judged on the same rows for every column, so missing="drop" does not apply. '
            "Keep missing as a value, or remove those rows first."
        )


def checked_criterion(criterion: str | None) -> str:
    name = str(criterion or "auto").lower().replace("-", "_")
    if (name := _ALIASES.get(name, name)) not in CRITERIA:
        raise unknown_name("criterion", criterion, CRITERIA)
    return name


def select_columns(target: Target, names: list[str], k: int | None, criterion: str, forced: list[str]) -> Selection:
    candidates = Candidates(target, [*forced, *names], 12 if criterion == "auto" else 32)
    coarse, sampled = candidates.coarse, cache(candidates.target_on)

    def fine_scores(panel: Panel, columns: list[int], given: list[int]) -> np.ndarray:
        tested, known = ([coarse.names[column] for column in each] for each in (columns, given))
        try:
            scored = list(counted_scores(sampled(panel.sample) if given else target, tested, known))
        except InputError:  # Those columns leave no rows to compare, and so nothing that could be added.
            return np.ones(len(columns), SCORE)
        found = {name: score for batch, scores in scored for name, score in zip(batch.names, scores, strict=True)}
        return np.array([found[name] for name in tested], SCORE)

    search = Search(
        candidates.labelled, coarse.exact, coarse.ordered, not target.has_classes, criterion, k, fine_scores
    )
    found = search.steps([coarse.names.index(name) for name in forced])
    steps = list(tracked(found, k or len(coarse.names), "Choosing columns"))
    bits = target.entropy / math.log(2) if target.has_classes else None
    return Selection(
        _table(target, steps, coarse, candidates.own_classes),
        notes.table_notes(target.source, coarse.described) + target.notes,
        target.name,
        target.source.rows,
        bits,
        criterion,
        _why_stopped(search, len(steps), k),
    )


def _why_stopped(search: Search, size: int, k: int | None) -> str:
    left = int(search.open.sum())
    if search.stopped == "size":
        return f"Stopped at the {counted(size, 'column')} asked for."
    if search.stopped == "settled":
        return "Stopped: the panel all but determines the target."
    if search.stopped == "exhausted":
        return f"Stopped{f' short of {k}' if k else ''}: no column that varies is left."
    copies, paired = int((search.copies & search.open).sum()), search.pairs_searched
    parts = [
        f"Stopped: of {counted(left, 'column')} left, none adds more than the best of that many noise columns would"
    ]
    parts += [f"{copies:,} only repeat what is chosen"] * bool(copies)
    among = f" among the {paired:,} most promising" if search.pairs_bounded else ""
    parts += [f"no pair{among} matters together"] * (paired > 1)
    return "; ".join(parts) + "."


def _table(target: Target, steps: list[Step], coarse: CoarseTable, own_classes: bool) -> pl.DataFrame:
    chosen = [step.column for step in steps]
    totals = np.array([step.total for step in steps])
    exact = np.logical_and.accumulate(coarse.exact[chosen]) & own_classes
    about, wanted = dict[str, str](), {coarse.names[column] for column in chosen}
    for batch in coarse.described:
        if not wanted.isdisjoint(batch.names):
            about |= dict(zip(batch.names, notes.column_notes(batch, target.source.rows), strict=True))

    def remark(step: Step) -> str:
        partner = "" if step.partner is None else f"matters together with {coarse.names[step.partner]}"
        noise = "cannot be told from noise or a copy" * (step.p_value >= LEVEL and not step.forced)
        return "; ".join(filter(None, ["forced" * step.forced, partner, noise, about[coarse.names[step.column]]]))

    def no_floor(step: Step, is_exact: bool) -> str | None:
        if not own_classes:
            return "the target has too many classes" if target.has_classes else "the target is continuous"
        if not is_exact:
            return "a classifier that sees the unbinned values could beat it"
        return "the joint table is too sparse" if step.sparse else None

    rows = [
        (
            coarse.names[step.column],
            gain / math.log(2),
            total / math.log(2),
            float(share_of(total, target.entropy)),
            step.sparse or not is_exact,
            step.p_value,
            None if no_floor(step, is_exact) else step.error_floor,
            no_floor(step, is_exact),
            [coarse.names[column] for column in step.substitutes if column not in chosen][:_SUBSTITUTES],
            remark(step),
        )
        for step, gain, total, is_exact in zip(steps, np.diff(totals, prepend=0), totals, exact, strict=True)
    ]
    schema = {
        "column": pl.String,
        "gain_bits": pl.Float64,
        "total_bits": pl.Float64,
        "share": pl.Float64,
        "lower_bound": pl.Boolean,
        "p_value": pl.Float64,
        "error_floor": pl.Float64,
        "no_floor_because": pl.String,
        "substitutes": pl.List(pl.String),
        "note": pl.String,
    }
    return pl.DataFrame(rows, schema, orient="row")  # type: ignore[arg-type]
