"""Pairs of columns that matter only together."""

import math

import numpy as np

from infometer.estimators.panels.panel import Panel, Standing
from infometer.parallel import thread_map

# Rows times pairs, and pairs: about two seconds of counting.
_MOST_WORK, _MOST_PAIRS = 10_000_000_000, 2_000_000
_PAIRS_TESTED = 4
# Single columns have had their 5%, so a pair must be this much clearer.
_STRICTNESS = 2.5


def best_pair(panel: Panel, ranked: np.ndarray, relevance: np.ndarray) -> tuple[tuple[int, int], float, int]:
    """The pair with the clearest synergy, its p-value allowing for the search, and how many columns were paired.

    On a wide table the search is among the first of `ranked`.
    """
    sample, coded = panel.sample, panel.sample.coded
    columns = ranked[: int(math.sqrt(2 * min(_MOST_WORK / coded.rows, _MOST_PAIRS)))]
    freedom, key_with = np.maximum(coded.widths - 1, 1), sample.key_with

    def best_partner(place: int) -> tuple[float, int, int]:
        first, others = int(columns[place]), columns[place + 1 :]
        pair = coded.information(others, key_with(first), chance=True, alone=True)
        synergy = coded.rows * (pair.gain - pair.chance - np.maximum(relevance[others], 0))
        # Its surprise as half a chi-square, so that columns with few groups and with many compete fairly.
        shape = freedom[first] * freedom[others] * (sample.classes - 1) / 2
        surprise = (np.maximum(synergy, 0) - shape * np.log1p(np.maximum(synergy, 0) / shape)).round(8)
        return float(surprise.max()), first, int(others[surprise.argmax()])

    threads = coded.crew.size if len(columns) * coded.rows > 1 << 19 else 1
    found = sorted(thread_map(best_partner, range(len(columns) - 1), threads), key=lambda each: -each[0])
    tries, best = len(columns) * (len(columns) - 1) / 2, ((0, 0), 1.0)
    for _, first, second in found[:_PAIRS_TESTED]:
        # Each must add to the other, and the two to the panel.
        tests = [
            Standing(sample, key_with(one), exact=True).p_value(two) for one, two in ((first, second), (second, first))
        ]
        p_value = _STRICTNESS * tries * max(*tests, panel.standing.p_value(first, second))
        if p_value < best[1]:
            best = (first, second), p_value
    return *best, len(columns)
