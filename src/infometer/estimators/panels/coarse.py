"""Merging a column's fine bins or levels into a few groups that fit in a byte."""

from functools import cache
from statistics import NormalDist

import numpy as np

from infometer.compiled import kernel
from infometer.estimators.identifiers import REPEATED

MOST_GROUPS = 254
_TAIL_STRETCH = 1.5


@cache
def cut_shares(groups: int) -> np.ndarray:
    """Row `g` has the shares of rows at which to cut into `g` groups.

    The outer groups are smaller, as in an optimal quantiser, which is also where a rare class shows.
    """
    normal, shares = NormalDist(), np.ones((groups + 1, groups))
    for parts in range(2, groups + 1):
        shares[parts, : parts - 1] = [
            normal.cdf(_TAIL_STRETCH * normal.inv_cdf(cut / parts)) for cut in range(1, parts)
        ]
    return shares


@kernel
def merge_bins(sizes: np.ndarray, bins: np.ndarray, exact_up_to: int, shares: np.ndarray, groups: np.ndarray) -> None:
    """Write each ordered bin's group. A heavy value, and missing, keep a group to themselves."""
    wanted = len(shares) - 1
    for column in range(len(sizes)):
        size, group_of = sizes[column], groups[column]
        rows = light_rows = heavy = 0
        for code in range(bins[column]):
            rows += size[code]
        for code in range(bins[column]):
            is_heavy = size[code] * wanted >= 1.5 * rows
            heavy += is_heavy
            light_rows += 0 if is_heavy else size[code]
        parts = max(wanted - heavy, 1)
        group, part, passed, after_heavy = -1, 0, 0, True
        for code in range(bins[column]):
            is_heavy, before = size[code] * wanted >= 1.5 * rows, part
            if not is_heavy:
                # Beside a heavy value the rest are a tail already, and are cut evenly.
                while passed + size[code] / 2 > light_rows * ((part + 1) / parts if heavy else shares[parts, part]):
                    part += 1
                passed += size[code]
            group += is_heavy or after_heavy or part > before or bins[column] <= exact_up_to
            group_of[code], after_heavy = group, is_heavy
        group_of[bins[column]] = group + 1


def merge_levels(sizes: np.ndarray, bins: np.ndarray, most: int, identifiers: np.ndarray) -> np.ndarray:
    """Each level's group: its own if it is among the commonest, and otherwise one that the rest share."""
    groups = np.minimum(np.arange(sizes.shape[1]), np.minimum(bins, most)[:, np.newaxis]).astype(np.uint8)
    for column in np.flatnonzero((bins > most) | identifiers):
        kept = min(most - 1, int((sizes[column, : bins[column]] >= REPEATED * identifiers[column]).sum()))
        groups[column] = kept
        groups[column, np.argsort(-sizes[column, : bins[column]], kind="stable")[:kept]] = np.arange(kept)
        groups[column, bins[column]] = kept + 1
    return groups
