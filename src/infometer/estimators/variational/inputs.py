"""Samples as the matrices that a model reads. Nothing here looks at how x and y are paired."""

import math

import numpy as np

from infometer.errors import InputError
from infometer.estimators.gaussian import design_matrix, orthonormal_basis
from infometer.estimators.samples import Floats, Sample

_MOST_PLAIN_LEVELS = 1000


def standardised(sample: Sample, copula: bool = True) -> Floats:
    """Columns of mean 0 and variance 1, with indicators for labels and missing values."""
    return design_matrix(sample, copula) * math.sqrt(len(sample))


def with_radius(columns: Floats) -> Floats:
    """Add each row's distance from the centre, so that a linear model sees dependence through spread."""
    if not 0 < columns.shape[1] <= len(columns) / 2:
        return columns
    squared = np.square(orthonormal_basis(columns / math.sqrt(len(columns)))).sum(axis=1)
    return np.hstack([columns, standardised(Sample(np.round(squared * len(columns), 8)[:, None]))])


def plain(sample: Sample, name: str) -> Floats:
    """The numbers as they are, then a 0/1 column for each label."""
    if sample.labels is None:
        return sample.numbers
    levels = np.unique(sample.labels)
    if len(levels) > _MOST_PLAIN_LEVELS:
        raise InputError(
            f"{name} has {len(levels):,} labels, and a model of your own takes at most {_MOST_PLAIN_LEVELS:,}. "
            "Encode them as numbers, or use the built-in model."
        )
    return np.hstack([sample.numbers, sample.labels[:, None] == levels])
