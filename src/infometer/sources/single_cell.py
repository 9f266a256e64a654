"""Tables whose measurements and labels are kept apart: AnnData, and count files with a file of labels."""

import os
import warnings
from collections import Counter
from typing import Any

import numpy as np
import polars as pl

from infometer.errors import InputError, unknown_name
from infometer.limits import check_columns, check_memory
from infometer.measures.frames import offers
from infometer.sources.files.options import option
from infometer.sources.sparse import SparseStorage, is_sparse
from infometer.sources.storage import ArrayStorage, PandasStorage, PolarsStorage, Storage

ROW_NAME = "row_name"


def is_anndata(data: object) -> bool:
    return offers(data, "obs") and offers(data, "var_names")


def _unpacked_bytes(path: str | os.PathLike[str]) -> int:
    """HDF5 stores nothing for chunks that were never written, so a small file can declare any size."""
    import h5py

    sizes: list[int] = []
    with h5py.File(path, "r") as file:
        file.visititems(lambda _, item: sizes.append(item.nbytes if getattr(item, "shape", None) else 0))
    return sum(sizes)


def read_h5ad(path: str | os.PathLike[str]) -> Any:
    try:
        import anndata
    except ImportError:
        raise InputError("Reading .h5ad files needs the anndata package: pip install anndata") from None
    if not os.path.isfile(path):
        raise InputError(f"{os.fspath(path)}: There is no such file.")
    try:
        check_memory(_unpacked_bytes(path), os.fspath(path), "Save fewer cells, genes or layers.")
        with warnings.catch_warnings(action="ignore"):  # About older layouts, which it reads all the same.
            return anndata.read_h5ad(path)
    except (MemoryError, InputError):
        raise
    except Exception as error:  # HDF5 and anndata raise many kinds for a damaged file.
        raise InputError(f"{os.fspath(path)}: It cannot be read as AnnData ({error}).") from None


def _unique(names: list[str], notes: list[str]) -> list[str]:
    """Gene symbols repeat. As in scanpy, the second is name-1, and so on."""
    taken, seen, renamed = set(names), Counter[str](), []
    for name in names:
        own = name
        while seen[name] and own in taken:
            own = f"{name}-{seen[name]}"
            seen[name] += own in taken
        seen[name] += 1
        taken.add(own)
        renamed.append(own)
    if changed := [new for new, old in zip(renamed, names, strict=True) if new != old]:
        notes.append(f"{len(changed):,} repeated names were numbered, such as {changed[0]!r}.")
    return renamed


def _matrix_storage(matrix: Any, names: list[str]) -> Storage:
    return SparseStorage(matrix, names) if is_sparse(matrix) else ArrayStorage(np.asarray(matrix), names)


def from_anndata(data: Any, layer: str | None, notes: list[str]) -> list[Storage]:
    """The measurements, then `.obs` and the cells' names."""
    data = data.to_memory() if data.isbacked else data
    holders = {"X": data, **dict.fromkeys(filter(None, data.layers), data)}
    if data.raw is not None:
        holders.setdefault("raw", data.raw)
    if (layer := layer or "X") not in holders:
        raise unknown_name("layer", layer, holders)
    matrix = data.layers[layer] if layer in data.layers else holders[layer].X
    if matrix is None:
        raise InputError(f"This AnnData has no X. Choose a layer with {option('layer')}.")
    genes = _unique(list(map(str, holders[layer].var_names)), notes)
    names = PolarsStorage(pl.DataFrame({ROW_NAME: list(map(str, data.obs_names))}))
    return [_matrix_storage(matrix, genes), PandasStorage(data.obs), names]


def _can_name(column: pl.Series) -> bool:
    return not (
        column.dtype.is_float() or column.dtype.is_nested() or column.dtype in (pl.Binary, pl.Duration, pl.Object)
    )


def transposed(frame: pl.DataFrame, notes: list[str]) -> list[Storage]:
    """A table with a row for each gene, named in its first column, as one with a column for each."""
    check_columns(frame.height)
    cells = [name for name, dtype in list(frame.schema.items())[1:] if dtype.is_numeric()]
    if not _can_name(frame.to_series()) or not cells:
        raise InputError("To be transposed, a table needs names in its first column and numbers in the others.")
    numeric = set(cells)
    if others := [name for name in frame.columns[1:] if name not in numeric]:
        notes.append(f"Columns that are not numbers were left out before transposing: {_examples(others)}.")
    genes = _unique(frame.to_series().cast(pl.String).fill_null("unnamed").to_list(), notes)
    values = frame[cells].cast(dict.fromkeys((pl.Int128, pl.UInt128), pl.Float64)).to_numpy(order="c")
    return [ArrayStorage(values.T, genes), PolarsStorage(pl.DataFrame({ROW_NAME: cells}))]


def _examples(names: list[str]) -> str:
    return ", ".join(map(repr, names[:3])) + (f" and {len(names) - 3:,} more" if len(names) > 3 else "")


def _name_columns(frame: pl.DataFrame) -> list[pl.Series]:
    """The columns that could name rows: the first, and the first few of text."""
    text = [column for column in frame[:, 1:20] if column.dtype == pl.String]
    return [column.cast(pl.String) for column in (frame.to_series(), *text) if _can_name(column)]


def with_labels(
    frame: pl.DataFrame, labels: pl.DataFrame, transpose: bool | None, notes: list[str]
) -> tuple[list[Storage], list[str]]:
    """Join `labels` by name to the rows of `frame`, or to its columns. Also returns the columns of names."""
    header = pl.Series(ROW_NAME, frame.columns[1:], pl.String)
    candidates = [header] * (transpose is not False) + _name_columns(frame) * (transpose is not True)
    pairs = [(own, theirs) for own in candidates for theirs in _name_columns(labels)]
    if not pairs:
        raise InputError("The labels are joined by name, but the table or the labels have no column of names.")
    # A category that both happen to share also matches, but matches few distinct names.
    own, theirs = max(pairs, key=lambda pair: len(set(pair[0]) & set(pair[1])))
    storages = transposed(frame, notes) if own is header else [PolarsStorage(frame)]
    names = [str(name) for name in (storages[1].series[0] if own is header else own)]  # type: ignore[attr-defined]
    places = {name: place for place, name in enumerate(theirs)}
    if unmatched := [name for name in names if name not in places]:
        raise InputError(
            f"{len(unmatched):,} of the table's {len(names):,} names are not in the labels: {_examples(unmatched)}. "
            f"The labels have {_examples(theirs.to_list())}. Make the names match."
        )
    if len(places) < len(theirs):
        raise InputError(f"The labels have more than one row for {theirs.filter(theirs.is_duplicated())[0]!r}.")
    if spare := len(places) - len(set(names)):
        notes.append(f"{spare:,} of the labels' rows match nothing in the table.")
    joined = labels[[places[name] for name in names]]
    joined.drop_in_place(theirs.name)
    return [*storages, *[PolarsStorage(joined)] * bool(joined.width)], [] if own is header else [own.name]
