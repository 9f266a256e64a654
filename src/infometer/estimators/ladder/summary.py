"""A ladder's steps, turned into a value, an interval and a p-value.

Each level's gain is unbiased but noisy, and the noise doubles from level to level while the true
gains die away. So each gain is weighed against what the levels above it lead one to expect. The
constants were fitted on 300 simulated families; `benchmarks/accuracy.py` checks them on others.
"""

import math
from typing import NamedTuple

import numpy as np

from infometer.compiled import inner
from infometer.estimators.ladder.steps import (
    CELLS,
    GAIN,
    LEVELS,
    LOG_CHANCE,
    SEEN_IF_STRONG,
    SEEN_IF_WEAK,
    SPLIT_ENTROPY,
    SUM,
    SUM_OF_SQUARES,
    VARIANCE,
    WEIGHT,
)
from infometer.estimators.ladder.tails import log_gamma_tail
from infometer.estimators.significance import LEVEL

# A level is expected to add this share of the one above: a constant, a term in that level's gain
# and a term in its own ratio to the one before. The last entry is the relative doubt about it.
_DECAY_ONE_ORDERED = (0.2, 0.15, 0.63, 0.6)
_DECAY_TWO_ORDERED = (0.0, 0.2, 0.85, 0.2)
_STEEPEST_RATIO = 0.66
_MOST_LABELS = 64

_TREND_SHARE = 2.5  # Of the test's weight, beside 1 for each of the first levels.
BELIEF_STEEPNESS, HALF_BELIEVED = 2.5, 0.025
_AT_CEILING = 0.45  # Nats still gained by the last well-filled level, of the ln 2 that it could.

# A little over 1.96, as the spread is itself estimated.
_Z = 2.1

# Amounts are in nats, and entropies are within the strata. `high` is infinite at the estimator's ceiling.
SCORE = np.dtype(
    [
        ("value", "f8"),
        ("low", "f8"),
        ("high", "f8"),
        ("p_value", "f8"),
        ("rows", "i8"),
        ("x_entropy", "f8"),
        ("y_entropy", "f8"),
    ]
)


class _Descent(NamedTuple):
    total: float
    noise: float  # Its variance under chance.
    assumed: float  # The part that is expectation and not observation.
    made_up: float  # The part that was added for what small cells cannot show.
    last: float  # The finest level's part.
    finest_seen: int  # The finest level that is mostly observation.
    climbing: bool  # Whether the information still rose steeply where the rows ran out.


@inner
def _logistic(score: float) -> float:
    return 1.0 / (1.0 + math.exp(-score))


@inner
def _surprise(gain: float, variance: float) -> float:
    """-ln P(chance gives this gain). Half a chi-square, of at least one degree for sparse tables."""
    shape = max(variance, 0.5)
    return -log_gamma_tail(shape, gain + shape)


@inner
def believed(surprise: float) -> float:
    """Rises from 0 to 1 as p falls from 0.1 to 0.005, so that noise scores next to nothing yet keeps its order."""
    return _logistic(BELIEF_STEEPNESS * (surprise + math.log(HALF_BELIEVED)))


@inner
def _caution(cells: float, rows: float) -> float:
    """Few rows to a cell make the far tail up to twice as heavy as its limit. This allows for it."""
    return 1.0 - min(0.07, 0.45 * math.sqrt(cells / rows))


@inner
def _p_value(ladder: np.ndarray, rows: float, trend: tuple[float, float, float, float]) -> float:
    """The best of the tests at every resolution and of the trend, paying for having tried them all."""
    share, freedom, trend_rows, _ = trend
    best, spent = -math.inf, 0.0
    gain = variance = 0.0
    for level in range(LEVELS):
        gain += ladder[level, GAIN]
        variance += ladder[level, VARIANCE]
        if ladder[level, VARIANCE] > 1e-9:
            weight = 1.0 / max(level - 1.0, 1.0)
            spent += weight
            best = max(best, _surprise(gain, variance) * _caution(ladder[level, CELLS], rows) + math.log(weight))
    if freedom > 0.0 and spent > 0.0:
        spent += _TREND_SHARE
        statistic = -0.5 * (trend_rows - 2.0 - freedom / 2.0) * math.log1p(-min(share, 1.0 - 1e-15))
        surprise = -log_gamma_tail(freedom / 2.0, statistic) * _caution(freedom, trend_rows)
        best = max(best, surprise + math.log(_TREND_SHARE))
    if spent == 0.0:
        return 1.0
    # A smooth tail leaves out half of the table that was seen and of its mirror image; a trend's, all of both.
    mirrored = 2.0 if ladder[1, WEIGHT] > 0.0 else 1.0
    return min(math.exp(-best) * spent + mirrored * math.exp(ladder[0, LOG_CHANCE]), 1.0)


