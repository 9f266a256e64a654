"""For each bound, what training climbs and what is reported."""

import math

import torch
from torch import Tensor

from infometer import bounds

_TAU = 5.0


class Objective:
    def __init__(self, bound: str) -> None:
        self._bound = bound
        self._log_average = None
        self.best_offset = float(bound == "nguyen_wainwright_jordan")
        """What the best critic adds to the log density ratio."""

    def climbed(self, scores: Tensor) -> Tensor:
        """The reported value, with the gradient to train by."""
        if self._bound == "mine":
            value, self._log_average = bounds.lower_bound_mine(scores, self._log_average)
            return value
        if self._bound == "jensen_shannon":
            climbed = bounds.lower_bound_jensen_shannon(scores)
            return self.value(scores.detach()) + (climbed - climbed.detach())
        if self._bound == "smile":
            return bounds.lower_bound_smile(scores, _TAU)
        return self.value(scores)

    def value(self, scores: Tensor) -> Tensor:
        if self._bound == "info_nce":
            return bounds.lower_bound_info_nce(scores)
        if self._bound == "smile":
            return bounds.lower_bound_smile(scores, _TAU, gradient="exact")
        if self._bound in ("donsker_varadhan", "mine"):
            return bounds.lower_bound_donsker_varadhan(scores)
        return bounds.lower_bound_nguyen_wainwright_jordan(scores + (1 - self.best_offset))

    def influences(self, scores: Tensor) -> Tensor:
        """Each pair's first-order effect on the value, up to a constant: as a positive, and in others' negatives."""
        if self._bound == "info_nce":
            log_shares = scores.log_softmax(1)
            return log_shares.diagonal() - log_shares.exp().sum(0)
        rows = len(scores)
        negatives = scores.clamp(-_TAU, _TAU) if self._bound == "smile" else scores - self.best_offset
        negatives.fill_diagonal_(-math.inf)
        if self._bound in ("nguyen_wainwright_jordan", "jensen_shannon"):
            weights = negatives.double().exp() / (rows - 1)
        else:
            weights = torch.softmax(negatives.flatten(), 0).view(rows, rows) * rows
        return scores.diagonal() - weights.sum(0) - weights.sum(1)
