"""Counting with a bit for each row and code, which for small tables beats adding row by row."""

from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic

from infometer.compiled import kernel
from infometer.estimators.panels.sums import reduce_table

MOST_CODES, MOST_CELLS = 24, 400
_BYTES_AT_ONCE = 256
_WORDS_AT_ONCE = 256  # Of every plane of two columns, which then stay in the nearest cache.


@intrinsic
def _ones(context: Any, word: Any) -> Any:
    return types.uint64(types.uint64), lambda context, builder, signature, words: builder.ctpop(words[0])


def room_for_planes(planes: int, rows: int) -> np.ndarray:
    """Whole vectors of words, aligned, so that no loop over them has a remainder and no load straddles."""
    words = -(-rows // (8 * _BYTES_AT_ONCE)) * (_BYTES_AT_ONCE // 8)
    room = np.zeros(planes * words + 8, np.uint64)
    start = -room.ctypes.data % 64 // 8
    return room[start : start + planes * words].reshape(planes, words)


@kernel
def pack(codes: np.ndarray, starts: np.ndarray, planes: np.ndarray) -> None:
    """For each row of `codes`, a plane of bytes for each code. An eighth of a run of rows goes to each bit."""
    rows, last = codes.shape[1], np.full(8 * _BYTES_AT_ONCE, 255, np.uint8)
    whole = rows // len(last)
    for column in range(len(codes)):
        for row in range(np.uint64(rows - whole * len(last))):
            last[row] = codes[column, np.uint64(whole * len(last)) + row]
        for run in range(planes.shape[1] // _BYTES_AT_ONCE):
            part = codes[column, run * len(last) :] if run < whole else last
            for code in range(starts[column + 1] - starts[column]):
                plane, first = np.uint64(starts[column] + code), np.uint64(run * _BYTES_AT_ONCE)
                for place in range(np.uint64(_BYTES_AT_ONCE)):
                    bits = np.uint8(0)
                    for bit in range(8):
                        is_code = part[place + np.uint64(bit * _BYTES_AT_ONCE)] == np.uint8(code)
                        bits |= np.uint8(1 << bit) if is_code else np.uint8(0)
                    planes[plane, first + place] = bits


@kernel
def plane_sums(
    planes: np.ndarray, starts: np.ndarray, sizes: np.ndarray, columns: np.ndarray, key: np.ndarray,
    totals: np.ndarray, classes: int, chance: bool, sums: np.ndarray,
) -> None:  # fmt: skip
    """As `dense_sums`. The last code and the last key have no plane, and are found by subtraction."""
    keys, room = len(totals), np.empty(len(totals) * (MOST_CODES + 1), np.uint32)
    for index in range(len(columns)):
        column = columns[index]
        first, width = starts[column], starts[column + 1] - starts[column] + 1
        table = room[: keys * width]
        for cell in range(len(table)):
            table[cell] = 0
        for start in range(0, planes.shape[1], _WORDS_AT_ONCE):
            begin, words = np.uint64(start), np.uint64(min(_WORDS_AT_ONCE, planes.shape[1] - start))
            for line in range(keys - 1):
                own = key[line]
                # Three codes at a time share the key's loads and the loop's overhead.
                for code in range(0, width - 1, 3):
                    one, last = np.uint64(first + code), np.uint64(first + width - 2)
                    two, three = min(one + np.uint64(1), last), min(one + np.uint64(2), last)
                    a = b = c = np.uint64(0)
                    for word in range(begin, begin + words):
                        a += _ones(own[word] & planes[one, word])
                        b += _ones(own[word] & planes[two, word])
                        c += _ones(own[word] & planes[three, word])
                    place = line * width + code
                    table[place] += a
                    table[place + 1] += b  # What spills past the planes is overwritten below.
                    table[place + 2] += c if code + 2 < width else np.uint64(0)
        for line in range(keys - 1):
            rest = totals[line]
            for code in range(width - 1):
                rest -= table[line * width + code]
            table[line * width + width - 1] = rest
        for code in range(width):
            rest = sizes[column, code]
            for line in range(keys - 1):
                rest -= table[line * width + code]
            table[(keys - 1) * width + code] = rest
        reduce_table(table, totals, classes, width, chance, sums[index])
