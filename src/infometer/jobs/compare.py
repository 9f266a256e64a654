"""How two tables, or the slices of one, differ column by column."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np
import polars as pl

from infometer.errors import InputError
from infometer.estimators.counting import Tables
from infometer.estimators.significance import LEVEL, q_values
from infometer.estimators.two_samples import jensen_shannon
from infometer.jobs import changes, shared_bins
from infometer.jobs.contrasts import Contrast, Contrasts, against_slices, contrasts
from infometer.jobs.notes import warning_of_codes
from infometer.jobs.result import ROWS_SHOWN, Result
from infometer.jobs.sides import Sides, slices_of, two_tables
from infometer.options import Options, as_list
from infometer.progress import tracked
from infometer.render import comparison
from infometer.render.view import View
from infometer.sources.sessions import closing_sessions
from infometer.sources.source import Columns

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

Measures = dict[str, tuple[str, dict[str, Any]]]
"""For each further column of the result, the measure's name and parameters."""

_COLUMNS_PLOTTED = 6


@dataclass(frozen=True, repr=False, eq=False)
class Comparison(Result):
    """The columns of `table` are described in docs/compare.md."""

    subject: str
    sizes: dict[str, int]
    """The rows of each table or slice."""
    side_names: tuple[str, str]
    measures: list[str]
    _contrasts: list[tuple[Contrasts, int] | None] = field(default_factory=list)

    def exceeding(self, bits: float) -> pl.DataFrame:
        """The rows that clearly changed by more than `bits`, and the columns that one side lacks."""
        clear = (pl.col("js_bits") > bits) & (pl.col("q_value") < LEVEL)
        return self.table.filter(clear | pl.col("js_bits").is_null())

    def facts(self) -> dict[str, Any]:
        return {"compared": self.subject, "n": self.sizes}

    def view(self, top: int = ROWS_SHOWN) -> View:
        return comparison.view(self.table, self.subject, self.sizes, self.measures, top)

    def plot(self, ax: Axes | None = None, top: int = _COLUMNS_PLOTTED) -> Figure:
        """Overlay the two sides of the columns that changed most: at most nine, in the place of `ax` if given."""
        from infometer.render.comparison_plot import MOST_PANELS, plot_comparison

        changed = (self.table["q_value"] < LEVEL).any()
        shown = pl.col("q_value") < LEVEL if changed else pl.col("q_value").is_not_null()
        rows = self.table.with_row_index("at").filter(shown, pl.col("n_current") > 0)
        panels = []
        for row in rows.head(min(top, MOST_PANELS)).iter_rows(named=True):
            found = self._contrasts[row["at"]]
            assert found is not None
            names = (self.side_names[0], row.get("slice", self.side_names[1]))
            panels.append(_panel(found[0][found[1]], row, names))
        return plot_comparison(panels, self.subject, changed, ax)


def _panel(contrast: Contrast, row: dict[str, Any], names: tuple[str, str]) -> comparison.Panel:
    counts, edges = contrast.counts, contrast.edges
    used = np.flatnonzero(counts.any(axis=0))
    shares = counts / counts.sum(axis=1, keepdims=True)
    title = f"{row['column']}: {row['js_bits']:.3f} bits"
    finite = edges is not None and np.isfinite(edges).any()
    if not finite or len(used) <= comparison.MOST_BARS:
        shown = np.sort(used[np.argsort(-np.abs(shares[1] - shares[0])[used], kind="stable")[: comparison.MOST_BARS]])
        labels = [contrast.cell_name(cell, str) for cell in shown]
        return comparison.Panel(title, row["change"], names, shares[:, shown], labels=labels)
    time_type, smaller = contrast.columns.time_type, int(counts.sum(axis=1).min())
    return comparison.Panel(title, row["change"], names, shares[:, :-1], None, edges, time_type, smaller)


@closing_sessions()
def compare(
    reference: Any,
    current: Any = None,
    *,
    by: Any = None,
    baseline: Any = None,
    measures: Any = None,
    bins: int | None = None,
    **options: Unpack[Options],
) -> Comparison:
    """Score how much each column differs between two tables, in bits from 0 to 1, and say what moved.

    Parameters
    ----------
    reference, current
        Each a table in any form that `rank` takes, such as a path, a frame or an `im.database`.
    by
        In place of `current`: a column's name, or a value for each row, that cuts the table into slices.
        Two slices are compared with each other, and of more each is compared with the rest.
    baseline
        The value of `by` whose slice all others are compared with.
    measures
        Catalogue measures to add as columns, such as `["psi", "hellinger"]`. One with parameters is
        a mapping: `{"renyi_divergence": {"order": 2}}`.
    bins
        How many quantile bins those measures use; 10 by default. `js_bits` does not depend on it.
    **options
        `columns`, `exclude`, `categorical`, `missing`, `na_values`, `threads`, and how to read a file.
    """
    if (current is None) == (by is None):
        raise InputError("Give either two tables, or one table and `by`, the column that cuts it into slices.")
    if baseline is not None and by is None:
        raise InputError("`baseline` names a value of `by`. Of two tables, the first is the baseline.")
    chosen, bin_count = _chosen_measures(measures), shared_bins.checked_bins(bins)
    sides = two_tables(reference, current, options) if by is None else slices_of(reference, by, baseline, options)
    result = _compare_sides(sides, chosen, bin_count)
    if bins is not None and not chosen:
        result.notes.append("`bins` had no effect: it applies only to further `measures`, such as psi.")
    return result


