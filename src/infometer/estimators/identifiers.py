"""What an identifier can tell about a new row: whether it is there, and any label that does repeat."""

from dataclasses import replace

import numpy as np

from infometer.estimators.counting import Tables

REPEATED = 5


def anonymous(codes: np.ndarray, counts: np.ndarray | None, bins: int) -> np.ndarray:
    """The codes with all rare labels made one. The missing code, `bins`, stays."""
    rare = np.bincount(codes, counts, bins + 1) < REPEATED
    rare[bins] = False
    return np.where(rare[codes], rare.argmax(), codes).astype(codes.dtype)


def anonymous_tables(tables: Tables, identifiers: np.ndarray) -> Tables:
    if not identifiers.any():
        return tables
    x = tables.x.copy()
    for index in np.flatnonzero(identifiers):
        cells = slice(*tables.offsets[index : index + 2])
        x[cells] = anonymous(x[cells], tables.counts[cells], tables.x_axes["bins"][index])
    return replace(tables, x=x)
