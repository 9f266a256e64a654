"""How well other partitions agree with one."""

import numpy as np


def _pairs(counts: np.ndarray) -> float:
    return float((counts * (counts - 1.0)).sum() / 2)


def agreement(labels: np.ndarray, clusters: int, others: list[np.ndarray]) -> tuple[list, float | None]:
    """Each cluster's mean Jaccard index with its best match (Hennig 2007), and the mean adjusted Rand index."""
    if not others or len(labels) < 2:
        return [None] * clusters, None
    sizes, overlaps, indices = np.bincount(labels, minlength=clusters), np.zeros((len(others), clusters)), []
    for best, other in zip(overlaps, others, strict=True):
        theirs = np.bincount(other)
        cells, shared = np.unique(labels.astype(np.int64) * len(theirs) + other, return_counts=True)
        own, match = np.divmod(cells, len(theirs))
        np.maximum.at(best, own, shared / (sizes[own] + theirs[match] - shared))
        chance = _pairs(sizes) * _pairs(theirs) / _pairs(np.array(len(labels)))
        room = (_pairs(sizes) + _pairs(theirs)) / 2 - chance
        indices.append((_pairs(shared) - chance) / room if room else 1.0)
    return overlaps.mean(0).tolist(), float(np.mean(indices))
