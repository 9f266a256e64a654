"""Mutual information and its relatives for a known distribution, in nats.

`x`, `y` and `given` are groups of distinct axes, and one group may overlap another.
"""

import math
from collections.abc import Callable, Sequence
from itertools import combinations

import numpy as np

from infometer.errors import InputError, unknown_name
from infometer.measures.entropy import entropy
from infometer.measures.joint import Axes, Joint, one_per_group, union

_MOST_INTERACTING = 16

MEANS: dict[str, Callable[[float, float], float]] = {
    "min": min,
    "geometric": lambda first, second: math.sqrt(first) * math.sqrt(second),
    "arithmetic": lambda first, second: (first + second) / 2,
    "max": max,
}


def mutual_information(joint: Joint, x: Axes, y: Axes, given: Axes = ()) -> float:
    """I(X;Y | Z) = Σ p(x,y,z) ln[p(x|y,z) / p(x|z)]."""
    after = joint.conditional_at_cells(x, union(given, y))
    before = joint.conditional_at_cells(x, given)
    logs = np.log(after)
    logs -= np.log(before)
    return max(0.0, float(joint.probabilities @ logs))


def pointwise_mutual_information(joint: Joint, x: Axes, y: Axes, given: Axes = ()) -> np.ndarray:
    """ln[p(x,y|z) / (p(x|z) p(y|z))] as a full array over the axes of x, y and z; NaN where that is 0/0."""
    axes = union(x, y, given)
    table = joint.dense(axes)

    def log_marginal(kept: Axes) -> np.ndarray:
        summed = tuple(position for position, axis in enumerate(axes) if axis not in kept)
        return np.log(table.sum(summed, keepdims=True))

    with np.errstate(divide="ignore", invalid="ignore"):
        return (np.log(table) - log_marginal(y + given)) - (log_marginal(x + given) - log_marginal(given))


def normalized_mutual_information(joint: Joint, x: Axes, y: Axes, given: Axes, normalizer: str) -> float:
    """I / U, where U is a mean of the two entropies or their joint entropy; 0 where U = 0."""
    if normalizer not in (*MEANS, "joint"):
        raise unknown_name("normalizer", normalizer, [*MEANS, "joint"])
    if normalizer == "joint":
        ceiling = entropy(joint, union(x, y), given)
    else:
        ceiling = MEANS[normalizer](entropy(joint, x, given), entropy(joint, y, given))
    return min(1.0, mutual_information(joint, x, y, given) / ceiling) if ceiling else 0.0


def lautum_information(joint: Joint, x: Axes, y: Axes, given: Axes = ()) -> float:
    """Σ p(z) p(x|z) p(y|z) ln[p(x|z) p(y|z) / p(x,y|z)]; infinite if a pair that could occur never does."""
    strata = joint.keys(given)
    cells, x_cells, y_cells = (one_per_group(joint.keys(union(given, group))) for group in (x + y, x, y))
    if np.bincount(strata[x_cells]) @ np.bincount(strata[y_cells]) > len(cells):
        return math.inf
    before = joint.conditional_at_cells(x, given)[cells]
    after = joint.conditional_at_cells(x, union(given, y))[cells]
    independent = before * joint.marginal_at_cells(union(given, y))[cells]
    return max(0.0, float(independent @ (np.log(before) - np.log(after))))


def variation_of_information(joint: Joint, x: Axes, y: Axes, given: Axes = ()) -> float:
    """H(X | Y,Z) + H(Y | X,Z)."""
    return entropy(joint, x, union(given, y)) + entropy(joint, y, union(given, x))


def total_correlation(joint: Joint, groups: Sequence[Axes], given: Axes = ()) -> float:
    """Σ H(X_k | Z) − H(X_1..X_N | Z)."""
    apart = sum(entropy(joint, group, given) for group in groups)
    return max(0.0, apart - entropy(joint, union(*groups), given))


def dual_total_correlation(joint: Joint, groups: Sequence[Axes], given: Axes = ()) -> float:
    """H(X_1..X_N | Z) − Σ H(X_k | the others, Z)."""
    private = sum(
        entropy(joint, group, union(given, *groups[:position], *groups[position + 1 :]))
        for position, group in enumerate(groups)
    )
    return max(0.0, entropy(joint, union(*groups), given) - private)


def co_information(joint: Joint, groups: Sequence[Axes], given: Axes = ()) -> float:
    """−Σ_T (−1)^#T H(T | Z) over the subsets T: the centre of the information diagram."""
    if len(groups) > _MOST_INTERACTING:
        raise InputError(
            f"The interaction of {len(groups)} variables sums over 2^{len(groups)} subsets. "
            f"Name at most {_MOST_INTERACTING} variables."
        )
    return math.fsum(
        (-1) ** (size + 1) * entropy(joint, union(*subset), given)
        for size in range(1, len(groups) + 1)
        for subset in combinations(groups, size)
    )


def interaction_information(joint: Joint, groups: Sequence[Axes], given: Axes = ()) -> float:
    """(−1)^N times the co-information; for three variables, I(X;Y | W) − I(X;Y)."""
    return 0.0 + (-1) ** len(groups) * co_information(joint, groups, given)


def diagram_regions(joint: Joint, groups: Sequence[Axes], given: Axes = ()) -> dict[tuple[int, ...], float]:
    """What each subset of the groups shares, given all the others. The regions sum to the joint entropy."""
    positions = range(len(groups))
    return {
        inside: co_information(
            joint,
            [groups[position] for position in inside],
            union(given, *(groups[position] for position in positions if position not in inside)),
        )
        for size in positions
        for inside in combinations(positions, size + 1)
    }


def chain_rule(joint: Joint, target: Axes, steps: Sequence[Axes], given: Axes = ()) -> dict[str, np.ndarray]:
    """For each step: what it says alone, its gain over earlier steps, the total, and the entropy left."""
    known = [union(given, *steps[:count]) for count in range(len(steps) + 1)]
    gains = [mutual_information(joint, target, step, known[count]) for count, step in enumerate(steps)]
    return {
        "alone": np.array([mutual_information(joint, target, step, given) for step in steps]),
        "gain": np.array(gains),
        "total": np.cumsum(gains),
        "remaining": np.array([entropy(joint, target, axes) for axes in known[1:]]),
    }
