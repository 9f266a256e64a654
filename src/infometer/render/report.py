"""The report as one self-contained page."""

from __future__ import annotations

import base64
import io
from dataclasses import dataclass
from importlib.resources import files
from typing import TYPE_CHECKING, Any

import polars as pl

from infometer import __version__
from infometer.estimators.significance import LEVEL
from infometer.render import export, view
from infometer.render.view import bits, counted, listed, percent

if TYPE_CHECKING:
    from matplotlib.figure import Figure

PAGE_SUFFIXES = (".html", ".htm")
_ROWS_LISTED, _NOTES_LISTED = 300, 30
_CLASS_COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#F0E442", "#8C8C8C")
_ORDERED_COLOURS = ("#D6E7F4", "#A5CAE6", "#69A8D3", "#2F86C0", "#0A62A0", "#084777", "#06304F", "#031A2B")


@dataclass(frozen=True)
class Profile:
    column: str
    bands: list[tuple[str, list[int]]]
    """Stretches or levels of the column, each with its rows in each of the target's groups."""


def findings(ranking: pl.DataFrame, panel: pl.DataFrame, target: str, has_classes: bool) -> list[str]:
    real, whole = ranking.filter(pl.col("q_value") < LEVEL), "uncertainty" if has_classes else "variation"
    if real.is_empty():
        found = [f"No single column tells more about {target} than noise would."]
    else:
        best = real.row(0, named=True)
        found = [
            f"{real.height:,} of {counted(ranking.height, 'column')} {'carry' if real.height > 1 else 'carries'} "
            f"information about {target}.",
            f"{best['column']} tells the most: {bits(best['mi_bits'])} bits, "
            f"or {percent(best['share'])} of the {whole}."
            + f" Next come {listed(real['column'][1:4].to_list())}."
            * (real.height > 2),
        ]
    if panel.height > 1:
        last = panel.row(-1, named=True)
        found.append(
            f"A panel of {panel.height} ({listed(panel['column'].to_list())}) holds "
            f"{'at least ' * last['lower_bound']}{percent(last['share'])} of the {whole}. No other column adds to it."
        )
    elif panel.height == 1 and real.height > 1:
        found.append(f"No other column adds to {panel['column'][0]}.")
    if panel.height and (floor := panel["error_floor"][-1]):
        found.append(f"Any classifier that sees only the panel will be wrong at least {percent(floor)} of the time.")
    for sign, warning in (
        ("likely leak", f"nearly determine {target}. Check that they are not derived from it, or recorded after it"),
        ("missing-value code", "hold what looks like a code for missing, which was scored as data"),
    ):
        if names := ranking.filter(pl.col("note").str.contains(sign))["column"].to_list():
            found.append(f"Take care with columns that {warning}: {listed(names)}.")
    return found


def _picture(figure: Figure) -> str:
    """As an image, in which no name can be anything but ink."""
    export.write_figure(figure, drawn := io.BytesIO(), ".png")
    return f"data:image/png;base64,{base64.b64encode(drawn.getvalue()).decode()}"


def page(*, ranking: pl.DataFrame, figures: dict[str, Figure | None], outcomes_are_ordered: bool, **parts: Any) -> str:
    from jinja2 import Environment, StrictUndefined

    shown = ranking.head(_ROWS_LISTED)
    limits = shown["high_bits"].filter(shown["high_bits"].is_finite()).to_list() + shown["mi_bits"].to_list()
    noted = ranking.filter(pl.col("note") != "").group_by("note", maintain_order=True).agg("column")
    colours = _CLASS_COLOURS
    if outcomes_are_ordered:
        colours = _ORDERED_COLOURS[:: 2 if len(parts["outcomes"]) <= 4 else 1]  # type: ignore[assignment]
    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    environment.filters.update(bits=bits, percent=percent, probability=view.probability, listed=listed)
    return environment.from_string(files("infometer.render").joinpath("report.html").read_text("utf-8")).render(
        ranking=shown.rows(named=True),
        columns=ranking.height,
        widest=max([*limits, 1e-9]),
        column_notes=noted.head(_NOTES_LISTED).rows(),
        pictures={name: figure and _picture(figure) for name, figure in figures.items()},
        colours=colours,
        level=LEVEL,
        version=__version__,
        **parts,
    )
