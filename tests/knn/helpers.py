"""Short ways to write samples."""

import numpy as np

from infometer.estimators.samples import Sample

R = np.random.default_rng


def numbers(*columns, labels=None):
    return Sample(np.column_stack(columns).astype(float), None if labels is None else np.asarray(labels, np.int64))


def categories(codes):
    return Sample(np.empty((len(codes), 0)), np.asarray(codes, np.int64))


def correlated(rows=2000, seed=0):
    """Two normal columns with a correlation of 0.8, so 0.5108 nats."""
    a, b = R(seed).normal(size=(2, rows))
    return a, 0.8 * a + 0.6 * b