def _chosen_measures(given: Any) -> Measures:
    chosen: Measures = {}
    for each in [given] if isinstance(given, Mapping) else as_list(given):
        entries: Any = each.items() if isinstance(each, Mapping) else [(each, {})]
        for name, parameters in entries:
            if not isinstance(name, str) or not isinstance(parameters, Mapping):
                raise InputError(
                    f'measures takes names, or mappings such as {{"renyi": {{"order": 2}}}}, not {each!r}.'
                )
            column = f"{name} {dict(parameters)}" if name in chosen and parameters else name
            chosen[column] = name, dict(parameters)
    for name, parameters in chosen.values():
        _require_vectors(name, parameters)
    _measured(chosen, [np.array([[0.4, 0.6], [0.7, 0.3]])])  # A wrong name should not wait for the counting.
    return chosen


def _require_vectors(name: str, parameters: dict[str, Any]) -> None:
    from infometer.divergences.catalogue import axis_count, select

    if any(axis_count(each) == 2 for each in select(name, parameters).values()):
        raise InputError(f"{name} compares matrices, not the shares of a column's values. Choose another measure.")


def _measured(measures: Measures, shares: list[np.ndarray]) -> dict[str, np.ndarray]:
    """Each measure of the reference's shares against the current ones, for columns with equally many bins at once."""
    if not measures:
        return {}
    from infometer.divergences.evaluate import evaluate

    values = {column: np.full(len(shares), np.nan) for column in measures}
    widths = np.array([each.shape[1] for each in shares])
    for width in np.unique(widths[widths > 0]):
        rows = np.flatnonzero(widths == width)
        reference, current = np.stack([shares[row] for row in rows], axis=1)
        for column, (name, parameters) in measures.items():
            values[column][rows] = evaluate(reference, current, name, **parameters)
    return values


def _compare_sides(sides: Sides, measures: Measures, bins: int) -> Comparison:
    def work(columns: Columns, tables: Tables) -> list[tuple[Contrasts, np.ndarray]]:
        return [(each, jensen_shannon(each.pairs)) for each in contrasts(columns, tables, sides.pairs)]

    scanned = sides.source.scan(sides.names, against_slices(sides.joint), work)
    batches = [each for _, each in tracked(scanned, len(sides.names), "Comparing", lambda each: len(each[0].names))]
    parts = [(pair, *batch[pair]) for pair in range(len(sides.pairs)) for batch in batches]
    places = [(each, at) for _, each, _ in parts for at in range(len(each.columns.names))]
    scores = np.concatenate([found for _, _, found in parts])
    sizes = np.concatenate([each.pairs.sizes for _, each, _ in parts], axis=1)
    scored = sizes.min(axis=0) > 0
    q = np.full(len(scores), np.nan)
    q[scored] = q_values(scores["p_value"][scored])
    # A column with no values on either side has not changed.
    alike = sizes.max(axis=0) == 0
    q[alike], known = 1.0, scored | alike

    def shares(row: int) -> np.ndarray:
        batch, at = places[row]
        return shared_bins.smoothed(shared_bins.grouped(batch[at], bins)[0]) if scored[row] else np.empty((2, 0))

    def where_known(values: np.ndarray) -> pl.Series:
        return pl.Series(np.where(known, values, np.nan), nan_to_null=True)

    further = _measured(measures, list(map(shares, range(len(places)))) if measures else [])
    table = pl.DataFrame(
        {
            "slice": [sides.labels[pair] for pair, each, _ in parts for _ in each.columns.names],
            "column": [each.columns.names[at] for each, at in places],
            "kind": [each.columns.kind for each, _ in places],
            "js_bits": where_known(scores["value"] / math.log(2)),
            "low_bits": where_known(scores["low"] / math.log(2)),
            "high_bits": where_known(scores["high"] / math.log(2)),
            **{name: where_known(values) for name, values in further.items()},
            "p_value": where_known(scores["p_value"]),
            "q_value": where_known(q),
            "change": [
                _words(sides, *place, clear, not whole)
                for place, clear, whole in zip(places, (q < LEVEL).tolist(), known.tolist(), strict=True)
            ],
            "note": [each.columns.problem or "identifier" * bool(each.unique_cells[at] >= 0) for each, at in places],
            "n_reference": sizes[0],
            "n_current": sizes[1],
        }
    )
    if sides.one_sided:
        lone = pl.DataFrame(sides.one_sided, schema=["column", "kind", "change"], orient="row")
        table = pl.concat([table, lone.with_columns(note=pl.lit(""))], how="diagonal")
    table = table.with_row_index("at").sort(-pl.col("js_bits"), "p_value", "column", "at", nulls_last=True)
    notes = [*dict.fromkeys(sides.notes()), *warning_of_codes([batch[0][0].columns for batch in batches])]
    if measures:
        notes.append(f"For {', '.join(measures)}: {shared_bins.smoothing_note(bins)}")
    return Comparison(
        table.drop("at", *([] if sides.has_slices else ["slice"])),
        notes,
        sides.subject,
        sides.sizes,
        (sides.reference_label, sides.labels[0]),
        list(measures),
        [places[at] if at < len(places) else None for at in table["at"]],
    )


def _words(sides: Sides, batch: Contrasts, at: int, clear: bool, one_sided: bool) -> str:
    retyped = sides.type_changes.get(batch.columns.names[at], "")
    if one_sided:
        return f"no values in {'the current rows' if batch[at].counts[0].any() else 'the reference'}"
    if retyped and batch.columns.edges is None:  # The values have nothing in common to describe.
        return retyped
    if clear:
        return "; ".join(filter(None, [retyped, changes.change(batch[at])]))
    return changes.new_labels(batch[at]) if batch.columns.edges is None else retyped
