"""A table as a matrix of numbers to cluster, with a note for everything that was changed or left out."""

import re
from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from infometer.bregman.profile import profile_of
from infometer.bregman.rows import as_matrix
from infometer.errors import InputError
from infometer.render.view import counted, listed
from infometer.sources import cleaning
from infometer.sources.sparse import SparseStorage
from infometer.sources.storage import ArrayStorage
from infometer.sources.sums.rule import Indicator
from infometer.sources.table import Table
from infometer.sources.values import Levels

_MOST_LEVELS = 30
_NUMBERS_PER_LABEL = 4
_FEWEST_FOR_PATTERN = 20
_MOSTLY_ZERO = 0.25
_KEY_NAME = re.compile(r"(?i:(.*[\W_])?(id|key|index))|.*[a-z]I[dD]")


@dataclass(frozen=True)
class Features:
    values: Any
    """The columns of numbers, then an indicator for each level of the categories."""
    names: list[str]
    indicators: list[Indicator]
    usable: np.ndarray
    """Which of the table's rows in use are in `values`."""
    described: list[str]
    """The table's columns by which clusters may be described."""
    gap_notes: list[str]
    """What was done about missing values."""

    @property
    def numbers(self) -> int:
        """How many of the columns are not indicators."""
        return len(self.names) - len(self.indicators)


def _plain_numbers(table: Table, names: list[str]) -> tuple[list[str], list[Any]]:
    """The columns that can be fetched together, and their blocks."""
    storage, groups, blocks = table.storages[0], defaultdict(list), []
    wanted = set(names) - set(table.reading.text_columns)
    for position, name in enumerate(storage.names):
        if name in wanted and storage.number_types[position] is not None:
            groups[storage.number_types[position]].append(position)
    codes = cleaning.numeric_codes(table.reading.na_values)
    for positions in groups.values():
        if isinstance(storage, SparseStorage):
            if 0 in codes:
                raise InputError("Zeros of a sparse matrix cannot be clustered as missing. Take 0 out of `na_values`.")
            whole = len(positions) == len(storage.names)
            block = as_matrix(storage.matrix if whole else storage.block(positions))
            block = type(block)((cleaning.without_codes(block.data, codes), block.indices, block.indptr), block.shape)
        else:
            block = cleaning.without_codes(storage.numbers(positions), codes).T
        blocks.append(block if table.kept is None else block[table.kept])
    return [storage.names[position] for positions in groups.values() for position in positions], blocks


def _joined(blocks: list[Any]) -> Any:
    if len(blocks) == 1:
        return as_matrix(blocks[0])
    return as_matrix(sparse.hstack(blocks, "csr") if any(map(sparse.issparse, blocks)) else np.hstack(blocks))


def _numbers_rows(name: str, values: np.ndarray) -> bool:
    """Whole numbers that never repeat, and either leave no gaps or have a key's name."""
    if len(values) < _FEWEST_FOR_PATTERN or values[0] != np.rint(values[0]) or (values != np.rint(values)).any():
        return False
    like_a_key = np.ptp(values) == len(values) - 1 or _KEY_NAME.fullmatch(name)
    return bool(like_a_key) and len(np.unique(values)) == len(values)


def _indicators(name: str, column: Levels) -> tuple[list[Indicator], np.ndarray]:
    """One for each common level and one for any others, and which of them each row has."""
    order = np.append(0, column.order().astype(np.int64) + 1)
    codes = column.codes.astype(np.int64) + 1
    counts = np.bincount(codes, minlength=len(order))[order]
    common = order[np.sort(np.argsort(-counts, kind="stable")[: min(_MOST_LEVELS, np.count_nonzero(counts))])]
    labels = tuple(column.labels[int(code) - 1] if code else None for code in common)
    place = np.full(len(order), len(common), np.int32)
    place[common] = np.arange(len(common))
    others = [Indicator(name, labels, outside=True)] * bool(np.count_nonzero(counts) > len(common))
    return [*(Indicator(name, (label,)) for label in labels), *others], place[codes]


def _feature_name(indicator: Indicator) -> str:
    (label,) = ["(other)"] if indicator.outside else indicator.labels
    return f"{indicator.column}={'(missing)' if label is None else label}"


def _indicator_matrix(coded: list[tuple[list[Indicator], np.ndarray]]) -> Any:
    starts = np.cumsum([0, *(len(indicators) for indicators, _ in coded)], dtype=np.int32)
    places = np.column_stack([places for _, places in coded]) + starts[:-1]
    pointers = np.arange(0, places.size + 1, len(coded))
    return sparse.csr_array((np.ones(places.size), places.ravel(), pointers), (len(places), int(starts[-1])))


def _in_best_layout(blocks: list[Any]) -> Any:
    """Side by side: sparse if the first block is, or if they are wide and mostly 0."""
    width = sum(block.shape[1] for block in blocks)
    if not sparse.issparse(blocks[0]):
        filled = (block.nnz if sparse.issparse(block) else np.count_nonzero(block) for block in blocks)
        if width <= 100 or sum(filled) >= _MOSTLY_ZERO * width * blocks[0].shape[0]:
            return _joined([block.toarray() if sparse.issparse(block) else block for block in blocks])
    return _joined([sparse.csr_array(block) for block in blocks if block.shape[1]])


