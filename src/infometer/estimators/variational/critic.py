"""The built-in critic: a Gaussian log density ratio between two learned embeddings."""

import math

import numpy as np
import torch
from torch import Tensor, nn

from infometer.estimators.samples import Floats
from infometer.estimators.variational.canonical import Canonical

_SPARE_PAIRS = 6
# A pair with no correlation at all would get no gradient.
_FAINT = 0.03
# How fast the linear part and the correlations move, against the networks' weights.
_SKIP_PACE, _STRENGTH_PACE = 0.1, 4.0
_CLEAR_COLUMNS = 4


def _tensor(values: Floats) -> Tensor:
    return torch.from_numpy(np.ascontiguousarray(values, np.float32))


class _Embedding(nn.Module):
    """The canonical variates plus a network's correction, which starts at 0; and one score of the row alone."""

    def __init__(self, directions: Floats, found: int, pairs: int, hidden: int) -> None:
        super().__init__()
        columns = len(directions)
        start = np.zeros((columns, pairs + 1))
        start[:, : min(pairs, directions.shape[1])] = directions[:, :pairs]
        # The network sees the informative variates and the radius in full, and many columns only faintly,
        # which keeps it from learning their noise first.
        self.faintness = min(1.0, _CLEAR_COLUMNS / columns)
        self.register_buffer("start", _tensor(start))
        self.register_buffer("clear", _tensor(np.hstack([directions[:, :found], np.eye(columns, 1, 1 - columns)])))
        self.skip = nn.Parameter(torch.zeros(columns, pairs + 1))
        layers = [nn.Linear(columns + found + 1, hidden), nn.Linear(hidden, hidden), nn.Linear(hidden, pairs + 1)]
        nn.init.normal_(layers[0].weight, std=1 / math.sqrt(found + 1 + columns * self.faintness**2))
        nn.init.normal_(layers[0].bias, std=0.5)
        nn.init.zeros_(layers[2].bias)
        with torch.no_grad():
            layers[2].weight[: directions.shape[1]] = 0
            layers[2].weight[-1] = 0
        self.network = nn.Sequential(layers[0], nn.SiLU(), layers[1], nn.SiLU(), layers[2])

    def forward(self, rows: Tensor) -> tuple[Tensor, Tensor]:
        correction = self.network(torch.cat([rows * self.faintness, rows @ self.clear], 1))
        embedded = torch.addmm(correction, rows, self.start.add(self.skip, alpha=_SKIP_PACE * self.faintness))
        return embedded.split([embedded.shape[1] - 1, 1], 1)


class GaussianCritic(nn.Module):
    """At the start, the best critic for Gaussian data: the log density ratio, plus `offset`."""

    def __init__(self, start: Canonical, hidden: int, offset: float) -> None:
        super().__init__()
        found = int(np.count_nonzero(start.correlations))
        pairs = found + _SPARE_PAIRS
        self.x, self.y = (_Embedding(directions, found, pairs, hidden) for directions in (start.x, start.y))
        correlations = np.concatenate([start.correlations[:found], np.full(_SPARE_PAIRS, _FAINT)])
        self.strength = nn.Parameter(_tensor(np.arctanh(correlations) / _STRENGTH_PACE))
        self.offset = offset

    def forward(self, x: Tensor, y: Tensor) -> Tensor:
        (u, of_x), (v, of_y) = self.x(x), self.y(y)
        # With ρ = tanh z, ρ / (1 − ρ²) is sinh z · cosh z, and ρ² / (1 − ρ²) is sinh² z.
        z = self.strength * _STRENGTH_PACE
        sinh, cosh = z.sinh(), z.cosh()
        spread = (sinh * sinh / -2)[:, None]
        of_x = torch.addmm(of_x, u * u, spread) + (cosh.log().sum() + self.offset)
        of_y = torch.addmm(of_y, v * v, spread)
        ones_x, ones_y = torch.ones_like(of_x), torch.ones_like(of_y)
        return torch.cat([u * (sinh * cosh), of_x, ones_x], 1) @ torch.cat([v, ones_y, of_y], 1).T
