"""How often a class is predicted wrongly: the Bayes error, and the bounds that entropy puts on it."""

import math
from dataclasses import dataclass

import numpy as np

from infometer.measures.entropy import entropy
from infometer.measures.joint import Axes, Joint, one_per_group, union

_BISECTIONS = 64
_ROUNDING = 1e-15


@dataclass(frozen=True)
class ErrorBounds:
    """Error rates, always in the order fano_weak ≤ fano_tight ≤ bayes_error ≤ hellman_raviv."""

    fano_weak: float
    fano_tight: float
    bayes_error: float
    hellman_raviv: float

    def __str__(self) -> str:
        return (
            f"Fano, weak     {self.fano_weak:.4f}  no predictor errs less\n"
            f"Fano, tight    {self.fano_tight:.4f}  no predictor errs less\n"
            f"Bayes error    {self.bayes_error:.4f}  the best predictor's error\n"
            f"Hellman-Raviv  {self.hellman_raviv:.4f}  the best predictor errs no more"
        )


def fano_error(conditional_entropy_nats: float, classes: int) -> float:
    """Fano's tight floor on any predictor's error: the root e in [0, 1−1/K] of h(e) + e ln(K−1) = H.

    An estimated entropy outside [0, ln K] gives the nearer end of that range.
    """
    if math.isnan(conditional_entropy_nats):
        return math.nan
    if classes < 2 or conditional_entropy_nats <= 0:
        return 0.0
    low, high = 0.0, 1 - 1 / classes
    # The curve is flat at its top, where rounding in H would move the root by 1e-8.
    if conditional_entropy_nats >= math.log(classes) * (1 - _ROUNDING):
        return high
    log_wrong_classes = math.log(classes - 1)
    for _ in range(_BISECTIONS):
        error = (low + high) / 2
        allowed = error * (log_wrong_classes - math.log(error)) - (1 - error) * math.log1p(-error)
        low, high = (error, high) if allowed <= conditional_entropy_nats else (low, error)
    return low


def weak_fano_error(conditional_entropy_nats: float, classes: int) -> float:
    """Fano's weak floor: max(0, (H − ln 2) / ln K)."""
    if classes <= 2:
        return 0.0
    return max(0.0, (conditional_entropy_nats - math.log(2)) / math.log(classes))


def hellman_raviv_error(conditional_entropy_nats: float) -> float:
    """A ceiling on the Bayes error: half the conditional entropy in bits."""
    return conditional_entropy_nats / (2 * math.log(2))


def bayes_error(joint: Joint, target: Axes, given: Axes = ()) -> float:
    """1 − Σ_x max_y p(x,y): the error of always guessing the likeliest class."""
    cells, masses = joint.merged(union(given, target))
    strata = joint.keys(given)[cells]
    order = np.lexsort((masses, strata))
    # Summing the losers keeps the digits of a tiny error.
    loses = strata[order[:-1]] == strata[order[1:]]
    return float(masses[order[:-1][loses]].sum())


def error_bounds(joint: Joint, target: Axes, given: Axes = ()) -> ErrorBounds:
    """The Bayes error with its bounds. Only classes that occur count towards K."""
    uncertainty = entropy(joint, target, given)
    classes = len(one_per_group(joint.keys(target)))
    return ErrorBounds(
        weak_fano_error(uncertainty, classes),
        fano_error(uncertainty, classes),
        bayes_error(joint, target, given),
        hellman_raviv_error(uncertainty),
    )
