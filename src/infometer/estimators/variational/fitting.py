"""From samples to a held-out bound."""

from __future__ import annotations

import copy
import math
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from threading import RLock
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from torch import nn

from infometer.errors import InputError
from infometer.estimators.samples import AT_CEILING, CONSTANT, IDENTIFIER, Floats, Sample
from infometer.estimators.variational import inputs
from infometer.estimators.variational.canonical import canonical_start
from infometer.estimators.variational.critic import GaussianCritic
from infometer.estimators.variational.objectives import Objective
from infometer.estimators.variational.results import History, VariationalFit
from infometer.estimators.variational.training import Pairs, evaluate, train
from infometer.parallel import single_blas_thread, thread_count

if TYPE_CHECKING:
    from infometer.estimators.variational.settings import Variational

_FEWEST_RECORDS = 200
_TRAINING_SHARE, _STOPPING_SHARE = 0.6, 0.1
# This near its ceiling, InfoNCE with the best critic already falls well short.
_NEAR_CEILING_NATS = 2.0
# Torch's random state and thread count belong to the process, so fits take turns.
_TURN = RLock()


@dataclass(frozen=True)
class _Scored:
    terms: Floats
    ceiling: float = math.inf
    history: History = field(default_factory=History)
    critic: Any = None

    @property
    def is_near_ceiling(self) -> bool:
        return bool(self.terms.mean() > max(self.ceiling - _NEAR_CEILING_NATS, self.ceiling / 2))


def fit(settings: Variational, x: Sample, y: Sample, given: Sample | None, threads: int | None) -> VariationalFit:
    n, method, device = len(x), f"variational, {settings.bound}", _device(settings.device)
    if given is not None and isinstance(settings.critic, nn.Module):
        raise InputError("With given, two critics of different widths are trained. Pass a function that makes one.")
    cores = thread_count(threads)
    # The built-in networks are too small to gain from threads, and on one their result does not vary.
    with _borrowed_torch(settings.seed, device, 1 if settings.critic is None else cores), single_blas_thread():
        of_x, of_y = _columns(settings, x, "x"), _columns(settings, y, "y")
        if not of_x.shape[1] or not of_y.shape[1]:
            labels = (y if of_x.shape[1] else x).labels
            note = IDENTIFIER if labels is not None and len(np.unique(labels)) == n else CONSTANT
            return VariationalFit.around(0.0, 0.0, n, method, note)
        known = np.empty((n, 0)) if given is None else _columns(settings, given, "given")
        whole = _scored(settings, of_x, np.hstack([known, of_y]), device)
        terms, notes = whole.terms, []
        if known.shape[1]:
            terms = terms - _scored(settings, of_x, known, device).terms
            notes.append("a difference of two bounds, which can err either way")
    if not np.isfinite(terms).all():
        raise InputError(
            f"The critic's scores on held-out rows give no finite {settings.bound} bound. "
            'Use bound="info_nce", lower the learning_rate, or rescale the input of your own critic.'
        )
    if whole.is_near_ceiling:
        notes.append(AT_CEILING)
        warnings.warn(
            f"InfoNCE is {whole.terms.mean():.2f} nats, near its ceiling of ln(batch size) = {whole.ceiling:.2f}, so "
            "the information may be far higher. Raise batch_size, with rows to fill it, or try im.barber_agakov.",
            stacklevel=2,
        )
    if 0 < settings.max_steps == whole.history.best_step:
        notes.append("still improving at max_steps")
    error = float(terms.std(ddof=1)) / math.sqrt(len(terms))
    details = {"ceiling": whole.ceiling, "history": whole.history, "critic": whole.critic}
    return VariationalFit.around(float(terms.mean()), error, n, method, "; ".join(notes), **details)


def _columns(settings: Variational, sample: Sample, name: str) -> Floats:
    if settings.critic is None:
        return inputs.with_radius(inputs.standardised(sample))
    if not (np.abs(sample.numbers) <= np.finfo(np.float32).max).all():
        raise InputError(f"{name} has missing, infinite or huge values. Replace them, or use the built-in critic.")
    return inputs.plain(sample, name)


