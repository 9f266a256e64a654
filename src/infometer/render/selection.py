"""A panel in words and as a picture."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from infometer.estimators.significance import LEVEL
from infometer.render.canvas import BLUE, LITERAL, MUTED, PALE, TITLE_WIDTH, canvas, legend_above, name_rows
from infometer.render.fitting import wrapped
from infometer.render.view import Bar, Section, View, bits, counted, listed, percent, probability

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


def view(table: pl.DataFrame, target: str, rows: int, target_bits: float | None, stopped: str, top: int) -> View:
    widest = target_bits or max([*table["total_bits"], 1e-9])

    def line(row: dict[str, Any]) -> list[str | Bar]:
        bar, at_least = Bar(*[row["total_bits"] / widest] * 2), "≥" * row["lower_bound"]
        floor = "–" if row["error_floor"] is None else percent(row["error_floor"])
        amounts = f"+{bits(row['gain_bits'])}", at_least + bits(row["total_bits"]), percent(row["share"])
        return [row["column"], bar, *amounts, probability(row["p_value"]), floor, ", ".join(row["substitutes"])]

    about = f"{bits(target_bits)} bits to explain" if target_bits else "numeric target"
    heading = [f"A panel of {counted(table.height, 'column')} for {target}", f"{counted(rows, 'row')}; {about}"]
    footer = [stopped] + [f"The first {top} are shown."] * (table.height > top)
    for (note,), noted in table.filter(pl.col("note") != "").partition_by("note", as_dict=True).items():
        footer.append(f"{listed(noted['column'].to_list())}: {note}")
    if table.height:
        footer += ["", "gain, total: in bits. p: the chance that the best of as many noise columns adds as much."]
        footer += ["≥: a lower bound, from coarse bins or from held-out rows."] * bool(table["lower_bound"].any())
        reasons = table["no_floor_because"].drop_nulls().unique(maintain_order=True).to_list()
        missing = f" None is given where {', or '.join(reasons)}." if reasons else ""
        footer.append(f"floor: the least error of any classifier on these columns.{missing}")
    header = ["column", "", "gain", "total", "share", "p", "floor", "substitutes"]
    return View(
        heading, header, {2, 3, 4, 5, 6}, [Section("", list(map(line, table.head(top).rows(named=True))))], footer
    )


def plot(table: pl.DataFrame, target: str, target_bits: float | None, ax: Axes | None) -> Figure:
    ax, figure = canvas(ax, 7.5, 1.8 + 0.34 * max(table.height, 1))
    gains, totals, places = table["gain_bits"].to_numpy(), table["total_bits"].to_numpy(), np.arange(table.height)
    edge = 1.16 * max(target_bits or 0, totals.max(initial=1e-3))
    if table.height:
        ax.barh(places, totals - gains, 0.68, color=PALE, label="the columns above" * (table.height > 1))
        ax.barh(places, gains, 0.68, left=totals - gains, color=BLUE, label="what this one adds")
    else:
        ax.text(0.45, 0.5, "No column adds more than noise would.", ha="center", transform=ax.transAxes, color=MUTED)
    for place, gain, total, p_value in zip(places, gains, totals, table["p_value"], strict=True):
        label = f"+{bits(gain)}" + " (noise)" * (p_value >= LEVEL)
        backing = {"facecolor": "white", "edgecolor": "none", "pad": 1}
        ax.annotate(label, (total, place), (5, 0), textcoords="offset points", va="center", size=9, bbox=backing)
    if target_bits:
        ax.axvline(target_bits, color=MUTED, ls="--", lw=1, label="all there is to know")
    name_rows(ax, table["column"].to_list() or [""], "information in the panel (bits)")
    ax.set_xlim(0, edge)
    if table.height or target_bits:
        legend_above(ax)
    ax.set_title(wrapped(f"A panel for {target}", TITLE_WIDTH), pad=22, **LITERAL)
    return figure
