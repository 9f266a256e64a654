"""A SciPy sparse matrix as a table. At most one column at a time is ever made dense."""

import sys
from functools import cached_property
from typing import Any

import numpy as np

from infometer.errors import InputError
from infometer.limits import check_columns, check_memory
from infometer.sources.storage import Storage, as_slice
from infometer.sources.values import Column, Numbers


def is_sparse(data: object) -> bool:
    return "scipy.sparse" in sys.modules and sys.modules["scipy.sparse"].issparse(data)


class SparseStorage(Storage):
    def __init__(self, matrix: Any, names: list[str] | None = None) -> None:
        if matrix.ndim != 2 or matrix.dtype.kind not in "biuf":
            raise InputError(f"A sparse table needs rows and columns of real numbers, not {matrix!r}.")
        self.rows, columns = matrix.shape
        check_columns(columns)
        check_memory(8 * self.rows, f"One column of a sparse table of {self.rows:,} rows", "Pass fewer rows.")
        self.matrix = matrix if matrix.format in ("csr", "csc") else matrix.tocsc()
        self.names = names or [f"x{position}" for position in range(columns)]
        self.number_types = ["sparse"] * columns

    @cached_property
    def by_columns(self) -> Any:
        columns = self.matrix.tocsc()
        if not columns.has_canonical_format:
            columns = columns.copy() if columns is self.matrix else columns
            columns.sum_duplicates()
        return columns

    def block(self, positions: list[int]) -> Any:
        """Some columns, as a CSC matrix."""
        return self.by_columns[:, as_slice(positions)]

    def numbers(self, positions: list[int]) -> np.ndarray:
        dense = self.block(positions).toarray(order="F").T
        return dense.astype(np.uint8) if dense.dtype == bool else dense

    def column(self, position: int) -> Column:
        return Numbers(self.numbers([position])[0])

    def batches(self, positions: list[int], values: int) -> list[list[int]]:
        """Columns with about as many entries as each other go together, since the rest are padded to the longest."""
        sizes = np.diff(self.by_columns.indptr)[positions] + 64
        order = np.argsort(-sizes, kind="stable")
        batches, start = [], 0
        while start < len(order):
            stop = start + max(2, values // int(sizes[order[start]]))
            batches.append([positions[index] for index in order[start:stop]])
            start = stop
        return batches
