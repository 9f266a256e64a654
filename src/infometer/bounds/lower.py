"""Lower bounds, in nats. S is the score matrix, and r = ln p(x,y) / (p(x)p(y))."""

import math
from numbers import Real
from typing import Any

from infometer.bounds import arrays
from infometer.bounds.arrays import Array, constant, log_sum_exp, mean, softplus
from infometer.bounds.scores import Scores
from infometer.errors import InputError, unknown_name

_SMILE_GRADIENTS = ("jensen_shannon", "exact")


def lower_bound_barber_agakov(logu: Array, entropy: Any, name: str | None = None) -> Array:
    """H(X) + mean ln q(x_i | y_i), after Barber and Agakov (2003).

    `logu` has the shape (..., N) and holds the log-density of a normalised decoder. `entropy` is that of
    the whole vector X in nats, and broadcasts against the batch axes.
    """
    values, dtype = arrays.widened(logu, "logu")
    if values.ndim == 0 or values.shape[-1] == 0:
        raise InputError(f"logu needs the shape (..., N), with ln q(x | y) for each pair, not {tuple(values.shape)}.")
    entropy = arrays.beside(entropy, values, "entropy", values.dtype)
    arrays.check_fits(entropy, tuple(values.shape[:-1]) or (1,), "entropy", "one number for the whole of X per batch")
    return arrays.narrowed(mean(values) + entropy, dtype)


def lower_bound_info_nce(
    logu: Array, joint_sample_mask: Array = None, validate_args: bool = False, name: str | None = None
) -> Array:
    """mean_pos S − mean_i ln mean_j e^S, after van den Oord et al. (2018).

    It has little noise, and never exceeds ln M. The best critic is r plus any function of x.
    """
    scores = Scores(logu, joint_sample_mask, validate_args)
    if arrays.is_torch(scores.values):  # Its fused kernel is twice as fast as the parts.
        terms = scores.positives(scores.values.log_softmax(-1))
    else:  # The largest score is taken off first, or a large one would cost the difference its digits.
        top = constant(scores.xp.max(scores.values, axis=-1))
        sums = scores.xp.sum(scores.xp.exp(scores.values - top[..., None]), axis=-1)
        terms = (scores.positives() - top) - scores.xp.log(sums)
    return scores.result(mean(terms) + math.log(scores.columns))


def lower_bound_nguyen_wainwright_jordan(
    logu: Array, joint_sample_mask: Array = None, validate_args: bool = False, name: str | None = None
) -> Array:
    """mean_pos S − mean_neg e^(S − 1), after Nguyen et al. (2010). The best critic is 1 + r."""
    scores = Scores(logu, joint_sample_mask, validate_args)
    return scores.result(mean(scores.positives()) - scores.xp.exp(scores.log_mean() - 1))


def lower_bound_jensen_shannon(
    logu: Array, joint_sample_mask: Array = None, validate_args: bool = False, name: str | None = None
) -> Array:
    """−mean_pos softplus(−S) − mean_neg softplus(S), after Nowozin et al. (2016).

    This bounds 2·JS − ln 4 and is not mutual information. The best critic is r, so
    `lower_bound_nguyen_wainwright_jordan(logu + 1)` gives mutual information from a critic trained on it.
    """
    scores = Scores(logu, joint_sample_mask, validate_args)
    return scores.result(_jensen_shannon(scores))


def _jensen_shannon(scores: Scores) -> Array:
    on_negatives = scores.xp.sum(softplus(scores.negatives()), axis=-1) / (scores.columns - 1)
    return -mean(softplus(-scores.positives()) + on_negatives)


def lower_bound_donsker_varadhan(
    logu: Array, joint_sample_mask: Array = None, validate_args: bool = False, name: str | None = None
) -> Array:
    """mean_pos S − ln mean_neg e^S. The best critic is r plus a constant. A batch's value is biased upward."""
    scores = Scores(logu, joint_sample_mask, validate_args)
    return scores.result(mean(scores.positives()) - scores.log_mean())


def lower_bound_mine(
    logu: Array,
    log_average: Any = None,
    decay: float = 0.99,
    joint_sample_mask: Array = None,
    validate_args: bool = False,
    name: str | None = None,
) -> tuple[Array, Array]:
    """The Donsker-Varadhan value with the less biased gradient of Belghazi et al. (2018).

    The gradient divides by a moving average of mean_neg e^S, not by this batch's. Returns the value and the
    logarithm of the updated average, to be passed as `log_average` in the next step; start with None.
    """
    if not isinstance(decay, int | float | Real) or not 0 <= decay < 1:
        raise InputError(f"decay must be a plain number from 0 up to, but not including, 1, not {decay!r}.")
    scores = Scores(logu, joint_sample_mask, validate_args)
    xp, log_mean = scores.xp, scores.log_mean()
    updated = constant(log_mean)
    if log_average is not None and decay > 0:
        earlier = constant(arrays.beside(log_average, scores.values, "log_average", scores.values.dtype))
        arrays.check_fits(earlier, tuple(log_mean.shape), "log_average", "one number per batch")
        updated = xp.logaddexp(earlier + math.log(decay), updated + math.log1p(-decay))
    partition = _with_gradient_of(xp.exp(log_mean - updated), value=log_mean)
    return scores.result(mean(scores.positives()) - partition), updated


