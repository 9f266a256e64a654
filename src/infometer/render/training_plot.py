"""A critic's bound in the course of training."""

from __future__ import annotations

from typing import TYPE_CHECKING

from infometer.render.canvas import BLUE, MUTED, ORANGE, canvas, legend_above

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from infometer.estimators.variational.results import History


def plot_training(history: History, ax: Axes | None = None) -> Figure:
    ax, figure = canvas(ax, 6.4, 3.8)
    ax.plot(history.steps, history.training, ".-", color=ORANGE, label="training rows")
    ax.plot(history.steps, history.stopping, ".-", color=BLUE, label="stopping rows")
    ax.axvline(history.best_step, color=MUTED, linestyle=":", label="critic kept")
    ax.set(xlabel="step", ylabel="bound on mutual information, nats")
    ax.spines[["top", "right"]].set_visible(False)
    legend_above(ax)
    return figure
