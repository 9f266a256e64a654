"""Ordering by small non-negative integer keys, in linear time."""

import numpy as np

from infometer.compiled import inner

_DIGIT_BITS = 11
_FEW = 24


@inner
def bit_length(number: int) -> int:
    bits = 0
    while number >> bits:
        bits += 1
    return bits


@inner
def stable_order(keys: np.ndarray) -> np.ndarray:
    """The positions of `keys` in rising order; equal keys keep their order."""
    size = len(keys)
    order = np.empty(size, np.uint32)
    if size <= _FEW:
        for position in range(size):
            place = position
            while place and keys[order[place - 1]] > keys[position]:
                order[place] = order[place - 1]
                place -= 1
            order[place] = position
        return order
    any_bits = falls = 0
    for position in range(size):
        order[position] = position
        any_bits |= keys[position]
    for position in range(size - 1):
        falls += keys[position] > keys[position + 1]
    if falls == 0:
        return order
    bits, widest = bit_length(any_bits), min(_DIGIT_BITS, bit_length(size))
    passes = (bits + widest - 1) // widest
    width = (bits + passes - 1) // passes
    mask = (1 << width) - 1
    spare = np.empty(size, np.uint32)
    for shift in range(0, bits, width):
        places = np.zeros(mask + 1, np.uint32)
        for position in range(size):
            places[np.uint32((keys[position] >> shift) & mask)] += 1
        passed = 0
        for digit in range(mask + 1):
            passed, places[digit] = passed + places[digit], passed
        for index in range(size):
            source = order[index]
            bucket = np.uint32((keys[source] >> shift) & mask)
            spare[places[bucket]] = source
            places[bucket] += 1
        order, spare = spare, order
    return order
