"""Train a critic with early stopping, and score it."""

from __future__ import annotations

import copy
import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import Tensor, nn

from infometer.errors import InputError
from infometer.estimators.samples import Floats, Integers
from infometer.estimators.variational.objectives import Objective
from infometer.estimators.variational.results import History
from infometer.progress import tracked

if TYPE_CHECKING:
    from infometer.estimators.variational.settings import Variational

_TRAINING_BATCH, _STOPPING_BATCH, _EVALUATION_BATCH = 256, 512, 1024
_STEPS_PER_CHECK = 25
_MOST_STOPPING_ROWS = 8192
_LEAST_GAIN = 0.002
# Weights are averaged over about this many recent steps, which takes out the noise of the last batches.
_AVERAGED_STEPS = 20


@dataclass(frozen=True)
class Pairs:
    x: Tensor
    y: Tensor

    def scores(self, critic: nn.Module, rows: Integers) -> Tensor:
        chosen = torch.as_tensor(rows, device=self.x.device)
        scores = critic(self.x.index_select(0, chosen), self.y.index_select(0, chosen))
        if not isinstance(scores, Tensor) or scores.shape != (len(rows), len(rows)):
            got = tuple(scores.shape) if isinstance(scores, Tensor) else type(scores).__name__
            raise InputError(
                f"The critic must score every x against every y, giving the shape {(len(rows), len(rows))}, not {got}."
            )
        return scores


def _even_batches(rows: Integers, most: int) -> list[Integers]:
    return np.array_split(rows, min(math.ceil(len(rows) / most), len(rows) // 2))


def _endless_batches(rows: Integers, size: int, generator: np.random.Generator) -> Iterator[Integers]:
    size = min(size, len(rows))
    while True:
        yield from generator.permutation(rows)[: len(rows) // size * size].reshape(-1, size)


def train(
    critic: nn.Module, pairs: Pairs, training: Integers, stopping: Integers, settings: Variational
) -> tuple[nn.Module, History]:
    """The critic as it was when it did best on the stopping rows."""
    objective, history = Objective(settings.bound), History()
    batches = _endless_batches(training, settings.batch_size or _TRAINING_BATCH, np.random.default_rng(settings.seed))
    checks = _even_batches(stopping[:_MOST_STOPPING_ROWS], settings.batch_size or _STOPPING_BATCH)
    averaged = copy.deepcopy(critic).eval()

    @torch.no_grad()
    def check(step: int, on_training: float) -> float:
        for mine, theirs in zip(averaged.buffers(), critic.buffers(), strict=True):
            mine.copy_(theirs)
        value = float(torch.stack([objective.value(pairs.scores(averaged, rows)) for rows in checks]).mean())
        history.steps.append(step)
        history.training.append(on_training)
        history.stopping.append(value)
        return -math.inf if math.isnan(value) else value

    best, best_step, best_state = check(0, math.nan), 0, copy.deepcopy(averaged.state_dict())
    weights, averages = ([each for each in model.parameters() if each.requires_grad] for model in (critic, averaged))
    if not weights:
        return averaged, history
    optimizer = torch.optim.Adam(weights, settings.learning_rate, maximize=True, fused=not pairs.x.is_mps)
    critic.train()
    last_gain, idle_checks = best, 0
    for done in _tracked(settings):
        steps, climbed = min(_STEPS_PER_CHECK, settings.max_steps - done), []
        for _ in range(steps):
            optimizer.zero_grad()
            value = objective.climbed(pairs.scores(critic, next(batches)))
            value.backward()
            optimizer.step()
            with torch.no_grad():
                torch._foreach_lerp_(averages, weights, 1 / _AVERAGED_STEPS)
            climbed.append(value.detach())
        now = check(done + steps, float(torch.stack(climbed).mean()))
        if now > best:
            best, best_step, best_state = now, done + steps, copy.deepcopy(averaged.state_dict())
        last_gain, idle_checks = (now, 0) if now > last_gain + _LEAST_GAIN else (last_gain, idle_checks + 1)
        if idle_checks >= settings.patience:
            break
    averaged.load_state_dict(best_state)
    return averaged, replace(history, best_step=best_step)


def _tracked(settings: Variational) -> Iterable[int]:
    starts = range(0, settings.max_steps, _STEPS_PER_CHECK)
    return tracked(starts, len(starts), "Training the critic") if settings.progress else starts


@torch.no_grad()
def evaluate(critic: nn.Module, pairs: Pairs, rows: Integers, settings: Variational) -> tuple[Floats, int]:
    """A term for each row, whose mean is the bound and whose spread gives its error; and the batch size."""
    objective, terms = Objective(settings.bound), []
    batches = _even_batches(rows, settings.batch_size or _EVALUATION_BATCH)
    for batch in batches:
        scores = pairs.scores(critic, batch)
        influences = objective.influences(scores)
        terms.append((influences - influences.mean() + objective.value(scores)).cpu().double().numpy())
    return np.concatenate(terms), len(batches[0])
