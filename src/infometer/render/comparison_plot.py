"""The two sides of the columns that changed most, one over the other."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.ticker import FuncFormatter
from rich.cells import cell_len

from infometer.render.canvas import BLUE, LITERAL, MUTED, ORANGE, canvas, name_rows
from infometer.render.comparison import Panel
from infometer.render.fitting import wrapped

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MOST_PANELS = 9
_COLOURS = (BLUE, ORANGE)
_TAIL = 0.005
_MOST_DIGITS = 200
_MICROSECONDS_A_YEAR = 365.2425 * 86_400e6
# A legend between the words and the axes, where it covers no data.
_ABOVE: dict[str, Any] = {"loc": (0, 1), "ncols": 2, "frameon": False, "fontsize": 8, "handlelength": 1}
_ABOVE |= {"handletextpad": 0.4, "columnspacing": 1, "borderpad": 0.2}


def _percent(share: float, _: object) -> str:
    return f"{100 * share:.3g}%"


def _bars(ax: Axes, panel: Panel) -> None:
    assert panel.labels is not None
    places = np.arange(len(panel.labels))
    for offset, shares, colour in zip((-0.19, 0.19), panel.shares, _COLOURS, strict=True):
        ax.barh(places + offset, shares, 0.38, color=colour)
    name_rows(ax, panel.labels, "share of rows")
    ax.locator_params(axis="x", nbins=4)
    ax.xaxis.set_major_formatter(FuncFormatter(_percent))


def _drawable(values: np.ndarray) -> tuple[np.ndarray, str]:
    """The values and their unit, if they need one: near the limits of floats, Matplotlib's ticks overflow."""
    peak = np.abs(values[np.isfinite(values)]).max(initial=0)
    digits = int(np.log10(peak)) if peak else 0
    return (values / 10.0**digits, f"in units of 1e{digits}") if abs(digits) > _MOST_DIGITS else (values, "")


def _on_time_axis(ax: Axes, ticks: np.ndarray, time_type: np.dtype) -> np.ndarray:
    microseconds = ticks * (np.int64(1).astype(time_type.str.replace("M8", "m8")) / np.timedelta64(1, "us"))
    if time_type.kind == "m":
        ax.set_xlabel("seconds")
        return microseconds / 1e6
    years = 1970 + microseconds / _MICROSECONDS_A_YEAR
    # Matplotlib's dates, margins and ticks must lie in the years 1 to 9999, and 9999-12-31 often stands for "never".
    room = years[-1] - years[0] + 1
    if years[0] - room < 1 or years[-1] + room > 9999:
        ax.set_xlabel("year")
        return years
    # With a minimum of three, no interval suits some spans, such as 80 days.
    ax.xaxis.set_major_locator(locator := AutoDateLocator(minticks=2, maxticks=6))
    ax.xaxis.set_major_formatter(ConciseDateFormatter(locator))
    return microseconds.astype(np.int64).astype("M8[us]")


def _histograms(ax: Axes, panel: Panel) -> None:
    """Even bins over the bulk of the values. The tails are piled into the end bins."""
    assert panel.edges is not None
    edges, unit = _drawable(panel.edges)
    ax.set_xlabel(unit)
    finite = edges[np.isfinite(edges)]
    values = np.clip(edges, finite[0], finite[-1])
    passed = np.cumsum(panel.shares.sum(axis=0)) / panel.shares.sum()
    low, high = values[np.searchsorted(passed, [_TAIL, 1 - _TAIL])]
    low, high = (low, high) if low < high else (finite[0], max(finite[-1], np.nextafter(finite[0], np.inf)))
    count = int(np.clip(np.sqrt(panel.rows), 8, 32))
    step = (high - low) / count
    if (finite == np.round(finite)).all():  # Equally many whole numbers in each bin.
        step, low = np.ceil(step), low - 0.5
    cuts = low + step * np.arange(np.ceil((high - low) / step - 1e-9) + 1)
    bin_of_value = np.clip(np.searchsorted(cuts, values, "right") - 1, 0, len(cuts) - 2)
    if panel.time_type is not None:
        cuts = _on_time_axis(ax, cuts, panel.time_type)
    for shares, colour in zip(panel.shares, _COLOURS, strict=True):
        heights = np.bincount(bin_of_value, shares, len(cuts) - 1)
        ax.stairs(heights, cuts, color=colour, linewidth=1.5)
        ax.stairs(heights, cuts, color=colour, fill=True, alpha=0.2)
    ax.set_ylabel("share of rows")
    ax.yaxis.set_major_formatter(FuncFormatter(_percent))
    ax.spines[["top", "right"]].set_visible(False)


def plot_comparison(panels: list[Panel], subject: str, any_changed: bool, ax: Axes | None) -> Figure:
    from matplotlib.patches import Patch

    across = 2 if len(panels) == 4 else max(min(len(panels), 3), 1)
    down, whole_figure = max(-(-len(panels) // across), 1), ax is None
    ax, figure = canvas(ax, max(4.6 * across, 6.5), 3.5 * down + 0.5)
    place, parent = ax.get_subplotspec(), ax.figure
    if len(panels) > 1 and place is not None:
        ax.remove()
        grid = place.subgridspec(down, across)
        axes = [parent.add_subplot(grid[at]) for at in range(len(panels))]
    else:
        axes = [ax]
    # Long labels beside the bars of one panel narrow every panel of its column.
    beside = max((cell_len(label) for panel in panels for label in panel.labels or ()), default=0)
    width = 38 - min(beside, 26) // 2
    for own, panel in zip(axes, panels, strict=False):
        (_histograms if panel.labels is None else _bars)(own, panel)
        own.set_title(wrapped(panel.title, width), loc="left", fontsize=10.5, pad=50, **LITERAL)
        words = wrapped(panel.change, width * 4 // 3, 3)
        own.annotate(words, (0, 1), (0, 47), "axes fraction", "offset points", va="top", size=8, color=MUTED, **LITERAL)
        first = wrapped(panel.names[0], width // 2, 1)
        sides = [first, wrapped(panel.names[1], width + 4 - cell_len(first), 1)]
        legend = own.legend([Patch(color=colour) for colour in _COLOURS], sides, **_ABOVE)
        legend.set_in_layout(False)
        for text in legend.get_texts():
            text.set(**LITERAL)
        own.tick_params(labelsize=8.5)
    if whole_figure:
        lead = "What changed most" if any_changed else "No clear change"
        figure.suptitle(wrapped(f"{lead}: {subject}", 64), **LITERAL)
    return figure
