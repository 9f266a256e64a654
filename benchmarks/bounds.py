"""Forward and backward passes of the bounds, beside the usual hand-written expressions."""

import math
import subprocess
import sys

import jax
import numpy as np
import torch

from benchmarks.timing import report, seconds, warm_seconds
from infometer import bounds

_EMBEDDINGS = "x, y = (torch.randn(32768, 128).div_(3).requires_grad_() for _ in 'xy')"


def _by_hand(xp, logsumexp, softplus, detached, k):
    off = 1 - xp.eye(k)
    barred = xp.log(off)

    def positive(s):
        return s.diagonal().mean()

    def log_mean(s):
        return logsumexp(s + barred, (0, 1)) - math.log(k * (k - 1))

    def jensen_shannon(s):
        return -softplus(-s.diagonal()).mean() - (softplus(s) * off).sum() / (k * (k - 1))

    def smile(s):
        climbed = jensen_shannon(s)
        return climbed + detached(positive(s) - log_mean(xp.clip(s, -5, 5)) - climbed)

    def mine(s):
        partition = xp.exp(log_mean(s))
        return positive(s) - partition / detached(0.99 + 0.01 * partition)

    def interpolated(s):
        exps = xp.exp(s - detached(s.max()))
        mixed = xp.log(0.01 * (exps.sum(1)[:, None] - exps) / (k - 1) * xp.exp(detached(s.max())) + 0.99 * math.e)
        return 1 + positive(s) - (mixed * off).sum() / (k * (k - 1)) - xp.exp(log_mean(s - mixed.diagonal()[:, None]))

    return {
        "lower_bound_info_nce": lambda s: positive(s) - logsumexp(s, 1).mean() + math.log(k),
        "lower_bound_nguyen_wainwright_jordan": lambda s: positive(s) - xp.exp(log_mean(s) - 1),
        "lower_bound_jensen_shannon": jensen_shannon,
        "lower_bound_donsker_varadhan": lambda s: positive(s) - log_mean(s),
        "lower_bound_mine": mine,
        "lower_bound_smile": smile,
        "lower_bound_tuba": lambda s: 1 + positive(s - 1) - xp.exp(log_mean(s - 1)),
        "lower_bound_interpolated": interpolated,
        "upper_bound_club": lambda s: positive(s) - s.mean(),
        "upper_bound_leave_one_out": lambda s: positive(s) - logsumexp(s + barred, 1).mean() + math.log(k - 1),
    }


def _ours(name):
    return (lambda s: bounds.lower_bound_mine(s, 0.0)[0]) if name == "lower_bound_mine" else getattr(bounds, name)


def _in_torch(bound, scores):
    leaf = torch.tensor(scores, requires_grad=True)
    return warm_seconds(lambda: torch.autograd.grad(bound(leaf), leaf), repeats=30, budget=0.5)


def _in_jax(bound, scores):
    step, array = jax.jit(jax.value_and_grad(bound)), jax.numpy.asarray(scores)
    return warm_seconds(lambda: jax.block_until_ready(step(array)), repeats=30, budget=0.5)


def peak_megabytes():
    """Of a whole process that runs blocked InfoNCE forward and backward on 32,768 x 128. Needs Linux."""
    code = (
        f"import torch; from infometer import bounds; {_EMBEDDINGS}; bounds.info_nce_from_embeddings(x, y).backward(); "
    )
    status = subprocess.check_output(
        [sys.executable, "-c", code + "print(open('/proc/self/status').read())"], text=True
    )
    return int(status.split("VmHWM:")[1].split()[0]) / 1024


def run():
    libraries = {
        "torch": (_in_torch, torch, torch.logsumexp, torch.nn.functional.softplus, torch.detach),
        "jax": (_in_jax, jax.numpy, jax.nn.logsumexp, jax.nn.softplus, jax.lax.stop_gradient),
    }
    for k in (256, 2048):
        scores = np.random.default_rng(0).normal(size=(k, k)).astype(np.float32)
        for library, (timed, *operations) in libraries.items():
            for name, theirs in _by_hand(*operations, k).items():
                report(f"{name}, {library}, {k}", timed(_ours(name), scores), "by hand", timed(theirs, scores), 0.91)
    print(f"blocked InfoNCE, 32,768 x 128: the process peaks at {peak_megabytes():.0f} MB (target 1,000)")
    x, y = (torch.randn(32768, 128).div_(3).requires_grad_() for _ in "xy")
    bounds.info_nce_from_embeddings(x[:9], y[:9]).backward()
    ours = seconds(lambda: bounds.info_nce_from_embeddings(x, y).backward())
    full = seconds(lambda: torch.nn.functional.cross_entropy(x @ y.T, torch.arange(len(x))).backward())  # 13 GB
    report("blocked InfoNCE, 32,768 x 128", ours, "full matrix", full, 0.67)
