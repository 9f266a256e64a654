"""A ranking as bars with their intervals."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from infometer.estimators.significance import LEVEL
from infometer.render.canvas import BLUE, INK, LITERAL, MUTED, PALE, TITLE_WIDTH, canvas, legend_above, name_rows
from infometer.render.fitting import wrapped
from infometer.render.ranking import leading, row_name

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


def plot_ranking(table: pl.DataFrame, subject: str, top: int, ax: Axes | None) -> Figure:
    shown = leading(table, max(top, 1))
    places, headings = np.arange(shown.height), []
    if "class" in shown.columns:  # Each class opens with a row of its own, where no bar can cross its name.
        places += shown["class"].rle_id().to_numpy() + 1
        headings = shown.with_columns(place=places - 1).unique("class", keep="first")["class", "place"].rows()
    names = np.full(shown.height + len(headings), "", object)
    names[places] = [row_name(row) for row in shown.rows(named=True)]
    ax, figure = canvas(ax, 7.5, 1.6 + (0.36 if any("\n" in wrapped(name) for name in names) else 0.3) * len(names))
    value, low, high = (shown[name].to_numpy() for name in ("mi_bits", "low_bits", "high_bits"))
    real = shown["q_value"].to_numpy() < LEVEL
    edge = 1.05 * max(high[np.isfinite(high)].max(initial=0), value.max(), 1e-4)
    for chosen, colour, label in (
        (real, BLUE, f"informative (q < {LEVEL})"),
        (~real, PALE, "cannot be told from noise"),
    ):
        if chosen.any():
            ax.barh(places[chosen], value[chosen], 0.68, color=colour, label=label)
    reach = [value - low, np.minimum(high, edge) - value]
    ax.errorbar(value, places, xerr=reach, fmt="none", ecolor=INK, elinewidth=1, capsize=2, label="95% interval")
    for name, place in headings:
        ax.text(0.01 * edge, place + 0.1, wrapped(name, TITLE_WIDTH, 1), va="center", weight="bold", size=9, **LITERAL)
    name_rows(ax, names.tolist(), "mutual information (bits)")
    labels = ax.get_yticklabels()
    for place in places[~real]:  # Their bars are mostly too short to show a colour.
        labels[place].set_color(MUTED)
    ax.set_xlim(0, edge)
    legend_above(ax)
    part = f"\n(first {shown.height} of {table.height:,})" if shown.height < table.height else ""
    if headings:
        part = "\n(each class against the rest)"
    ax.set_title(wrapped(f"What each column tells about {subject}", TITLE_WIDTH) + part, pad=22, **LITERAL)
    return figure
