"""From tables and samples in memory to a joint distribution with named variables."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from infometer.errors import InputError
from infometer.measures.checks import check_weights, real_array
from infometer.measures.frames import offers
from infometer.measures.joint import Joint
from infometer.measures.variables import Variables, default_names, is_collection, measured_axes

_FOR_SAMPLES = "For observations, use Distribution.from_samples."


def from_table(table: Any, names: Any, labels: Any) -> tuple[Joint, Variables]:
    """Read an array, sparse matrix, pandas cross-table or Series, or {outcome: weight}."""
    if isinstance(table, (np.ndarray, list)):
        joint = _dense_joint(table)
    elif isinstance(table, Mapping) or (_is_indexed(table) and table.ndim == 1):
        if labels is not None:
            raise InputError("The keys of this table are already its labels. Leave labels out.")
        joint, labels = _keyed_joint(table)
        if names is None and _is_indexed(table):
            names = _index_names(table.index.names)
    elif offers(table, "schema"):  # Polars and Arrow have no row labels, so their frames hold samples.
        raise InputError(f"A frame is not a table of probabilities or counts. {_FOR_SAMPLES}")
    elif offers(table, "tocoo"):
        cells = table.tocoo()
        weights = real_array(cells.data, "The table") if cells.nnz else np.zeros(1)
        check_weights(weights, "The table's list of stored values")
        joint = Joint.from_rows(cells.shape, tuple(codes.astype(np.intp) for codes in cells.coords), weights)
    else:
        joint = _dense_joint(table)
        if _is_indexed(table):
            names = _index_names([table.index.name, table.columns.name]) if names is None else names
            labels = [table.index, table.columns] if labels is None else labels
    return joint, Variables.checked(joint.shape, names, labels)


def from_samples(data: Any, columns: Any, names: Any, weights: Any) -> tuple[Joint, Variables]:
    """Count the rows of a frame, a dict of columns or an array. `weights` is a column's name or an array."""
    found_names, found = _columns_of(data)
    found_names = Variables.checked((0,) * len(found), found_names if names is None else names, None).names
    axes = list(range(len(found)) if columns is None else measured_axes(columns, found_names))
    if isinstance(weights, str):
        (weight_axis,) = measured_axes(weights, found_names)
        weights = found[weight_axis]
        axes = [axis for axis in axes if axis != weight_axis or columns is not None]
    if not axes:
        raise InputError("The samples have no columns to count. Give at least one.")
    chosen = {f"Column {found_names[axis]!r}": found[axis] for axis in axes}
    chosen = _aligned(chosen if weights is None else chosen | {"weights": weights})
    weights = None if weights is None else real_array(chosen.pop("weights"), "weights")
    joint, labels = _counted(chosen, weights, "weights")
    return joint, Variables(tuple(found_names[axis] for axis in axes), labels)


def _is_indexed(value: Any) -> bool:
    """Whether it has row labels, as pandas objects do."""
    return offers(value, "iloc")


def _index_names(names: Sequence[Any]) -> list[str] | None:
    return None if None in names else [str(name) for name in names]


def _dense_joint(table: Any) -> Joint:
    weights = real_array(table, "The table", _FOR_SAMPLES)
    if weights.ndim == 0:
        raise InputError(f"The table must be an array with one axis for each variable, not {table!r}.")
    check_weights(weights, "The table")
    return Joint.from_table(weights)


def _keyed_joint(table: Any) -> tuple[Joint, tuple[Sequence[Any], ...]]:
    weights = real_array([weight for _, weight in table.items()], "The table", _FOR_SAMPLES)
    if weights.ndim != 1:
        raise InputError(f"A dict must give one probability or count for each outcome. {_FOR_SAMPLES}")
    check_weights(weights, "The table")
    outcomes = [key if isinstance(key, tuple) else (key,) for key, _ in table.items()]
    if len({len(outcome) for outcome in outcomes}) > 1 or not outcomes[0]:
        raise InputError("The outcomes differ in length or are empty. Give one label for each variable.")
    columns = {f"Variable {axis}": column for axis, column in enumerate(zip(*outcomes, strict=True))}
    return _counted(columns, weights, "The table")


