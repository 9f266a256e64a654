"""The report as one self-contained page."""

from __future__ import annotations

import base64
import io
from collections.abc import Iterable
from dataclasses import dataclass
from importlib.resources import files
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from infometer import __version__
from infometer.estimators.significance import LEVEL
from infometer.render import export, view
from infometer.render.canvas import PALETTE
from infometer.render.fitting import wrapped
from infometer.render.view import bits, counted, listed, percent

if TYPE_CHECKING:
    from matplotlib.figure import Figure

PAGE_SUFFIXES = (".html", ".htm")
_ROWS_LISTED, _NOTES_LISTED = 300, 30
# Fewer rows than this give a share whose standard error can pass 10 points.
_FEW_ROWS = 25
_LONGEST_NAME = 60
_LEAST_FLOOR = 0.0005


@dataclass(frozen=True)
class Profile:
    column: str
    bands: list[tuple[str, list[int]]]
    """Stretches or levels of the column, each with its rows in each of the target's groups."""


def _name(name: str) -> str:
    return wrapped(name, _LONGEST_NAME, 1)


def _series(names: Iterable[str]) -> str:
    shown = [_name(name) for name in names]
    return f"{listed(shown[:-1])} and {shown[-1]}" if 1 < len(shown) <= 8 else listed(shown)


def contrast(profile: Profile, target: str, outcomes: list[tuple[str, int]], has_classes: bool) -> str:
    """Where an outcome is commonest and rarest: the class that varies most, or a number's highest group."""
    bands = [(label, counts) for label, counts in profile.bands if sum(counts) >= _FEW_ROWS]
    bands.sort(key=lambda band: -sum(band[1]))
    if len(bands) < 2:
        return ""
    table = np.array([counts for _, counts in bands])
    rates = table / table.sum(axis=1, keepdims=True)
    gaps = np.ptp(rates, axis=0).round(9)
    # Two classes always tie, and the rarer is the one that people ask about.
    at = max(range(len(outcomes)), key=lambda each: (gaps[each], -outcomes[each][1], each)) if has_classes else -1
    if not gaps[at]:
        return ""
    high, low = rates[:, at].argmax(), rates[:, at].argmin()
    return (
        f"{_name(target)} is “{_name(outcomes[at][0])}” in {percent(rates[high, at])} of the rows where "
        f"{_name(profile.column)} is “{_name(bands[high][0])}”, and in {percent(rates[low, at])} where it is "
        f"“{_name(bands[low][0])}”."
    )


def _warnings(ranking: pl.DataFrame, target: str) -> list[str]:
    found = []
    if leaks := ranking.filter(pl.col("note").str.contains("likely leak"))["column"].to_list():
        verb, subject = ("determine", "they are") if len(leaks) > 1 else ("determines", "it is")
        found.append(
            f"Take care: {_series(leaks)} nearly {verb} {target}. "
            f"Check that {subject} not derived from {target}, or recorded after it."
        )
    coded = ranking.select("column", code=pl.col("note").str.extract(r"(\S+) in [^;]* missing-value code")).drop_nulls()
    if coded.height:
        codes = coded["code"].unique(maintain_order=True)
        looks = "look like codes" if len(codes) > 1 else "looks like a code"
        found.append(
            f"Take care: {_series(codes)} {looks} for missing in {_series(coded['column'])}. "
            "Such a code is scored as data, until --na-values (na_values= in Python) names it."
        )
    return found


def findings(ranking: pl.DataFrame, panel: pl.DataFrame, target: str, has_classes: bool, example: str) -> list[str]:
    real, whole = ranking.filter(pl.col("q_value") < LEVEL), "uncertainty" if has_classes else "variation"
    target = _name(target)
    if real.is_empty():
        found = [f"No single column tells more about {target} than noise would."]
    else:
        best = real.row(0, named=True)
        found = [
            f"{real.height:,} of {counted(ranking.height, 'column')} {'carry' if real.height > 1 else 'carries'} "
            f"information about {target}.",
            f"{_name(best['column'])} tells the most: {bits(best['mi_bits'])} bits, "
            f"or {percent(best['share'])} of the {whole}.",
        ]
        if real.height > 1:
            found[-1] += f" Next {'come' if real.height > 2 else 'comes'} {_series(real['column'][1:4])}."
        found += [example] * bool(example)
    if panel.height > 1:
        last = panel.row(-1, named=True)
        found.append(
            f"A panel of {panel.height} ({_series(panel['column'])}) explains "
            f"{'at least ' * last['lower_bound']}{percent(last['share'])} of the {whole}. "
            "No other column clearly adds to it."
        )
    elif panel.height == 1 and real.height > 1:
        found.append(f"No other column clearly adds to {_name(panel['column'][0])}.")
    # A floor holds only up to the first column that was binned.
    floors = panel["error_floor"].is_not_null().arg_true()
    if len(floors) and (floor := panel["error_floor"][floors[-1]]) >= _LEAST_FLOOR:
        seen = _series(panel["column"][: floors[-1] + 1])
        found.append(f"Any classifier that sees only {seen} will be wrong at least {percent(floor)} of the time.")
    return found + _warnings(ranking, target)


def _picture(figure: Figure) -> str:
    """As an image, in which no name can act, and whose text the browser draws with its own fonts."""
    export.write_figure(figure, drawn := io.BytesIO(), ".svg")
    return f"data:image/svg+xml;base64,{base64.b64encode(drawn.getvalue()).decode()}"


def _colours(count: int, has_classes: bool) -> list[str]:
    from matplotlib import colormaps, colors

    if has_classes and count <= len(PALETTE):
        return list(PALETTE[:count])
    return [colors.to_hex(shade) for shade in colormaps["Blues"](np.linspace(0.2, 1, count))]


def page(*, ranking: pl.DataFrame, figures: dict[str, Figure | None], has_classes: bool, **parts: Any) -> str:
    from jinja2 import Environment, StrictUndefined

    shown = ranking.head(_ROWS_LISTED)
    limits = shown["high_bits"].filter(shown["high_bits"].is_finite()).to_list() + shown["mi_bits"].to_list()
    noted = ranking.filter(pl.col("note") != "").group_by("note", maintain_order=True).agg("column")
    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    environment.filters.update(bits=bits, percent=percent, probability=view.probability, listed=listed, name=_name)
    return environment.from_string(files("infometer.render").joinpath("report.html").read_text("utf-8")).render(
        ranking=shown.rows(named=True),
        columns=ranking.height,
        widest=max([*limits, 1e-9]),
        column_notes=noted.head(_NOTES_LISTED).rows(),
        pictures={name: figure and _picture(figure) for name, figure in figures.items()},
        colours=_colours(len(parts["outcomes"]), has_classes),
        has_classes=has_classes,
        few_rows=_FEW_ROWS,
        notes_left=max(noted.height - _NOTES_LISTED, 0),
        level=LEVEL,
        version=__version__,
        **parts,
    )
