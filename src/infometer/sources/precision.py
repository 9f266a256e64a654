"""Two samples of floats at the precision of the coarser, so that rounding alone never tells them apart."""

import math

import numpy as np

from infometer.compiled import inner, kernel
from infometer.estimators.encoding import KEY_RANGE
from infometer.limits import EXACT_IN_FLOAT64

_FRACTIONS_EXAMINED = 1024
_FULL = 10  # Values with this many significant digits were not rounded for print.
_FEWEST_DIGITS = 4
_STEPS_IN_SPREAD = 50.0
_NOISE_BITS = 16  # Of a float64's 52: what arithmetic, or printing 15 digits, may disturb.
_POWERS = 10.0 ** np.arange(300)


@inner
def _magnitude(value: float) -> int:
    return math.floor(math.log10(abs(value)))


@inner
def _rounded(value: float, decimals: int) -> float:
    scale = _POWERS[min(abs(decimals), len(_POWERS) - 1)]
    return np.rint(value * scale) / scale if decimals >= 0 else np.rint(value / scale) * scale


@inner
def _precision(values: np.ndarray) -> tuple[int, int, bool, float, float]:
    """From the fractions: their most digits and decimals, whether they came from float32, their spread and size."""
    digits = decimals = seen = 0
    exact_single = printed_single = True
    first = total = squares = 0.0
    for stride in (len(values) // _FRACTIONS_EXAMINED + 1, 1):
        for row in range(0, len(values), stride):
            value = values[row]
            if not abs(value - np.rint(value)) > 0.0:
                continue
            single = np.float64(np.float32(value))
            exact_single &= single == value
            if digits < _FULL:
                magnitude, own = _magnitude(value), 1
                while own < _FULL and abs(_rounded(value, own - 1 - magnitude) - value) > 1e-15 * abs(value):
                    own += 1
                printed_single &= abs(_rounded(single, own - 1 - magnitude) - value) <= 1e-15 * abs(value)
                digits, decimals = max(digits, own), max(decimals, own - 1 - magnitude)
            first = first if seen else value
            seen, total, squares = seen + 1, total + (value - first), squares + (value - first) ** 2
            if seen == _FRACTIONS_EXAMINED:
                break
        if stride == 1 or seen >= _FRACTIONS_EXAMINED // 16:
            break
    if seen == 0:
        return 0, 0, False, 0.0, 0.0
    from_single = exact_single if digits == _FULL else printed_single and digits >= 8
    return digits, decimals, from_single, math.sqrt(max(squares / seen - (total / seen) ** 2, 0.0)), abs(first)


@inner
def _round_all(values: np.ndarray, digits: int, decimals: int) -> None:
    for row in range(len(values)):
        value = values[row]
        if value != 0.0 and abs(value) < np.inf:
            kept = min(decimals, digits - 1 - _magnitude(value)) if digits >= _FEWEST_DIGITS else decimals
            values[row] = _rounded(value, max(kept, 0))


@inner
def _drop_noise(values: np.ndarray) -> None:
    split = 2.0**_NOISE_BITS + 1.0  # Veltkamp's splitting keeps the leading bits.
    for row in range(len(values)):
        value = values[row]
        scaled = value * split
        values[row] = scaled - (scaled - value) if abs(value) < 2.0**36 else value


@kernel
def _level(joined: np.ndarray, cut: int) -> None:
    for values in joined:
        one, other = _precision(values[:cut]), _precision(values[cut:])
        coarse, fine = (one, other) if (one[1], one[0]) <= (other[1], other[0]) else (other, one)
        if fine[0] < coarse[0] == _FULL:
            coarse, fine = fine, coarse
        digits, decimals, _, spread, _ = coarse
        slight = digits >= _FEWEST_DIGITS or spread * 10.0**decimals >= _STEPS_IN_SPREAD
        printed = digits < _FULL and decimals >= 2 and slight and (fine[0] > digits or fine[1] > decimals)
        if printed and not coarse[2] and not (fine[2] and digits >= 7):
            _round_all(values, digits, decimals)
        elif one[2] or other[2]:
            for row in range(len(values)):
                values[row] = np.float32(values[row])
        elif fine[0] == _FULL and not 1e-14 * fine[4] < fine[3] < 1e-8 * fine[4]:  # Unless the last bits are the data.
            _drop_noise(values)


def _keys_from_zero(integers: np.ndarray) -> np.ndarray:
    """Keys that floats cannot hold would be counted by rank, and so all look like row numbers."""
    lowest, highest = integers.min(axis=1, keepdims=True), integers.max(axis=1, keepdims=True)
    huge = (highest > EXACT_IN_FLOAT64) | (lowest < -EXACT_IN_FLOAT64)
    if not huge.any():
        return integers
    only_last_digits_vary = huge & (highest.astype(float) - lowest.astype(float) < KEY_RANGE)
    return integers - lowest * only_last_digits_vary


def joined_numbers(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Two blocks of the same columns, one column to a row, end to end."""
    joined = np.concatenate([first, second], axis=1)
    if joined.dtype.kind in "iu":
        return _keys_from_zero(joined) if joined.itemsize == 8 and joined.size else joined
    if joined.dtype == np.float64:
        _level(joined, first.shape[1])
    floats = sorted(block.dtype for block in (first, second) if block.dtype.kind == "f")
    with np.errstate(over="ignore"):
        return joined.astype(floats[0], copy=False) if len(floats) == 2 or np.float32 in floats else joined
