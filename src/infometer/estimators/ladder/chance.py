"""What chance adds when a strip of rows is split in two.

A strip has `left + right` rows, and one of its cells has `rows` of them. If the split says nothing
about the cell, the number of its rows that go left is hypergeometric. Entropies here are Zhang's
(2012) estimator, Σ (k/n)(ψ(n) − ψ(k)), which unlike the plug-in one is exact on pure cells and has
a bias that falls exponentially with the counts.
"""

import math

import numpy as np

from infometer.compiled import inner

_TABULATED = 2048
_DIGAMMA = np.concatenate([[0.0, 0.0], np.cumsum(1 / np.arange(1, _TABULATED - 1))]) - np.euler_gamma

# Beyond this many expected rows on the smaller side, the bias is below 1e-7 and the limits hold.
_PLENTY = 16.0

# The entries of a cell's record.
BIAS, VARIANCE, SLOPE, WEIGHT, SEEN_IF_WEAK, SEEN_IF_STRONG = range(6)
RECORD_SIZE = 6


@inner
def digamma(count: int) -> float:
    if count < _TABULATED:
        return _DIGAMMA[np.uint32(count)]
    return math.log(count - 0.5) + 1 / (24.0 * count * count)


@inner
def split_entropy(left: int, right: int) -> float:
    """The entropy of a two-way split, times its number of rows."""
    whole = digamma(left + right)
    return left * (whole - digamma(left)) + right * (whole - digamma(right))


@inner
def describe_cell(left: int, right: int, rows: int) -> tuple[float, float, float, float, float, float]:
    """A cell's record.

    BIAS and VARIANCE are its part of the mean and variance of the step's gain under chance. SLOPE
    is the part that is linear in the count, which cancels over a strip as far as it is shared.
    SEEN_IF_WEAK and SEEN_IF_STRONG are the shares of a real gain that so few rows can show, for a
    slight tilt and for a pure cell, each times WEIGHT.
    """
    strip, few, many = left + right, min(left, right), max(left, right)
    share, outside = few / strip, 1.0 - rows / strip
    entropy = split_entropy(few, many) / strip
    weight = rows * outside * outside * entropy
    spread = share * (1.0 - share)
    if rows == strip:
        return 0.0, 0.0, 0.0, 0.0, 0.0, 0.0
    if rows * share > _PLENTY:
        return 0.0, outside * (0.5 + 0.4 / (rows * spread)), 0.0, weight, weight, weight

    log_odds = math.log(few / many)
    fewest = max(0, rows - many)
    probability = 1.0
    total = mean = square = product = 0.0
    for count in range(fewest, min(few, rows, 6 * int(_PLENTY)) + 1):
        offset = count - rows * share
        gain = rows * entropy - split_entropy(count, rows - count) - offset * log_odds
        total += probability
        mean += probability * gain
        square += probability * gain * gain
        product += probability * gain * offset
        probability *= (few - count) / (count + 1.0) * (rows - count) / (many - rows + count + 1.0)
    mean /= total
    variance = max(square / total - mean * mean, 0.0) / outside
    slope = product / total / (spread * outside * strip / (strip - 1.0))
    all_right, all_left = math.pow(1.0 - share, rows - 1.0), math.pow(share, rows - 1.0)
    weak = 1.0 + all_right * (rows * share - 1.0) + all_left * (rows * (1.0 - share) - 1.0)
    return mean, variance, slope, weight, weight * weak, weight * (1.0 - mean / (rows * entropy))
