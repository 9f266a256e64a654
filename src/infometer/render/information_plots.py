"""Pictures of information: the diagram, the chain rule, and mutual information beside correlation.

Each takes plain names and numbers, draws on `ax` or on a new figure, and returns the figure.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from infometer.errors import InputError
from infometer.measures.checks import real_array
from infometer.render.canvas import (
    BLUE,
    GREEN,
    INK,
    LITERAL,
    MUTED,
    ORANGE,
    PALE,
    TITLE_WIDTH,
    canvas,
    legend_above,
    name_rows,
)
from infometer.render.fitting import wrapped

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
    from numpy.typing import ArrayLike

Point = tuple[float, float]


class _Layout(NamedTuple):
    """Where the unit circles, their names and the regions' numbers go."""

    centres: list[Point]
    names: list[Point]
    regions: dict[tuple[int, ...], Point]
    bottom: float


_LAYOUTS = {
    2: _Layout(
        centres=[(-0.55, 0), (0.55, 0)],
        names=[(-0.9, 1.07), (0.9, 1.07)],
        regions={(0,): (-1.0, 0), (1,): (1.0, 0), (0, 1): (0, 0)},
        bottom=-1.1,
    ),
    3: _Layout(
        centres=[(-0.55, 0), (0.55, 0), (0, -0.95)],
        names=[(-0.9, 1.07), (0.9, 1.07), (0, -2.02)],
        regions={
            (0,): (-0.98, 0.25),
            (1,): (0.98, 0.25),
            (2,): (0, -1.45),
            (0, 1): (0, 0.33),
            (0, 2): (-0.59, -0.66),
            (1, 2): (0.59, -0.66),
            (0, 1, 2): (0, -0.3),
        },
        bottom=-2.45,
    ),
}


def plot_information_diagram(
    names: Sequence[str],
    regions: Mapping[tuple[int, ...], float],
    *,
    given: str = "",
    unit: str = "bits",
    ax: Axes | None = None,
) -> Figure:
    """The Venn diagram of two or three entropies. Its areas are not to scale, as a region can be negative.

    `regions` maps the positions of the circles that a region lies in, such as (0, 2), to its amount.
    """
    from matplotlib.patches import Circle

    layout = _LAYOUTS.get(len(names))
    if layout is None or set(regions) != set(layout.regions):
        raise InputError("The information diagram needs two or three names, and an amount for each region.")
    ax, figure = canvas(ax, 6.4, 4.6 if len(names) == 2 else 6.2)
    for circle, name in enumerate(names):
        colour = (BLUE, ORANGE, GREEN)[circle]
        ax.add_patch(Circle(layout.centres[circle], 1, facecolor=(colour, 0.2), edgecolor=colour, lw=1.6))
        whole = sum(amount for inside, amount in regions.items() if circle in inside)
        x, y = layout.names[circle]
        label = f"{wrapped(name)}\nH = {_number(whole)}"
        ax.text(x, y, label, ha="center", va="bottom" if y > 0 else "top", size=11, color=INK, **LITERAL)
    for inside, (x, y) in layout.regions.items():
        amount, caption = _number(regions[inside]), _region_caption(inside, names)
        ax.text(x, y, amount, ha="center", va="bottom", size=12, weight="bold", color=INK)
        ax.text(x, y - 0.03, caption, ha="center", va="top", size=8.5, color=INK, **LITERAL)
    ax.set(xlim=(-1.9, 1.9), ylim=(layout.bottom, 1.6), aspect="equal")
    ax.set_axis_off()
    title = _with_condition(f"Joint entropy {_number(sum(regions.values()))} {unit}", given)
    ax.set_title(title, color=INK, **LITERAL)
    return figure


