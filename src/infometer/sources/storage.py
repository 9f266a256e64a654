"""Tables as the libraries store them, behind one small interface."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, TypeVar

import numpy as np
import polars as pl

from infometer.errors import InputError
from infometer.sources.values import Column, Numbers, column_of, from_array, from_pandas, from_series

Item = TypeVar("Item")

_BATCH_BYTES = 1 << 25
_LONG = 1 << 18


class Storage(ABC):
    """Columns of one length."""

    names: list[str]
    rows: int
    number_types: list[Any]
    """For each column of plain numbers, a key that it shares with those stored alike; else None."""

    @abstractmethod
    def numbers(self, positions: list[int]) -> np.ndarray:
        """Columns of one number type, one to a row of the result, which may be a view."""

    @abstractmethod
    def column(self, position: int) -> Column: ...

    def batches(self, positions: list[int], values: int) -> list[list[int]]:
        """Columns of one number type, in groups of about this many values."""
        return in_groups(positions, max(values // self.rows, self._best_read_together(len(positions))))

    def _best_read_together(self, columns: int) -> int:
        return 1


def in_groups(items: list[Item], size: int) -> list[list[Item]]:
    return [items[start : start + size] for start in range(0, len(items), size)]


def as_slice(positions: list[int]) -> slice | list[int]:
    first, last = positions[0], positions[-1]
    return slice(first, last + 1) if positions == list(range(first, last + 1)) else positions


def _plain_numbers(dtype: Any) -> Any:
    return dtype if isinstance(dtype, np.dtype) and dtype.kind in "iuf" and dtype.isnative else None


class ArrayStorage(Storage):
    def __init__(self, array: np.ndarray, names: list[str] | None = None) -> None:
        self.array, self.rows = array if np.ma.is_masked(array) else np.asarray(array), len(array)
        self.names = names or [f"x{position}" for position in range(array.shape[1])]
        self.number_types = [None if np.ma.is_masked(array) else _plain_numbers(array.dtype)] * array.shape[1]

    def numbers(self, positions: list[int]) -> np.ndarray:
        return self.array[:, as_slice(positions)].T

    def column(self, position: int) -> Column:
        return from_array(self.array[:, position])

    def _best_read_together(self, columns: int) -> int:
        """Stored by rows, one column costs as much to fetch as a few cache lines of them."""
        if self.array.flags.f_contiguous or self.rows < _LONG:
            return 1
        # Integers are mostly narrowed to bytes, and floats need a sorted copy as well.
        working_bytes = self.rows * (1 if self.array.dtype.kind in "iu" else 2 * self.array.itemsize + 2)
        most = max(_BATCH_BYTES, self.array.nbytes // 6) // working_bytes
        return max(1, min(most, 32 if self.array.dtype.kind in "iu" else 64 // self.array.itemsize, (columns + 1) // 2))


def _is_view(series: pl.Series) -> bool:
    return series.n_chunks() == 1 and not series.has_nulls()


class PolarsStorage(Storage):
    """Categorical columns that need no copy are unwrapped at once: on threads, that stalls the counting."""

    def __init__(self, frame: pl.DataFrame) -> None:
        self.series, self.names, self.rows = frame.get_columns(), frame.columns, frame.height
        plain = {
            pl.Float64,
            pl.Float32,
            pl.Int64,
            pl.Int32,
            pl.Int16,
            pl.Int8,
            pl.UInt32,
            pl.UInt16,
            pl.UInt8,
        }
        types = [type(dtype) for dtype in frame.dtypes]
        self.coded = {
            position: from_series(series)
            for position, (kind, series) in enumerate(zip(types, self.series, strict=True))
            if kind in (pl.Enum, pl.Categorical) and _is_view(series)
        }
        self.number_types = [
            kind if kind in plain and (kind.is_float() or not series.has_nulls()) else None
            for kind, series in zip(types, self.series, strict=True)
        ]

    def numbers(self, positions: list[int]) -> np.ndarray:
        columns = [self.series[position].to_numpy() for position in positions]
        return np.array(columns) if len(columns) > 1 else columns[0][np.newaxis]

    def column(self, position: int) -> Column:
        return self.coded.get(position) or from_series(self.series[position])


class PandasStorage(Storage):
    def __init__(self, frame: Any) -> None:
        self.frame, self.names, self.rows = frame, list(map(str, frame.columns)), len(frame)
        self.number_types = list(map(_plain_numbers, frame.dtypes))
        self.coded = {
            position: from_pandas(frame.iloc[:, position])
            for position, dtype in enumerate(frame.dtypes)
            if self.number_types[position] is None and dtype.name == "category"
        }

    def numbers(self, positions: list[int]) -> np.ndarray:
        return self.frame.iloc[:, as_slice(positions)].to_numpy().T

    def column(self, position: int) -> Column:
        return self.coded.get(position) or from_pandas(self.frame.iloc[:, position])


class ColumnStorage(Storage):
    """Columns given one by one."""

    def __init__(self, columns: Mapping[Any, Any]) -> None:
        self.names = list(map(str, columns))
        self.columns = [column_of(values, str(name)) for name, values in columns.items()]
        lengths = [len(each.values if isinstance(each, Numbers) else each.codes) for each in self.columns]
        self.rows = lengths[0] if lengths else 0
        for name, length in zip(self.names, lengths, strict=True):
            if length != self.rows:
                raise InputError(
                    f"{name} has {length:,} rows but {self.names[0]} has {self.rows:,}. Give one value for each row."
                )
        self.number_types = [None] * len(self.names)

    def numbers(self, positions: list[int]) -> np.ndarray:
        return np.array([self.columns[position].values for position in positions])  # type: ignore[union-attr]

    def column(self, position: int) -> Column:
        return self.columns[position]