@inner
def _level_gain(sums: np.ndarray, rows: float) -> tuple[float, float, float]:
    """A level's gain for each row and its noise, made up for what small cells cannot show.

    The share that they show, returned last, grows with the gain itself: hence a quadratic.
    """
    weak = max(sums[SEEN_IF_WEAK] / sums[WEIGHT], 1e-3)
    strong = max(sums[SEEN_IF_STRONG] / sums[WEIGHT], 1e-3)
    if sums[VARIANCE] <= 1e-9 and weak < 0.02:
        return 0.0, 1e6, 0.0  # Every row is alone in its cell.
    strength = min(max(sums[GAIN], 0.0) / sums[SPLIT_ENTROPY], strong)
    seen = 0.5 * (weak + math.sqrt(max(weak * weak + 4.0 * (strong - weak) * strength, 0.0)))
    # Paired or interleaved rows are more even than chance. That is no evidence against the other levels.
    gain = max(sums[GAIN], -2.5 * math.sqrt(sums[VARIANCE]))
    return gain / (rows * seen), max(sums[VARIANCE], 1e-6) / (rows * seen * rows * seen), weak


@inner
def _descend(ladder: np.ndarray, rows: float, both_ordered: bool, proof: float) -> _Descent:
    """Sum the ordered levels. New structure needs `proof` nats of surprise for each level of its depth."""
    constant, by_gain, by_ratio, doubt = _DECAY_TWO_ORDERED if both_ordered else _DECAY_ONE_ORDERED
    total = noise = assumed = made_up = last = before = last_noise = last_weight = ratio = 0.0
    finest_seen, climbing = 0, False
    for level in range(1, LEVELS):
        sums = ladder[level]
        if sums[WEIGHT] <= 0.0:
            continue
        gain, variance, seen = _level_gain(sums, rows)
        expected, trust = 0.0, 1.0
        if last_weight > 0.0:
            expected = ratio * (last + 0.06 * before) * min(sums[WEIGHT] / last_weight, 1.0)
            latitude = doubt * doubt * expected * expected + last_noise
            trust = latitude / (latitude + variance)
            # A gain far from the expected one is new structure; the finer, the more proof it needs.
            squared = (gain - expected) * (gain - expected) / (variance + latitude)
            surprise = squared / 2.0
            if gain > expected and seen > 0.0:
                surprise = _surprise(math.sqrt(squared * sums[VARIANCE]), sums[VARIANCE])
            novelty = _logistic((surprise - proof * level) / 2.0) * min(2.0 * seen, 1.0)
            trust += (1.0 - trust) * novelty * squared / (squared + 0.3)
        step = expected + trust * (gain - expected)
        total += step
        assumed += (1.0 - trust) * expected
        made_up += trust * (gain - sums[GAIN] / rows) * (gain > 0.0)
        last_noise = trust * variance
        noise += last_noise
        if trust > 0.5:
            finest_seen = level
        if seen > 0.5:
            climbing = step > _AT_CEILING
        before, last, last_weight = last, max(step, 0.0), sums[WEIGHT]
        blur = 0.3 * math.sqrt(last_noise)
        last_ratio = (last + 0.45 * blur) / (before + blur)
        ratio = constant + by_gain * last + by_ratio * min(last_ratio, _STEEPEST_RATIO)
    return _Descent(total, noise, assumed, made_up, last, finest_seen, climbing)


@inner
def _gaussian_bound(trend: tuple[float, float, float, float], rows: float) -> float:
    share, freedom, trend_rows, rounding = trend
    unexplained = max(1.0 - share, 1e-12)
    unexplained /= 1.0 + 1.6 * rounding / (unexplained + rounding)
    return (-0.5 * trend_rows * math.log(unexplained) - freedom / 2.0) / rows


@inner
def _variance_per_nat(sums: np.ndarray, rows: float) -> float:
    """Sampling variance grows with the information: by 2 / rows for each nat, where that is weak."""
    mean = sums[SUM] / rows
    variance = sums[SUM_OF_SQUARES] / rows - mean * mean
    variance = max(variance - sums[CELLS] / rows, 0.5 * variance, 0.0)
    return (variance + 8.0 / rows) / (max(mean, 0.0) * rows + 4.0)


