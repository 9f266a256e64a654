"""Clusters on a map of the rows, and the evidence for a family as bars."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from infometer.bregman.rows import Rows, dense
from infometer.divergences.generators import BURG, ENTROPY
from infometer.render.canvas import BLUE, INK, LITERAL, PALE, PALETTE, TITLE_WIDTH, canvas, name_rows
from infometer.render.clustering import defined_by, verdict
from infometer.render.fitting import wrapped
from infometer.render.view import counted

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_SHAPES = "os^Dv"
_MOST_IN_LEGEND = 20


def _map(rows: Rows, names: list[str]) -> tuple[np.ndarray, list[str]]:
    """Up to two columns as they are; otherwise principal components, on a scale that evens out the noise."""
    if rows.width <= 2:
        points = rows.space.leave(dense(rows.values)) * (1 if rows.sizes is None else rows.sizes[:, None])
        jitter = np.random.default_rng(0).random(len(rows))
        return np.column_stack([points, jitter]), [*names, "(spread out at random)"]
    from sklearn.decomposition import PCA

    values, scale = rows.values, ""
    if rows.generator.kind == ENTROPY:
        values, scale = values**0.5, " of square roots"
    elif rows.generator.kind == BURG:
        values, scale = np.log(values), " of logarithms"
    small = min(values.shape) <= 3
    solver = PCA(min(2, len(rows)), svd_solver="full" if small else "arpack", random_state=0)
    with np.errstate(invalid="ignore"):  # Rows with no variance have no shares of it, which are not used.
        points = solver.fit_transform(dense(values) if small else values)
    return points[:, [0, -1]], [f"principal component {at}{scale}" for at in (1, 2)]


def plot_clusters(rows: Rows, labels: np.ndarray, names: list[str], table: pl.DataFrame, ax: Axes | None) -> Figure:
    ax, figure = canvas(ax, 9.5, max(5.5, 0.8 + 0.35 * min(table.height, _MOST_IN_LEGEND)))
    points, axes = _map(rows, names)
    size = float(np.clip(12_000 / len(rows), 5, 28))
    rest = points[labels >= table.height]
    ax.scatter(rest[:, 0], rest[:, 1], s=size, color=PALE, linewidths=0)
    for row in table.iter_rows(named=True):
        at = row["cluster"]
        own = points[labels == at, :2]
        words = f"{at}: {counted(row['size'], 'row')}. {defined_by(row, 2)}"
        colour, shape = PALETTE[at % len(PALETTE)], _SHAPES[at // len(PALETTE) % len(_SHAPES)]
        label = wrapped(words, 40) if at < _MOST_IN_LEGEND else None
        ax.scatter(own[:, 0], own[:, 1], s=size, color=colour, marker=shape, alpha=0.75, linewidths=0, label=label)
        if len(own):
            box = {"boxstyle": "circle,pad=0.25", "facecolor": "white", "edgecolor": colour, "alpha": 0.9}
            ax.annotate(str(at), tuple(np.median(own, 0)), color=INK, ha="center", va="center", bbox=box)
    ax.set_xlabel(wrapped(axes[0], TITLE_WIDTH), **LITERAL)
    ax.set_ylabel(wrapped(axes[1], TITLE_WIDTH), **LITERAL)
    ax.spines[["top", "right"]].set_visible(False)
    legend = ax.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False, fontsize=8.5, markerscale=6 / size**0.5)
    for text in legend.get_texts():
        text.set(**LITERAL)
    ax.set_title(f"Clusters by {rows.generator.name}", **LITERAL)
    return figure


def plot_evidence(evidence: pl.DataFrame, ax: Axes | None) -> Figure:
    shown = evidence.filter(pl.col("bic").is_not_null() | (pl.int_range(pl.len()) == 0))
    ax, figure = canvas(ax, 7.5, 1.6 + 0.4 * shown.height)
    gaps = shown["bic_above_best"].fill_null(0).to_numpy()
    ax.bar_label(ax.barh(range(shown.height), gaps, 0.68, color=BLUE), fmt="{:,.0f}", padding=3)
    name_rows(ax, shown["family"].to_list(), "BIC above the best (less is better)")
    ax.set_xlim(0, 1.15 * max(gaps.max(), 1))
    ax.set_title(wrapped(verdict(evidence), TITLE_WIDTH, 3), **LITERAL)
    return figure
