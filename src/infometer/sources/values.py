"""One column of any library, as plain numbers or as coded levels."""

from __future__ import annotations

import sys
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from infometer.errors import InputError
from infometer.estimators.encoding import beyond_floats, distinct_floats
from infometer.measures.frames import is_pandas, offers
from infometer.parallel import polars_threads


@dataclass(frozen=True)
class Numbers:
    """Integers, or floats in which NaN is missing."""

    values: np.ndarray
    time_type: np.dtype | None = None
    integers: np.ndarray | None = None
    """The huge integers, if any, for which float `values` stand in. In the gaps, one of them repeats."""

    @property
    def exact(self) -> np.ndarray:
        """What can be matched with another table, since each has its own stand-ins."""
        return self.values if self.integers is None else self.integers


@dataclass(frozen=True)
class Levels:
    """Codes into `labels`, in which -1 is missing."""

    codes: np.ndarray
    labels: pl.Series
    is_text: bool = False
    """Whether it is plain text, which may be numbers that some reader failed to parse."""
    problem: str = ""

    def text(self) -> pl.Series:
        """Each row's label."""
        return pl.concat([self.labels, pl.Series([None], dtype=pl.String)]).gather(self.codes)

    def order(self) -> np.ndarray:
        """The codes, sorted by their labels."""
        if len(self.labels) > FEW_LEVELS:
            return self.labels.arg_sort().to_numpy()
        labels = self.labels.to_list()  # A Polars query would cost more than the sorting.
        return np.array(sorted(range(len(labels)), key=labels.__getitem__), np.int64)


FEW_LEVELS = 256
Column = Numbers | Levels
_BOOLEANS = pl.Series(["false", "true"])
_TIME_UNITS: dict[Any, str] = {pl.Date: "M8[D]", pl.Time: "m8[ns]"}


def _unusable(rows: int, what: object) -> Levels:
    return Levels(np.full(rows, -1, np.int8), _BOOLEANS, problem=f"holds {what} values, which cannot be counted")


def with_gaps(values: np.ndarray, missing: np.ndarray) -> Numbers:
    floats, present = np.full(len(values), np.nan), values[~missing]
    floats[~missing] = distinct_floats(present)
    return Numbers(floats, integers=np.where(missing, present[0], values) if beyond_floats(present) else None)


