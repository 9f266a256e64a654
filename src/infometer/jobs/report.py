"""One page on what tells about a target, to hand to a colleague."""

from __future__ import annotations

import os
import shlex
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Unpack

import polars as pl

from infometer.api.distribution import Distribution
from infometer.estimators.significance import LEVEL
from infometer.jobs.associations import Associations, associate_columns
from infometer.jobs.profiles import coarse_joint, profiles_of, target_grouping
from infometer.jobs.rank import Ranking, rank_columns
from infometer.jobs.result import ROWS_SHOWN, Result
from infometer.jobs.select import Selection, refuse_dropping, select_columns
from infometer.jobs.target import Target, prepare_target
from infometer.options import Options, as_list
from infometer.render import export
from infometer.render import report as render
from infometer.render.view import View
from infometer.sources.opening import is_path, open_source
from infometer.sources.sessions import closing_sessions

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_PROFILED, _MAPPED, _CANDIDATES = 8, 20, 2000
_NO_EFFECT = ("threads", "missing")


@dataclass(frozen=True, repr=False, eq=False)
class Report(Result):
    """`table` is the ranking's."""

    ranking: Ranking
    selection: Selection
    associations: Associations | None
    """Among the leading columns, if two or more are informative."""
    findings: list[str]
    html: str

    def facts(self) -> dict[str, Any]:
        return self.ranking.facts() | {"findings": self.findings, "panel": self.selection.columns}

    def view(self, top: int = ROWS_SHOWN) -> View:
        return View(self.ranking.view(1).heading, [], set(), [], self.findings)

    def plot(self, ax: Axes | None = None, top: int = ROWS_SHOWN) -> Figure:
        return self.ranking.plot(ax, top)

    def save(self, path: str | os.PathLike[str], top: int = ROWS_SHOWN) -> None:
        """Write the page as .html, or the ranking as any result is written."""
        known = render.PAGE_SUFFIXES + export.TABLE_SUFFIXES + export.PLOT_SUFFIXES
        if export.checked_suffix(path, known) not in render.PAGE_SUFFIXES:
            super().save(path, top)
            return
        with export.whole_file(path) as file:
            file.write(self.html.encode())


@closing_sessions()
def report(data: Any, target: Any, **options: Unpack[Options]) -> Report:
    """Rank the columns, choose a panel and map its redundancy, as one self-contained page.

    Takes what `rank` takes. `result.save("report.html")` writes the page.
    """
    refuse_dropping(options)
    source, names = open_source(data, options, target=[target])
    prepared = prepare_target(source, names["target"][0])
    ranking = rank_columns(prepared, names["columns"], [])
    informative = ranking.table.filter(pl.col("q_value") < LEVEL)["column"].to_list()
    # The search allows for the number of its candidates, so only real ones may be shortlisted.
    candidates = informative[:_CANDIDATES] if len(informative) > _CANDIDATES else names["columns"]
    selection = select_columns(prepared, candidates, None, "auto", [])
    mapped = list(dict.fromkeys([*selection.columns, *informative]))[:_MAPPED]
    pairs = associate_columns(prepared.source, mapped) if len(mapped) > 1 else None
    outcomes, profiles = target_grouping(prepared)[1], profiles_of(prepared, informative[:_PROFILED])
    contrast = render.contrast(profiles[0], prepared.name, outcomes, prepared.has_classes) if profiles else ""
    findings = render.findings(ranking.table, selection.table, prepared.name, prepared.has_classes, contrast)
    figures = {
        "panel": selection.plot() if selection.columns else None,
        "diagram": _diagram(prepared, selection.columns[:2]),
        "map": pairs.plot() if pairs else None,
    }
    html = render.page(
        heading=ranking.view(1).heading,
        findings=findings,
        ranking=ranking.table,
        target=prepared.name,
        outcomes=outcomes,
        has_classes=prepared.has_classes,
        profiles=profiles,
        panel=selection.view(selection.table.height),
        figures=figures,
        notes=ranking.notes,
        command=_command(data, target, options),
    )
    return Report(ranking.table, ranking.notes, ranking, selection, pairs, findings, html)


def _diagram(target: Target, names: list[str]) -> Figure | None:
    return Distribution(coarse_joint(target, names), names=[*names, target.name]).plot() if names else None


def _command(data: Any, target: Any, options: Options) -> str:
    """What reproduces the report: a shell command if the table has a name, and otherwise a Python call."""
    given = {name: value for name, value in sorted(options.items()) if value is not None and name not in _NO_EFFECT}
    if not (is_path(data) and isinstance(target, str) and is_path(given.get("labels", ""))):
        shown = {
            name: "labels" if name == "labels" and not is_path(value) else repr(value) for name, value in given.items()
        }
        table, named = "data", isinstance(target, str)
        if hasattr(type(data), "open_source"):  # A database, whose URL and query can hold secrets.
            table = f"infometer.database(url, {'query=query' if data.table is None else f'table={data.table!r}'})"
        arguments = [table, repr(target) if named else "target", *(f"{name}={value}" for name, value in shown.items())]
        return f"infometer.report({', '.join(arguments)})"
    # A name that starts with a hyphen would be read as an option.
    paths = [f"./{path}" if path.startswith("-") and path != "-" else path for path in map(os.fspath, as_list(data))]
    words = ["infometer", "report", *paths, f"--target={target}"]
    for name, value in given.items():
        flag = name.replace("_", "-")
        if isinstance(value, bool):
            words.append(f"--{flag}" if value else f"--no-{flag}")
        else:
            words += [f"--{flag}={each}" for each in as_list(value)]
    return shlex.join([*words, "--output=report.html"])