def _parts(order: np.ndarray, edges: np.ndarray, x: Floats, y: Floats) -> list[np.ndarray]:
    """Copies of a record stay in one part, or the critic would be tested on rows that it has seen."""
    of_x, of_y = (
        np.unique(side @ np.sqrt(np.arange(2.0, side.shape[1] + 2)), return_inverse=True)[1] for side in (x, y)
    )
    record = np.unique(of_x * len(x) + of_y, return_inverse=True)[1]
    # Equal rows are no sign of copying where the values are few.
    if not _FEWEST_RECORDS <= record.max() + 1 <= min(0.99 * len(x), 1.1 * max(of_x.max(), of_y.max())):
        return np.split(order, edges)
    shuffled = np.random.default_rng(order[0]).permutation(record.max() + 1)
    part = np.searchsorted(edges / len(x), shuffled / len(shuffled), "right")[record[order]]
    return [order[part == each] for each in range(3)]


def _scored(settings: Variational, x: Floats, y: Floats, device: torch.device) -> _Scored:
    edges = np.rint(len(x) * np.cumsum([_TRAINING_SHARE, _STOPPING_SHARE])).astype(int)
    # A stream of its own, since users shuffle their data with the same small seeds.
    order = np.random.default_rng(np.random.SeedSequence(settings.seed).spawn(1)[0]).permutation(len(x))
    training, stopping, held_out = _parts(order, edges, x, y)
    if settings.critic is None:
        start = canonical_start(x, y, training, stopping)
        critic = GaussianCritic(start, settings.hidden, Objective(settings.bound).best_offset)
    else:
        critic = _own_critic(settings.critic, x.shape[1], y.shape[1])
    pairs = Pairs(*(torch.from_numpy(np.array(each, np.float32, order="C")).to(device) for each in (x, y)))
    critic, history = train(critic.to(device, torch.float32), pairs, training, stopping, settings)
    terms, batch_size = evaluate(critic, pairs, held_out, settings)
    return _Scored(terms, math.log(batch_size) if settings.bound == "info_nce" else math.inf, history, critic)


def _own_critic(given: Any, x_columns: int, y_columns: int) -> nn.Module:
    wanted = f"critic({x_columns}, {y_columns}), given the column counts, must return a torch.nn.Module"
    try:
        critic = given if isinstance(given, nn.Module) else given(x_columns, y_columns)
    except (TypeError, AttributeError) as error:
        raise InputError(f"{wanted}, but failed: {error}. Or pass the module itself.") from error
    if not isinstance(critic, nn.Module):
        raise InputError(f"{wanted}, not {critic!r}.")
    return copy.deepcopy(critic)


def _device(wanted: Any) -> torch.device:
    if wanted is None:
        wanted = "cuda" if torch.cuda.is_available() else "cpu"
    try:
        return torch.empty(0, device=wanted).device
    except (RuntimeError, AssertionError, TypeError, ImportError) as error:
        reason = str(error).partition("\n")[0]
        raise InputError(f'PyTorch cannot use the device {wanted!r} ({reason}). Pass device="cpu".') from None


@contextmanager
def _borrowed_torch(seed: int, device: torch.device, threads: int) -> Iterator[None]:
    """Seeded and with gradients on, whatever the caller has set; all of which is put back."""
    on_cuda = [device.index] if device.type == "cuda" else []
    with (
        _TURN,
        torch.random.fork_rng(on_cuda, device_type="cuda"),
        torch.inference_mode(False),
        torch.enable_grad(),
        torch.autocast(device.type, enabled=False),
    ):
        for generator in (torch.default_generator, *(torch.cuda.default_generators[index] for index in on_cuda)):
            generator.manual_seed(int(seed) % 2**63)
        before = torch.get_num_threads()
        torch.set_num_threads(threads)
        try:
            yield
        finally:
            torch.set_num_threads(before)