def from_series(series: pl.Series) -> Column:
    polars_threads.needed()
    series, dtype = series.alias(""), series.dtype  # Polars takes a name such as ^a$ for a pattern.
    if isinstance(dtype, pl.Enum | pl.Categorical):
        return _from_categories(series, dtype)
    if dtype.is_temporal():
        unit = _TIME_UNITS.get(dtype.base_type())
        unit = unit or f"{'m' if dtype == pl.Duration else 'M'}8[{dtype.time_unit}]"  # type: ignore[attr-defined]
        if unit.endswith("[ns]") and dtype != pl.Time:  # Microseconds are exact as floats.
            return Numbers((series.to_physical() // 1000).to_numpy(), np.dtype(unit.replace("ns", "us")))
        return Numbers(series.to_physical().to_numpy(), np.dtype(unit))
    if dtype in (pl.Int64, pl.UInt64) and series.has_nulls():
        return with_gaps(series.fill_null(0).to_numpy(), series.is_null().to_numpy())
    if dtype.is_numeric():
        wide = dtype.is_decimal() or dtype in (pl.Int128, pl.UInt128)
        return Numbers((series.cast(pl.Float64) if wide else series).to_numpy())
    if dtype in (pl.Boolean, pl.Null):
        return Levels(series.cast(pl.Int8).fill_null(-1).to_numpy(), _BOOLEANS)
    if dtype == pl.Object:
        return _from_objects(np.array(series.to_list(), object))
    if dtype.is_nested():
        return _unusable(len(series), dtype.base_type().__name__.lower())
    text, own_labels = (
        series.bin.encode("hex") if dtype == pl.Binary else series,
        pl.Categorical(pl.Categories.random()),
    )
    return _from_categories(text.cast(own_labels), own_labels, is_text=True)


def _from_categories(series: pl.Series, dtype: pl.Enum | pl.Categorical, *, is_text: bool = False) -> Levels:
    codes = series.to_physical()
    if codes.has_nulls():
        codes = codes.cast(pl.Int32).fill_null(-1)
    labels = dtype.categories if isinstance(dtype, pl.Enum) else dtype.categories.to_series()
    levels = Levels(codes.to_numpy(), labels, is_text)
    if is_text or len(labels) <= FEW_LEVELS:
        return levels
    # Categorical columns share one list of labels, of which this one may use few.
    used = np.flatnonzero(np.bincount(levels.codes.astype(np.int64) + 1)[1:])
    compact = np.full(len(levels.labels) + 1, -1, np.int32)
    compact[used] = np.arange(len(used))
    return Levels(compact[levels.codes], levels.labels.gather(used))


def _is_missing(cell: object) -> bool:
    return cell is None or type(cell).__name__ in ("NAType", "NaTType") or (cell != cell) is True


def _from_objects(cells: np.ndarray) -> Column:
    """Python objects: one type if they share one, and otherwise their spellings."""
    plain = [cell.item() if isinstance(cell, np.generic) else cell for cell in cells.tolist()]
    plain = [None if _is_missing(cell) else cell for cell in plain]
    types = set(map(type, plain)) - {type(None)}
    if nested := types & {list, dict, set, tuple, np.ndarray}:
        return _unusable(len(plain), min(kind.__name__ for kind in nested))
    if len(types) <= 1 or types == {int, float}:
        series = pl.Series(plain, strict=False)
        if series.dtype != pl.Object and series.null_count() == plain.count(None):
            return from_series(series)
    return from_series(pl.Series([None if cell is None else str(cell) for cell in plain], dtype=pl.String))


def from_array(values: np.ndarray) -> Column:
    kind = values.dtype.kind
    if isinstance(values, np.ma.MaskedArray):
        return _from_objects(np.array(values.tolist(), object))
    if kind in "iuf":
        return Numbers(values.astype(values.dtype.newbyteorder("="), copy=False))
    if kind in "Mm":
        times, missing = values.astype(f"{kind}8[us]"), np.isnat(values)
        ticks = times.view(np.int64)
        return Numbers(np.where(missing, np.nan, ticks) if missing.any() else ticks, times.dtype)
    if kind == "b":
        return Levels(values.astype(np.int8), _BOOLEANS)
    if kind == "U":
        return from_series(pl.Series(values))
    if kind == "S":
        return from_array(np.strings.decode(values, errors="backslashreplace"))
    return _from_objects(values) if kind in "OT" else _unusable(len(values), values.dtype.name)


def from_pandas(series: Any) -> Column:
    pandas, dtype = sys.modules["pandas"], series.dtype
    if isinstance(dtype, pandas.CategoricalDtype):
        return Levels(series.array.codes, pl.Series(list(map(str, dtype.categories.tolist())), dtype=pl.String))
    if isinstance(dtype, pandas.DatetimeTZDtype):
        return from_array(series.dt.tz_convert(None).to_numpy())
    if isinstance(dtype, pandas.PeriodDtype):
        return from_array(series.dt.start_time.to_numpy())
    if isinstance(series.array, pandas.arrays.ArrowExtensionArray):
        return from_series(pl.Series(series.array.__arrow_array__()))
    if pandas.api.types.infer_dtype(series) == "string":
        codes, labels = pandas.factorize(series)
        return Levels(codes, pl.Series(labels.tolist(), dtype=pl.String), is_text=True)
    if isinstance(dtype, np.dtype | pandas.SparseDtype):
        return from_array(series.to_numpy())
    if dtype.kind in "iu":
        return with_gaps(series.fillna(0).to_numpy(dtype.numpy_dtype), series.isna().to_numpy())
    if dtype.kind == "f":
        return Numbers(series.to_numpy(np.float64, na_value=np.nan))
    return _from_objects(series.to_numpy(object))


def as_series(name: str, series: Any) -> pl.Series:
    """A pandas column in Polars, with no need of PyArrow."""
    column = from_pandas(series)
    if isinstance(column, Numbers):
        return pl.Series(name, column.exact).set(pl.Series(np.isnan(column.values)), None)
    return column.text().alias(name)


def aligned(values: Any, rows: Any) -> Any:
    """A pandas column or frame whose index has these rows in another order goes by that index."""
    if rows is None or not (is_pandas(values, "Series") or is_pandas(values, "DataFrame")):
        return values
    rows = sys.modules["pandas"].Index(rows)
    same_rows = len(values) == len(rows) and values.index.is_unique and rows.isin(values.index).all()
    return values.reindex(rows) if same_rows and not values.index.equals(rows) else values


def column_of(values: Any, role: str) -> Column:
    """One column from anything that holds a value for each row."""
    if isinstance(values, Numbers | Levels):
        return values
    if isinstance(values, pl.Series):
        return from_series(values)
    if is_pandas(values, "Series") or is_pandas(values, "Index") or is_pandas(values, "Categorical"):
        return from_pandas(sys.modules["pandas"].Series(values))
    if offers(values, "null_count") and offers(values, "type"):
        return from_series(pl.Series(values))
    if isinstance(values, list | tuple):  # As objects, or NumPy would spell numbers beside text.
        values = np.array(values, object)
    array = np.asanyarray(values)
    if array.ndim == 2 and array.shape[1] == 1:
        array = np.asanyarray(array).reshape(-1) if np.ma.is_masked(array) else np.asarray(array).reshape(-1)
    if array.ndim != 1:
        raise InputError(f"{role} must hold one value for each row, but its shape is {array.shape}.")
    return from_array(array)