def _columns_of(data: Any) -> tuple[Sequence[str], list[Any]]:
    if offers(data, "collect") and offers(data, "collect_schema") and not offers(data, "get_columns"):
        raise InputError("The samples are a lazy frame. Call collect() on it first.")
    if offers(data, "get_columns"):  # Polars
        return data.columns, data.get_columns()
    if offers(data, "column_names"):  # Arrow
        return data.column_names, data.columns
    if isinstance(data, Mapping) or (_is_indexed(data) and data.ndim == 2):
        return [str(name) for name, _ in data.items()], [column for _, column in data.items()]
    if offers(data, "to_list"):  # A Series
        return [str(getattr(data, "name", None) or "x0")], [data]
    # As objects, a list's numbers and NaNs are not turned into text beside its strings.
    array = data if isinstance(data, np.ndarray) else np.array(data, dtype=object)
    if array.dtype.names:
        return array.dtype.names, [array[name] for name in array.dtype.names]
    if array.ndim not in (1, 2):
        raise InputError("Samples must be a frame, a dict of columns, or an array with a row for each sample.")
    columns = [array] if array.ndim == 1 else list(array.T)
    return default_names(len(columns)), columns


def _aligned(columns: dict[str, Any]) -> dict[str, Any]:
    """Pandas Series are matched by their index, never by position."""
    indexed = [what for what, column in columns.items() if _is_indexed(column)]
    aligned = dict(columns)
    for what in indexed[1:]:
        index, own = columns[indexed[0]].index, columns[what].index
        if own.equals(index):
            continue
        if not (len(own) == len(index) and own.is_unique and index.is_unique and own.isin(index).all()):
            raise InputError(
                f"{what} has a different index from the first Series, so their rows "
                "cannot be matched. Align them, or pass arrays to match by position."
            )
        aligned[what] = columns[what].reindex(index)
    return aligned


def _counted(
    columns: dict[str, Any], weights: np.ndarray | None, weights_name: str
) -> tuple[Joint, tuple[Sequence[Any], ...]]:
    codes, labels = zip(*(_encoded(column, what) for what, column in columns.items()), strict=True)
    rows = len(codes[0])
    for what, column in zip(columns, codes, strict=True):
        if len(column) != rows:
            raise InputError(f"{what} has {len(column):,} rows but the first has {rows:,}. They must be equal.")
    if rows == 0:
        raise InputError("The samples have no rows. Give at least one.")
    weights = np.ones(rows) if weights is None else weights
    if weights.shape != (rows,):
        raise InputError(f"{weights_name} has shape {weights.shape} for {rows:,} rows. Give one for each row.")
    check_weights(weights, weights_name)
    return Joint.from_rows(tuple(map(len, labels)), codes, weights), labels


def _encoded(column: Any, what: str) -> tuple[np.ndarray, tuple[Any, ...]]:
    """Each row's position among the sorted labels. All missing values share the last label, `None`."""
    values = _values_of(column, what)
    if isinstance(values, np.ndarray):
        distinct, codes = np.unique(values, return_inverse=True)
        return codes, tuple(None if _is_missing(value) else value for value in _python_values(distinct))
    try:
        found = list(dict.fromkeys(values))
    except TypeError:
        raise InputError(f"{what} holds lists or the like. Give one value for each row.") from None
    present = [value for value in found if not _is_missing(value)]
    try:
        present = sorted(present)
    except TypeError:
        present.sort(key=lambda value: (type(value).__name__, repr(value)))
    positions = {value: position for position, value in enumerate(present)}
    codes = np.array([positions.get(value, len(present)) for value in values], np.intp)
    return codes, (*present, None) if len(present) < len(found) else tuple(present)


def _python_values(array: np.ndarray) -> list[Any]:
    """Like `tolist`, which would turn times in nanoseconds into integers."""
    if array.dtype.kind not in "mM" or np.datetime_data(array.dtype)[0] != "ns":
        return array.tolist()
    coarser = array.astype(f"{array.dtype.kind}8[us]")
    return coarser.tolist() if np.array_equal(coarser, array, equal_nan=True) else list(array)


def _values_of(column: Any, what: str) -> np.ndarray | list[Any]:
    """A plain array where that loses nothing, or else a list."""
    if not hasattr(column, "__array__"):
        if not is_collection(column) or isinstance(column, (Mapping, set, frozenset)):
            raise InputError(f"{what} is not a sequence of values. Give one value for each row.")
        return list(column)
    array = np.asarray(column)
    if array.ndim != 1:
        raise InputError(f"{what} has shape {array.shape}. Give one value for each row.")
    if offers(column, "filled"):  # A masked array
        return column.tolist()
    if array.dtype.kind == "f" and not isinstance(column, np.ndarray) and np.isnan(array).any():
        # Integers with gaps were turned into floats, which merges large ones.
        return column.to_pylist() if offers(column, "to_pylist") else list(column)
    return array if array.dtype.kind in "biufUSmM" else array.tolist()


def _is_missing(value: Any) -> bool:
    try:
        return value is None or bool(value != value)
    except TypeError:  # pandas.NA has no truth value.
        return True