@inner
def _limit(value: float, per_nat: float, variance: float, z: float) -> float:
    """The truth from which `value` lies `z` standard errors away, each taken at that truth."""
    value, shift = max(value, 0.0), z * z * per_nat / 2.0
    reach = math.sqrt(shift * shift + z * z * (per_nat * value + variance))
    return value + shift + math.copysign(reach, z)


@inner
def _plain_limit(ladder: np.ndarray, rows: float, finest: int, per_nat: float, z: float) -> float:
    """An upper limit that expects nothing of the levels, for structure too weak to be believed."""
    total = noise = 0.0
    for level in range(finest + 1):
        if ladder[level, WEIGHT] > 0.0:
            gain, variance, seen = _level_gain(ladder[level], rows)
            total += gain
            noise += variance * (seen > 0.0)
    return _limit(total, per_nat, noise, z)


@inner
def summarise(
    ladder: np.ndarray,
    trend: tuple[float, float, float, float],
    x_axis: np.void,
    y_axis: np.void,
    score: np.void,
) -> None:
    """Fill in the value, interval and p-value of a score whose rows and entropies are set."""
    rows = float(score["rows"])
    both_ordered, any_ordered = x_axis["ordered"] & y_axis["ordered"], x_axis["ordered"] | y_axis["ordered"]
    p_value = score["p_value"] = _p_value(ladder, rows, trend)
    # Numbers that take few values may well be labels, whose gains do not die away.
    may_be_labels = x_axis["ordered"] and x_axis["unresolved"] == 0.0 and x_axis["bins"] <= _MOST_LABELS
    may_be_labels |= y_axis["ordered"] and y_axis["unresolved"] == 0.0 and y_axis["bins"] <= _MOST_LABELS
    descent = _descend(ladder, rows, both_ordered, 0.8 if may_be_labels else 2.0)
    total, root_noise = descent.total, 0.0
    if ladder[0, WEIGHT] > 0.0:
        gain, root_noise, _ = _level_gain(ladder[0], rows)
        total += gain * (believed(_surprise(ladder[0, GAIN], ladder[0, VARIANCE])) if any_ordered else 1.0)
        if gain > 0.0:  # A small cell that looks pure may not be, and what is made up for it is a guess.
            strength = min(ladder[0, GAIN] / ladder[0, SPLIT_ENTROPY], 1.0)
            root_noise += 0.15 * (gain - ladder[0, GAIN] / rows) ** 2 + 0.01 * strength**2 * ladder[0, VARIANCE] / rows
    # The Gaussian bound is the steadier estimate, unless the ladder clearly finds more.
    on_ladder = 1.0
    if trend[1] > 0.0:
        bound = _gaussian_bound(trend, rows)
        excess = (total - bound) / math.sqrt(descent.noise + root_noise + 0.035 * descent.assumed**2 + 1e-300)
        on_ladder = 0.22 + 0.78 * _logistic(4.0 * (excess - 2.3))
        total = bound + on_ladder * (total - bound)

    x_most = score["x_entropy"] if x_axis["unresolved"] == 0.0 else math.inf
    most = min(x_most, score["y_entropy"] if y_axis["unresolved"] == 0.0 else math.inf)
    value = score["value"] = min(max(total, 0.0), most) * believed(-math.log(p_value))
    per_nat = _variance_per_nat(ladder[descent.finest_seen], rows)
    significant = p_value < LEVEL
    if significant:
        variance = root_noise + 2.2 * on_ladder * descent.noise + 2.0 * descent.made_up**2
        score["low"] = max(min(_limit(min(total, most), per_nat, variance, -_Z), value), 0.0)
    unseen = (0.4 if both_ordered else 1.7) * descent.assumed
    unseen += 3.0 * descent.last * max(x_axis["unresolved"], y_axis["unresolved"])
    variance = root_noise + (2.2 if both_ordered else 0.8) * descent.noise + unseen * unseen
    high = _limit(total, per_nat, variance, _Z)
    if any_ordered:
        finest = (3 if both_ordered else 5) if significant else (2 if both_ordered else 3)
        high = max(high, _plain_limit(ladder, rows, finest, per_nat, _Z if significant else 1.0))
    if descent.climbing:
        high = math.inf
    # The entropy that caps the information is itself uncertain.
    score["high"] = min(high, _limit(most, per_nat, 0.0, _Z)) if most > 0.0 else 0.0