def lower_bound_smile(
    logu: Array,
    tau: float = 5.0,
    joint_sample_mask: Array = None,
    validate_args: bool = False,
    name: str | None = None,
    *,
    gradient: str = "jensen_shannon",
) -> Array:
    """mean_pos S − ln mean_neg e^clip(S, −τ, τ), after Song and Ermon (2020). It is biased, and no true bound.

    Its own gradient would raise every score without limit, so, as in the paper, the gradient is that of the
    Jensen-Shannon bound. `gradient="exact"` differentiates the value itself.
    """
    if not isinstance(tau, int | float | Real) or not tau > 0:
        raise InputError(f"tau must be a plain number above 0, not {tau!r}.")
    if gradient not in _SMILE_GRADIENTS:
        raise unknown_name("gradient", gradient, _SMILE_GRADIENTS)
    scores = Scores(logu, joint_sample_mask, validate_args)
    values = scores.values if gradient == "exact" else constant(scores.values)
    value = mean(scores.positives(values)) - scores.log_mean(scores.xp.clip(values, -float(tau), float(tau)))
    return scores.result(value if gradient == "exact" else _with_gradient_of(_jensen_shannon(scores), value=value))


def _with_gradient_of(surrogate: Array, value: Array) -> Array:
    xp = arrays.namespace(surrogate)
    finite = xp.where(xp.isfinite(surrogate), surrogate, 0.0)
    return constant(value) + (finite - constant(finite))


def lower_bound_tuba(
    logu: Array,
    log_baseline: Any = 1.0,
    joint_sample_mask: Array = None,
    validate_args: bool = False,
    name: str | None = None,
) -> Array:
    """1 + mean_pos (S − b) − mean_neg e^(S − b), after Poole et al. (2019).

    `log_baseline` is b, of the shape (..., N), and may depend on x only. With b = 1 this is NWJ.
    """
    scores = Scores(logu, joint_sample_mask, validate_args)
    baseline = scores.per_row(log_baseline, "log_baseline")
    return scores.result(_tuba(scores, baseline, baseline, scores.row_log_means()))


def _tuba(scores: Scores, for_positives: Array, for_negatives: Array, row_log_means: Array) -> Array:
    xp = scores.xp
    on_negatives = xp.sum(xp.exp(row_log_means - for_negatives - math.log(scores.rows)), axis=-1)
    return 1 + mean(scores.positives() - for_positives) - on_negatives


def lower_bound_interpolated(
    logu: Array,
    log_baseline: Any = 1.0,
    alpha: float = 0.01,
    joint_sample_mask: Array = None,
    validate_args: bool = False,
    name: str | None = None,
) -> Array:
    """TUBA with the baseline α·(the row's mean of e^S, leaving one out) + (1 − α)·e^b, after Poole et al. (2019).

    α = 0 is TUBA, with little bias and much noise; α = 1 is close to InfoNCE. The ceiling is about ln(M / α).
    """
    if not isinstance(alpha, int | float | Real) or not 0 <= alpha <= 1:
        raise InputError(f"alpha must be a plain number from 0 to 1, not {alpha!r}.")
    if alpha == 0:
        return lower_bound_tuba(logu, log_baseline, joint_sample_mask, validate_args)
    scores = Scores(logu, joint_sample_mask, validate_args)
    xp, baseline = scores.xp, scores.per_row(log_baseline, "log_baseline")
    log_others = math.log(scores.columns - 1)
    log_weight = math.log(alpha) - log_others

    def mixed(log_sum: Array) -> Array:
        return log_sum + log_weight if alpha == 1 else xp.logaddexp(log_sum + log_weight, baseline + math.log1p(-alpha))

    # Taking the largest negative away from its row's sum could cancel every digit, so that sum is made afresh.
    # Any other negative is at most half of the sum.
    negatives = scores.negatives()
    positions = xp.arange(scores.columns, device=arrays.device(negatives))
    is_largest = positions == xp.argmax(negatives, axis=-1, keepdims=True)
    without_largest = mixed(log_sum_exp(xp.where(is_largest, -math.inf, scores.values)))
    negative_sums = log_sum_exp(negatives)
    whole = mixed(xp.logaddexp(negative_sums, scores.positives()))
    shares = xp.exp(xp.where(is_largest, -math.inf, negatives) - (whole - log_weight)[..., None])
    left_out = whole + (xp.sum(xp.log1p(-shares), axis=-1) + (without_largest - whole)) / (scores.columns - 1)
    return scores.result(_tuba(scores, left_out, mixed(negative_sums), negative_sums - log_others))