def plot_chain_rule(
    names: Sequence[str],
    gains: ArrayLike,
    *,
    alone: ArrayLike | None = None,
    target: str = "the target",
    target_entropy: float | None = None,
    given: str = "",
    unit: str = "bits",
    ax: Axes | None = None,
) -> Figure:
    """A waterfall of what each variable adds to those above it, with what it says `alone` for comparison."""
    added = _one_per_name(gains, names, "gains")
    totals, rows = np.cumsum(added), np.arange(len(names))
    before = totals - added
    ax, figure = canvas(ax, 8.2, 1.8 + 0.5 * len(names))
    if len(names) > 1:
        ax.barh(rows, before, 0.6, color=PALE, label="known from above")
    ax.barh(rows, added, 0.6, left=before, color=BLUE, label="added")
    ends = np.maximum(totals, before)
    if alone is not None:
        singly = _one_per_name(alone, names, "alone")
        ax.plot(singly, rows, "D", color=ORANGE, mec="white", ms=7, label="on its own", clip_on=False, zorder=4)
        ends = np.fmax(ends, singly)
    for row in rows:
        label = f"{'+' if added[row] > -5e-4 else ''}{_number(added[row])} = {_number(totals[row])}"
        _label_after(ax, label if row else _number(added[row]), ends[row], int(row))
    if target_entropy is not None:
        label = f"all there is to know ({_number(target_entropy)})"
        ax.axvline(target_entropy, color=MUTED, linestyle="--", linewidth=1, label=label)
    widest = max(1.3 * _largest(ends), 1.04 * (target_entropy or 0))
    ax.set_xlim(min(0, np.nanmin(totals)), widest or 1)
    name_rows(ax, names, f"mutual information ({unit})")
    ax.set_title(_with_condition(f"What each variable adds about {target}", given), pad=26, **LITERAL)
    legend_above(ax)
    return figure


def plot_information_and_correlation(
    names: Sequence[str],
    information: ArrayLike,
    correlation: ArrayLike,
    *,
    unit: str = "bits",
    ax: Axes | None = None,
) -> Figure:
    """Paired bars of mutual information and the size of the correlation, whose label keeps its sign.

    A long first bar beside a short second one is a dependence that correlation misses.
    """
    amounts = _one_per_name(information, names, "information")
    correlations = _one_per_name(correlation, names, "correlation")
    rows = np.arange(len(names))
    ax, figure = canvas(ax, 7.2, 1.6 + 0.62 * len(names))
    widest = max(1.0, _largest(amounts))
    series = [
        (rows - 0.19, np.minimum(amounts, widest), amounts, "", BLUE, f"mutual information ({unit})"),
        (rows + 0.19, abs(correlations), correlations, "r = ", ORANGE, "size of the correlation, |r|"),
    ]
    for positions, lengths, values, prefix, colour, label in series:
        lengths = np.nan_to_num(lengths)
        ax.barh(positions, lengths, 0.36, color=colour, label=label)
        for position, length, value in zip(positions, lengths, values, strict=True):
            _label_after(ax, prefix + _number(value), max(length, 0), position)
    ax.set_xlim(min(0, np.nan_to_num(amounts).min()), 1.2 * widest)
    name_rows(ax, names, f"mutual information ({unit}), or |r|")
    ax.set_title("Mutual information beside correlation", pad=26)
    legend_above(ax)
    return figure


def _one_per_name(values: ArrayLike, names: Sequence[str], what: str) -> np.ndarray:
    array = real_array(values, what)
    if len(names) == 0 or array.shape != (len(names),):
        raise InputError(f"{what} has shape {array.shape} for {len(names)} names. Give one number for each.")
    return array


def _largest(values: np.ndarray) -> float:
    return float(values[np.isfinite(values)].max(initial=0))


def _number(value: float) -> str:
    if math.isnan(value):
        return "undefined"
    return f"{value:z.3f}".replace("-", "−").replace("inf", "∞")


def _with_condition(title: str, given: str) -> str:
    return wrapped(f"{title}, given {given}" if given else title, TITLE_WIDTH)


def _region_caption(inside: tuple[int, ...], names: Sequence[str]) -> str:
    if len(inside) == 1:
        return "unshared"
    if len(inside) == len(names):
        return "mutual information" if len(names) == 2 else "co-information"
    return "just these two"


def _label_after(ax: Axes, text: str, x: float, y: float) -> None:
    backing = {"facecolor": ax.get_facecolor(), "edgecolor": "none", "pad": 1}
    ax.annotate(text, (x, y), (7, 0), textcoords="offset points", va="center", size=9, bbox=backing)
