"""The rules that score each candidate against the columns already chosen.

With X a candidate, W a chosen column and Y the target, a rule has a term for each W, folds those
into one number, and finishes with I(X;Y) and the number of columns chosen. Terms are as counted.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from infometer.estimators.panels.coded import Information

Scores = np.ndarray


@dataclass(frozen=True)
class Criterion:
    term: Callable[[Information, float, Scores], Scores]
    """From the pair's information, I(W;Y) and I(X;Y)."""
    fold: np.ufunc = np.add
    finish: Callable[[Scores, Scores, int], Scores] = lambda folded, relevance, chosen: folded
    capped_by_relevance: bool = False
    needs_target: bool = True


def _joint(pair: Information, own: float, relevance: Scores) -> Scores:
    return pair.gain + own


def _redundancy(pair: Information, own: float, relevance: Scores) -> Scores:
    return pair.shared


PAIRWISE = {
    "jmi": Criterion(_joint),
    "jmim": Criterion(_joint, np.minimum),
    "cmim": Criterion(lambda pair, own, relevance: pair.gain, np.minimum, capped_by_relevance=True),
    "mrmr": Criterion(
        _redundancy, finish=lambda folded, relevance, chosen: relevance - folded / chosen, needs_target=False
    ),
    "mrmr_quotient": Criterion(
        _redundancy,
        finish=lambda folded, relevance, chosen: relevance / np.maximum(folded / chosen, 1e-12),
        needs_target=False,
    ),
    "disr": Criterion(lambda pair, own, relevance: (pair.gain + own) / pair.entropy),
    "cife": Criterion(
        lambda pair, own, relevance: pair.gain - relevance,
        finish=lambda folded, relevance, chosen: relevance + folded,
    ),
}
CRITERIA = ("auto", "cmi", *PAIRWISE)
