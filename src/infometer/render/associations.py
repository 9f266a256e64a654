"""All pairs in words and as a heat map."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from infometer.estimators.significance import LEVEL
from infometer.render.canvas import LITERAL, PALE, canvas
from infometer.render.fitting import wrapped
from infometer.render.view import Bar, Section, View, bits, counted, percent, probability

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_NAME_LENGTH = 24


def view(table: pl.DataFrame, columns: int, rows: int, top: int) -> View:
    real = table.filter(pl.col("q_value") < LEVEL)
    lines: list[list[str | Bar]] = [
        [a, b, Bar(share, share), bits(amount), percent(share), probability(q_value)]
        for a, b, amount, share, q_value in real.head(top)["a", "b", "mi_bits", "share", "q_value"].rows()
    ]
    title = f"Related: {counted(real.height, 'pair')}" + f", the first {top} shown" * (real.height > top)
    return View(
        [f"What each pair of {columns:,} columns shares", f"{counted(rows, 'row')}; {counted(table.height, 'pair')}"],
        ["a", "b", "", "bits", "share", "q"],
        {3, 4, 5},
        [Section(title, lines)],
        [
            f"{counted(table.height - real.height, 'other pair')} cannot be told from noise.",
            "share: of the smaller entropy or, between two continuous columns, of their variation.",
        ],
    )


def clustered(shares: np.ndarray, most: int) -> np.ndarray:
    """The positions of the `most` columns with the strongest partners, with like ones side by side."""
    from scipy.cluster.hierarchy import leaves_list, linkage

    strongest = np.partition(shares, -2, axis=1)[:, -2]
    kept = np.sort(np.argsort(-strongest, kind="stable")[: max(most, 2)])
    distances = 1 - np.sqrt(shares[np.ix_(kept, kept)][np.triu_indices(len(kept), 1)].clip(0, 1))
    return kept[leaves_list(linkage(distances, "average", optimal_ordering=len(kept) <= 300))]


def plot(shares: np.ndarray, names: list[str], top: int, ax: Axes | None) -> Figure:
    from matplotlib.colors import PowerNorm
    from matplotlib.ticker import PercentFormatter

    order = clustered(shares, top)
    side = min(3.8 + 0.2 * len(order), 16)
    ax, figure = canvas(ax, side + 1, side)
    # A column's share with itself would pass for a dark block.
    cells = np.ma.masked_array(shares[np.ix_(order, order)], np.eye(len(order), dtype=bool))
    ax.set_facecolor(PALE)
    image = ax.imshow(cells, cmap="Blues", norm=PowerNorm(0.5, 0, 1), interpolation="none")
    labels = [wrapped(names[at], _NAME_LENGTH, 1) for at in order]
    ticks = range(0, len(order), 1 + len(order) // 90)
    ax.set_xticks(ticks, labels[:: ticks.step], rotation=90, size=8.5, **LITERAL)
    ax.set_yticks(ticks, labels[:: ticks.step], size=8.5, **LITERAL)
    ax.tick_params(length=0)
    figure.colorbar(
        image, ax=ax, shrink=0.6, label="share", format=PercentFormatter(1, 0), ticks=[0, 0.05, 0.25, 0.5, 1]
    )
    ax.set_title("What the columns share" + f" ({len(order)} of {len(names):,})" * (len(order) < len(names)))
    return figure
