"""Bounds on mutual information from fitted models."""

from __future__ import annotations

import math
from dataclasses import replace
from numbers import Real
from typing import TYPE_CHECKING, Any, TypeVar

from infometer.api.arguments import Arguments
from infometer.errors import InputError
from infometer.estimators.variational import results, settings
from infometer.measures.checks import check_whole_number
from infometer.measures.units import nats_per_unit

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

Found = TypeVar("Found", bound=results.HeldOut)


class VariationalFit(results.VariationalFit):
    """`value`, `standard_error`, `low`, `high`, `p_value` and `note`, with the trained `critic` and its `history`."""

    def plot(self, ax: Axes | None = None) -> Figure:
        """Draw the bound in nats during training, and mark the critic that was kept."""
        from infometer.render.training_plot import plot_training

        return plot_training(self.history, ax)


class Variational(settings.Variational):
    __doc__ = settings.Variational.__doc__

    def fit(
        self, x: Any, y: Any, given: Any = None, *, base: float | None = None, threads: int | None = None
    ) -> VariationalFit:
        """Train on the data as `im.mutual_information` does, and return all that came of it."""
        unit, arguments = nats_per_unit(base), Arguments.of(x=x, y=y, given=given, threads=threads)
        found = self.train(*arguments.with_labels_joined().samples(), threads)
        return _in_unit(VariationalFit(**vars(found)), unit, "ceiling")


def barber_agakov(
    x: Any,
    y: Any,
    decoder: Any = None,
    *,
    entropy: float | None = None,
    folds: int = 5,
    seed: int = 0,
    base: float | None = None,
) -> results.DecoderBound:
    """The lower bound H(x) + mean ln q(x | y), from a decoder that is scored on held-out folds.

    For classes in `x`, `decoder` is a scikit-learn classifier with `predict_proba`, by default logistic
    regression. For numbers, q is a Gaussian around a regressor's prediction, by default a linear one.
    `entropy` is that of `x`, in the unit of `base`. Without it, numbers are replaced by their normal scores,
    their entropy is estimated, and the result says so.
    """
    from infometer.estimators.variational.decoders import decoder_bound

    unit = nats_per_unit(base)
    check_whole_number("folds", folds, 2)
    check_whole_number("seed", seed, 0)
    if entropy is not None and not (isinstance(entropy, Real) and math.isfinite(entropy)):
        raise InputError(f"entropy must be one finite number for the whole of x, or None, not {entropy!r}.")
    arguments = Arguments.of(x=x, y=y)
    of_x = arguments.sample("x", few_are_classes=True, count_whole_numbers=hasattr(decoder, "predict_proba"))
    nats = None if entropy is None else float(entropy) * unit
    return _in_unit(decoder_bound(of_x, arguments.sample("y"), decoder, nats, folds, seed), unit, "entropy")


def _in_unit(found: Found, unit: float, *more: str) -> Found:
    amounts = ("value", "low", "high", "standard_error", *more)
    return replace(found, **{name: getattr(found, name) / unit for name in amounts})
