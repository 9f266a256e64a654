"""Each row's share of the estimate, from its counts of neighbours.

A ball around a row has an *inside* (rows strictly nearer than the radius, the row itself included)
and a *shell* (rows exactly at the radius). A ball of radius 0 has the row's copies as its inside.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.special import digamma

from infometer.compiled import kernel
from infometer.estimators.samples import Floats, Integers

# Terms are added up as whole multiples of this, so that their order cannot change the total.
_UNIT = 2.0**-32

INSIDE, SHELL = 0, 1
JOINT, WITH_X, WITH_Y, GIVEN = 0, 1, 2, 3


class Tally(NamedTuple):
    """The mean of the rows' terms, and the share of rows that could show no more."""

    mean: float
    saturated: float


@lru_cache(maxsize=4)
def digamma_table(rows: int) -> Floats:
    """ψ(0), ψ(1), …, ψ(rows + 1)."""
    return digamma(np.arange(rows + 2.0))


@kernel
def _shell_digamma(inside: int, shell: int, needed: int, joint_shell: int, psi: Floats) -> float:
    """ψ of a marginal count, averaged over every order in which tied neighbours could be taken.

    The ball stops at the `needed`-th of the `joint_shell` rows on its edge. The number of the
    other rows of the marginal `shell` that come earlier is beta-binomial.
    """
    shared = min(shell, joint_shell)
    others = shell - shared
    fraction = needed / (joint_shell + 1)
    mean = inside + (needed - 1) * shared / joint_shell + others * fraction
    variance = others * fraction * (1 - fraction) * (joint_shell + 1 + others) / (joint_shell + 2)
    whole = int(mean)
    smooth = psi[whole] + np.log((mean - 0.45) / (whole - 0.45))  # exp ψ is close to a line.
    spread = variance / (mean - 0.45) ** 2
    return smooth - spread / 2 + spread * spread / 12


@kernel
def _lone_row_excess(with_x: int, with_y: int, total: int) -> float:
    """What to take off the term of a row that is alone in its cell of a table of categories.

    It makes the expected term zero under independence, however sparse the table: the sum over m
    of 1/m times the chance that the row is still alone when its smaller category has m + 1 rows.
    Where that changes slowly, one middle term stands for a run of them.
    """
    drawn, larger = min(with_x, with_y), max(with_x, with_y)
    excess, still_alone = 0.0, 1.0
    while drawn <= total - larger and still_alone > 1e-6:
        run = 1 + min(drawn // 20, (total - drawn) // (10 * larger))
        middle = drawn + (run - 1) / 2
        ratio = (total - larger - middle + 1) / (total - middle)
        decay = ratio**run
        excess += still_alone * ratio * (1 - decay) / (1 - ratio) / middle
        still_alone *= decay
        drawn += run
    return excess


@kernel
def tally_counts(neighbours: Integers, counts: Integers, psi: Floats) -> tuple[float, float]:
    """The fields of a `Tally`, from `counts[space, INSIDE or SHELL, row]`.

    `neighbours` is k for each row: less in a small stratum, and 0 for a row alone in its own. A joint
    inside of 0 means that it was not counted, which is allowed where `is_tied` is false.
    """
    n = len(neighbours)
    total = saturated = 0
    for row in range(n):
        k = neighbours[row]
        with_x, with_y, given = (
            counts[WITH_X, INSIDE, row],
            counts[WITH_Y, INSIDE, row],
            counts[GIVEN, INSIDE, row],
        )
        joint = counts[JOINT, INSIDE, row]
        term = (psi[given] - psi[with_x]) + (psi[max(k, joint, 1)] - psi[with_y])
        if k == 0:
            if max(with_x, with_y) < given and min(with_x, with_y) > 1:
                term -= _lone_row_excess(with_x, with_y, given)
            else:
                term = 0.0
        elif 0 < joint <= k:
            for space in range(WITH_X, GIVEN + 1):
                inside, shell = counts[space, INSIDE, row], counts[space, SHELL, row]
                if shell > 1:
                    tied = _shell_digamma(inside, shell, k + 1 - joint, counts[JOINT, SHELL, row], psi)
                    term += (tied - psi[inside]) * (1 if space == GIVEN else -1)
        total += int(term / _UNIT)
        saturated += (with_x + with_y <= 3 * k) & (given > 3 * k)
    return total * _UNIT / n, saturated / n


@kernel(inline="always")
def is_tied(radius: float, shell: int) -> bool:
    """Whether a row's term needs its joint counts, given the largest of its marginal shells."""
    return (radius == 0) | (shell > 1)
