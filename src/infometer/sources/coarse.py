"""A table in memory as coarse codes, a byte for each value that it stores."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np

from infometer.estimators.counting import look_up, tally_codes
from infometer.estimators.encoding import Encoded, Narrow
from infometer.estimators.panels.coarse import MOST_GROUPS, cut_shares, merge_bins, merge_levels
from infometer.estimators.panels.coded import Coded, DenseCoded, SparseCoded, count_log_count
from infometer.estimators.sparse import Scattered
from infometer.parallel import Crew
from infometer.sources.source import Columns
from infometer.sources.sparse import SparseStorage
from infometer.sources.storage import as_slice
from infometer.sources.table import Table

_BATCH_VALUES = 1 << 20


@dataclass(frozen=True)
class Coarseness:
    groups: int
    """For numbers."""
    exact_up_to: int
    """Numbers keep their own values if no column of them has more than this."""
    levels: int
    """For categories."""

    def merged(self, columns: Columns, sizes: np.ndarray, exact_up_to: int) -> np.ndarray:
        """The group of each of these columns' codes, which occur `sizes` times."""
        bins = columns.axes["bins"].copy()
        if columns.kind == "categorical":
            return merge_levels(sizes, bins, min(self.levels, MOST_GROUPS), columns.identifiers)
        groups = np.zeros(sizes.shape, np.uint8)
        merge_bins(sizes, bins, max(exact_up_to, self.groups), cut_shares(self.groups), groups)
        return groups


@dataclass(frozen=True)
class CoarseTable:
    names: list[str]
    coded: Coded
    described: list[Columns]
    exact: np.ndarray
    """Whether each column lost nothing."""
    ordered: np.ndarray
    profiles: np.ndarray
    entropies: np.ndarray
    """On the fine grid."""


@dataclass(frozen=True)
class Piece:
    columns: Columns
    sizes: np.ndarray
    """Of the fine codes."""
    groups: np.ndarray


@dataclass(frozen=True)
class _Piece(Piece):
    codes: np.ndarray
    scattered: tuple[np.ndarray, np.ndarray] | None
    """The rows that are listed, and how many for each column."""


class _Grid:
    """The codes of a dense table, which threads fill in."""

    def __init__(self, names: list[str], rows: int) -> None:
        self.places, self.codes = {name: at for at, name in enumerate(names)}, np.empty((len(names), rows), np.uint8)

    def room_for(self, names: list[str]) -> np.ndarray | None:
        """These columns' own place, if that is in one piece."""
        places = as_slice([self.places[name] for name in names])
        return self.codes[places] if isinstance(places, slice) else None

    def keep(self, names: list[str], codes: np.ndarray) -> np.ndarray:
        if codes.base is not self.codes:
            for name, own in zip(names, codes, strict=True):
                self.codes[self.places[name]] = own
        return codes[:0].copy()


def _summed(sizes: np.ndarray, codes: np.ndarray, span: int) -> np.ndarray:
    places = codes + np.arange(0, len(codes) * span, span)[:, np.newaxis]
    return np.bincount(places.ravel(), sizes.ravel(), len(codes) * span).astype(np.int64).reshape(-1, span)


def _pieces(
    table: Table, batch: list[str], coarseness: Coarseness, exact_up_to: int, grid: _Grid | None
) -> list[_Piece]:
    pieces = []
    for prepared, describe in table.prepare(batch):
        if isinstance(prepared, Narrow):
            values = np.asarray(prepared.values)
            tallies = tally_codes(values, prepared.lowest, prepared.span, None)
            encoded = prepared.encode_range(tallies)
        else:
            encoded = prepared if isinstance(prepared, Encoded) else prepared.encoded
        columns, span, listing = describe(encoded), int(encoded.axes["bins"].max()) + 1, None
        if isinstance(prepared, Narrow):
            sizes = _summed(tallies, encoded.codes, span)
        else:
            sizes = tally_codes(encoded.codes, 0, span, None)
        if isinstance(prepared, Scattered):
            listing, every = (prepared.rows, np.diff(prepared.starts)), np.arange(len(sizes))
            sizes[every, encoded.axes["bins"]] -= encoded.codes.shape[1] - 1 - listing[1]  # The padding.
            sizes[every, encoded.codes[:, 0]] += table.rows - listing[1] - 1
        groups = coarseness.merged(columns, sizes, exact_up_to)
        codes = look_up(encoded.codes, groups)
        if isinstance(prepared, Narrow):
            codes = look_up(values, codes, prepared.lowest, grid.room_for(columns.names) if grid else None)
        pieces.append(_Piece(columns, sizes, groups, grid.keep(columns.names, codes) if grid else codes, listing))
    return pieces


