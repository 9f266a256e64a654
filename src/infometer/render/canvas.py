"""What the plots share: colours, figures, and labels that keep users' text as text."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from infometer.render.fitting import wrapped

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

# Okabe and Ito's colours, which stay distinct under colour blindness.
BLUE, ORANGE, GREEN = "#0072B2", "#E69F00", "#009E73"
# Past their seven, Tol's muted ones.
PALETTE = (BLUE, ORANGE, GREEN, "#CC79A7", "#56B4E9", "#D55E00", "#F0E442", "#332288", "#882255", "#999933")
INK, MUTED, PALE = "#222222", "#5F6368", "#DDE1E5"
# Names are users' text: dollar signs and underscores in them are not markup.
LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}
# What fits above the bars when the names beside them are at their longest.
TITLE_WIDTH = 48


def canvas(ax: Axes | None, width: float, height: float) -> tuple[Axes, Figure]:
    from matplotlib.figure import Figure

    if ax is None:
        ax = Figure(figsize=(width, min(height, 60)), layout="constrained").add_subplot()
    figure = ax.get_figure(root=True)
    assert figure is not None
    return ax, figure


def name_rows(ax: Axes, names: Sequence[str], quantity: str) -> None:
    ax.set_yticks(range(len(names)), [wrapped(name) for name in names], **LITERAL)
    ax.set_ylim(len(names) - 0.45, -0.55)
    ax.set_xlabel(quantity, **LITERAL)
    ax.tick_params(axis="y", length=0, pad=8)
    ax.spines[["top", "right"]].set_visible(False)


def legend_above(ax: Axes) -> None:
    placement: dict[str, Any] = {"loc": "lower center", "bbox_to_anchor": (0.5, 1), "borderaxespad": 0.2}
    ax.legend(ncols=4, frameon=False, fontsize=8.5, columnspacing=1.2, handlelength=1.5, **placement)