def _gaps(values: Any) -> tuple[np.ndarray, np.ndarray, Any]:
    """The row and the column of each missing value, and an index of them into the stored cells."""
    if not sparse.issparse(values):
        rows, columns = np.nonzero(np.isnan(values))
        return rows, columns, (rows, columns)
    at = np.flatnonzero(np.isnan(values.data))
    return np.searchsorted(values.indptr, at, "right") - 1, values.indices[at], at


@np.errstate(invalid="ignore", over="ignore")  # Infinities are refused later, by name.
def _filled(values: Any) -> Any:
    """Each column's mean in place of its missing values, rounded in a column of whole numbers."""
    values = values.copy()
    cells, (_, columns, at) = values.data if sparse.issparse(values) else values, _gaps(values)
    cells[at] = 0
    present = values.shape[0] - np.bincount(columns, minlength=values.shape[1])
    means = values.sum(axis=0, dtype=np.float64) / np.maximum(present, 1)
    whole = abs(values - (values.rint() if sparse.issparse(values) else np.rint(values))).sum(axis=0) == 0
    cells[at] = np.where(whole, np.rint(means), means)[columns]
    return values


def features_of(table: Table, names: list[str], chosen: bool, mix: bool, notes: list[str]) -> Features:
    """`chosen` says that the user named the columns; `mix` that categories may join numbers unasked."""
    (numeric, blocks), categories, aside = _plain_numbers(table, names), {}, defaultdict(list)
    fetched = set(numeric)
    for name in (name for name in names if name not in fetched):
        column = table.column(name)
        if isinstance(column, Levels):
            sizes = np.bincount(column.codes.astype(np.int64) + 1)
            distinct, present = np.count_nonzero(sizes), sizes[1:].sum()
            if column.problem or distinct == 1:
                aside["nothing to compare"].append(name)
            elif distinct > max(present / 2, _FEWEST_FOR_PATTERN) or distinct == table.length > 7:
                aside["identifiers"].append(name)
            else:
                categories[name] = column
        elif column.time_type is not None and not chosen:
            aside["dates and times; name them in `columns` to use them"].append(name)
        else:
            numeric.append(name)
            blocks.append(column.values[:, None])
    values = _joined(blocks) if blocks else np.empty((table.length, 0))
    if numeric != (in_order := sorted(numeric, key={name: at for at, name in enumerate(names)}.__getitem__)):
        places = {name: at for at, name in enumerate(numeric)}
        values, numeric = as_matrix(values[:, [places[name] for name in in_order]]), in_order
    rows, columns, _ = _gaps(values)
    keep = np.bincount(columns, minlength=len(numeric)) < table.length
    aside["nothing to compare"] += [numeric[at] for at in np.flatnonzero(~keep)]
    if not (chosen or sparse.issparse(values) or isinstance(table.storages[0], ArrayStorage)):
        for at in (at for at, name in enumerate(numeric) if _numbers_rows(name, values[:, at])):
            keep[at] = False
            aside["identifiers"].append(numeric[at])
    if not keep.all():
        values, numeric = as_matrix(values[:, keep]), [name for name, kept in zip(numeric, keep, strict=True) if kept]
        rows, columns, _ = _gaps(values)
    described = [*numeric, *categories]
    if numeric and not chosen and (not mix or len(numeric) >= _NUMBERS_PER_LABEL * len(categories)):
        passive = [name for name in categories if name not in table.reading.text_columns]
        aside["text among numbers; name it in `categorical` to use it"] = passive
        categories = {name: column for name, column in categories.items() if name not in passive}
    notes += [f"Not used to form clusters ({why}): {listed(each)}." for why, each in aside.items() if each]
    if not numeric and not categories:
        raise InputError(f"No column is left to cluster on. {notes[-1]}")

    gaps = np.bincount(rows, minlength=table.length) + sum(column.codes < 0 for column in categories.values())
    usable = gaps == 0 if table.drop_missing else gaps < len(numeric) + len(categories)
    if not usable.any():
        raise InputError('Every row has a missing value. Use missing="keep", or leave out the emptiest columns.')
    gap_notes = []
    if len(rows) and not table.drop_missing:
        if len(filled := columns[usable[rows]]):
            where = listed([numeric[at] for at in np.unique(filled)])
            gap_notes.append(f"Filled {counted(len(filled), 'missing value')} with the column's mean, in {where}.")
        values = _filled(values)
    blocks, coded = [values], [_indicators(name, column) for name, column in categories.items()]
    if coded:
        notes.append(f"Each level became a column of 0 and 1: {listed(list(categories))}.")
        blocks.append(_indicator_matrix(coded))
    if not usable.all():
        gap_notes.append(f"{counted(int((~usable).sum()), 'row')} with missing values got no cluster.")
        blocks = [block[usable] for block in blocks]
    indicators = [indicator for each, _ in coded for indicator in each]
    names = [*numeric, *map(_feature_name, indicators)]
    return Features(_in_best_layout(blocks), names, indicators, usable, described, gap_notes)


def varying(features: Features) -> np.ndarray:
    profile = profile_of(features.values, np.ones(features.values.shape[0]))
    return (profile.low < profile.high) | ~np.isfinite(profile.mean)