def coarse_table(table: Table, names: list[str], coarseness: Coarseness) -> CoarseTable:
    """The columns come in the order of their names, so that ties never depend on the table's order."""
    names = sorted(names, key=_name_order)
    grid = None if isinstance(table.storages[0], SparseStorage) else _Grid(names, table.rows)

    def pieces_of(chosen: list[str], exact_up_to: int) -> list[_Piece]:
        batches = table.batches(chosen, _BATCH_VALUES)
        return list(
            chain(*table.map_batches(batches, lambda batch: _pieces(table, batch, coarseness, exact_up_to, grid)))
        )

    # One varied column settles that the numbers are not all discrete, and mostly the first one shows it.
    first = table.encode_column(names[0])[0] if table.rows < 1 << 16 else None
    varied = first is not None and first.kind == "numeric" and first.axes["bins"][0] > coarseness.exact_up_to
    pieces = pieces_of(names, 0 if varied else coarseness.exact_up_to)
    numeric = [piece for piece in pieces if piece.columns.kind == "numeric"]
    if not varied and any(piece.columns.axes["bins"].max() > coarseness.exact_up_to for piece in numeric):
        bins = [piece.columns.axes["bins"] for piece in numeric]
        again = [
            piece
            for piece, own in zip(numeric, bins, strict=True)
            if (own[own > coarseness.groups] <= coarseness.exact_up_to).any()
        ]
        redone = pieces_of([name for piece in again for name in piece.columns.names], 0)
        pieces = [piece for piece in pieces if not any(piece is each for each in again)] + redone

    def coded(_: list[str], sizes: np.ndarray, order: np.ndarray) -> Coded:
        basics = table.rows, sizes, Crew(table.threads)
        return DenseCoded(*basics, grid.codes) if grid else SparseCoded(*basics, *_entries(pieces, order))

    return gathered(pieces, table.rows, coded)


def _name_order(name: str) -> tuple[int, str]:
    return len(name), name


def gathered(
    pieces: Sequence[Piece], rows: int, coded: Callable[[list[str], np.ndarray, np.ndarray], Coded]
) -> CoarseTable:
    """`coded` takes the names in order, the sizes of their groups, and their positions among the pieces."""
    found = [name for piece in pieces for name in piece.columns.names]
    order = np.array(sorted(range(len(found)), key=lambda at: _name_order(found[at])))
    names, span = [found[at] for at in order], max(int(piece.groups.max()) for piece in pieces) + 1
    sizes = np.concatenate([_summed(piece.sizes, piece.groups, span) for piece in pieces])[order]
    axes = np.concatenate([piece.columns.axes for piece in pieces])[order]
    profiles = np.concatenate([piece.columns.profiles for piece in pieces])[order]
    entropies = np.log(rows) - np.concatenate([count_log_count(piece.sizes, 1) for piece in pieces])[order] / rows
    exact = np.count_nonzero(sizes, axis=1) == profiles["distinct"] + (profiles["present"] < rows)
    described = [piece.columns for piece in pieces]
    return CoarseTable(names, coded(names, sizes, order), described, exact, axes["ordered"], profiles, entropies)


def _entries(pieces: list[_Piece], order: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The fields of a `SparseCoded`."""
    parts = []
    for piece in pieces:
        if piece.scattered:
            own_rows, length = piece.scattered
            own, fill = (
                piece.codes[:, 1:][np.arange(piece.codes.shape[1] - 1) < length[:, np.newaxis]],
                piece.codes[:, 0],
            )
        else:
            own_rows, length = np.nonzero(piece.codes)[1].astype(np.uint32), np.count_nonzero(piece.codes, axis=1)
            own, fill = piece.codes[piece.codes > 0], np.zeros(len(length), np.uint8)
        parts.append((own, own_rows, length, fill))
    entries, listed, lengths, fills = map(np.concatenate, zip(*parts, strict=True))
    stops = np.cumsum([0, *lengths])
    spans = np.column_stack([stops[:-1], stops[1:]])[order]
    return entries, listed, spans, fills[order]
