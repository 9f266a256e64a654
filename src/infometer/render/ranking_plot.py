"""A ranking as bars with their intervals."""

from __future__ import annotations

import textwrap
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from infometer.estimators.significance import LEVEL
from infometer.render.canvas import BLUE, INK, LITERAL, PALE, canvas, legend_above, name_rows
from infometer.render.ranking import leading, row_name

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


def plot_ranking(table: pl.DataFrame, subject: str, top: int, ax: Axes | None) -> Figure:
    shown = leading(table, max(top, 1))
    ax, figure = canvas(ax, 7.5, 1.6 + 0.3 * shown.height)
    value, low, high = (shown[name].to_numpy() for name in ("mi_bits", "low_bits", "high_bits"))
    places, real = np.arange(shown.height), shown["q_value"].to_numpy() < LEVEL
    edge = 1.05 * max(high[np.isfinite(high)].max(initial=0), value.max(), 1e-4)
    for chosen, colour, label in (
        (real, BLUE, f"informative (q < {LEVEL})"),
        (~real, PALE, "cannot be told from noise"),
    ):
        if chosen.any():
            ax.barh(places[chosen], value[chosen], 0.68, color=colour, label=label)
    reach = [value - low, np.minimum(high, edge) - value]
    ax.errorbar(value, places, xerr=reach, fmt="none", ecolor=INK, elinewidth=1, capsize=2, label="95% interval")
    rows = shown.rows(named=True)
    names = [row_name(row) for row in rows]
    for place, row in enumerate(rows if "class" in shown.columns else ()):
        if place == 0 or row["class"] != rows[place - 1]["class"]:
            ax.axhline(place - 0.5, color=PALE, lw=1)
            ax.text(0.99 * edge, place, row["class"][:40], ha="right", va="center", weight="bold", size=9, **LITERAL)
    name_rows(ax, names, "mutual information (bits)")
    ax.set_xlim(0, edge)
    legend_above(ax)
    part = f" (first {shown.height} of {table.height:,})" if shown.height < table.height else ""
    ax.set_title(textwrap.fill(f"What each column tells about {subject}{part}", 64, max_lines=2), pad=22, **LITERAL)
    return figure
