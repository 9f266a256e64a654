"""Every row of P against every row of Q, block by block on threads."""

import math
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

from infometer.divergences.checks import is_sparse
from infometer.divergences.dense_pairs import DensePairs, add_parts, positions
from infometer.divergences.evaluate import Totals, capped, distinct_terms, evaluate_checked, finished
from infometer.divergences.kernels import finished_block
from infometer.divergences.records import Form, Measure, Whole, itself
from infometer.divergences.sparse_pairs import SparsePairs
from infometer.parallel import single_blas_thread, thread_map

Block = Callable[[slice, slice], dict[str, np.ndarray]]

_CELLS_AT_ONCE = 1 << 18
_DENSE_FROM = 0.25
_PAIRS_WORTH_COMPILING = 1 << 17


def _dense(rows: Any) -> np.ndarray:
    return rows.toarray() if is_sparse(rows) else np.ascontiguousarray(rows)


def _by_name(form: Form, totals: Iterable[Any]) -> Totals:
    return {term.name: total for term, total in zip(form.terms, totals, strict=True)}


def _by_terms(p: Any, q: Any, measures: Mapping[str, Measure], threads: int | None) -> Block:
    terms, cells = distinct_terms(measures.values()), p.shape[1]
    pairs: DensePairs | SparsePairs
    if is_sparse(p) and p.nnz + q.nnz < _DENSE_FROM * (p.shape[0] + q.shape[0]) * cells:
        pairs = SparsePairs(p, q)
    else:
        pairs = DensePairs(_dense(p), _dense(q), terms, threads)

    many_pairs = p.shape[0] * q.shape[0] >= _PAIRS_WORTH_COMPILING

    def first_values(measure: Measure, totals: Totals, rows: slice, columns: slice) -> tuple[np.ndarray, Any]:
        """A block's values, and which of them are in doubt."""
        form: Any = measure.form

        def formula(*own: Any) -> tuple[Any, Any]:
            return capped(measure, finished(form, _by_name(form, own), cells)), form.doubtful and form.doubtful(*own)

        own = [totals[term.name] for term in form.terms]
        # A kernel is known by its measure's name, so it may hold no parameter and no number of cells.
        if not many_pairs or form.finish is itself or measure.parameter or form.per_cell:
            return formula(*own)
        values, doubted = finished_block(
            measure.name, formula, own, rows.stop - rows.start, columns.stop - columns.start
        )
        return values, np.isnan(values) if doubted else None

    def value(measure: Measure, totals: Totals, rows: slice, columns: slice) -> np.ndarray:
        values, doubt = first_values(measure, totals, rows, columns)
        if doubt is not None and len((doubts := positions(doubt))[0]):
            form: Any = measure.form
            other = form.fallback or form
            again = pairs.listed(other.terms, doubts[0] + rows.start, doubts[1] + columns.start)
            values[doubts] = capped(measure, finished(other, _by_name(other, again), cells))
        return values

    def block(rows: slice, columns: slice) -> dict[str, np.ndarray]:
        totals = {term.name: pairs.block(term, rows, columns) for term in terms}
        return {name: value(each, totals, rows, columns) for name, each in measures.items()}

    return block


def _by_arrays(p: Any, q: Any, name: str, measure: Measure) -> Block:
    """For what cannot be compiled: a matrix product where there is one, and array operations for the rest."""
    whole = measure.form if isinstance(measure.form, Whole) else None
    split = whole.split(p, q) if whole and not is_sparse(p) else None
    step = max(_CELLS_AT_ONCE // math.prod(p.shape[1:]), 1)

    def block(rows: slice, columns: slice) -> dict[str, np.ndarray]:
        p_rows, q_rows = _dense(p[rows]), _dense(q[columns])
        values = np.full((len(p_rows), len(q_rows)), np.nan)
        if whole:
            parts, (down, across) = (split, (rows, columns)) if split else (whole.split(p_rows, q_rows), (..., ...))
            of_p, of_q = np.array(parts[0][down], float), np.array(parts[1][across], float)
            values = np.asarray(parts[2][down] @ parts[3][across].T, float)
            add_parts(values, of_p, of_q, abs(of_p), abs(of_q))
        lost = positions(np.isnan(values))
        for start in range(0, len(lost[0]), step):
            some = tuple(axis[start : start + step] for axis in lost)
            values[some] = evaluate_checked(p_rows[some[0]], q_rows[some[1]], {name: measure}, threads=1)[name]
        return {name: values}

    return block


def _is_compiled(measure: Measure) -> bool:
    return isinstance(measure.form, Form) and all(term.compilable for term in measure.form.terms)


def _block_shape(rows: int, columns: int, cells: int, square: bool) -> tuple[int, int]:
    """From the job's shape alone, so that the number of threads cannot change the rounding."""
    if cells < 128 and not square and rows >= 512 and columns >= 512:
        # Small blocks of short rows would keep the threads waiting for Python, and for the same pages of the result.
        return (256, 1024) if columns <= 1024 <= rows else (128, 2048)
    side = 512 if 128 <= cells < 4096 else 256
    while side > 32 and -(-rows // side) * -(-columns // side) < 4 and min(rows, side) * side * cells > 1 << 22:
        side //= 2
    return (side, side) if square else (side * max(side // max(columns, 32), 1), side * max(side // max(rows, 32), 1))


def all_pairs(
    p: Any, q: Any, measures: Mapping[str, Measure], threads: int | None, dtype: Any
) -> dict[str, np.ndarray]:
    """Bound measures, in nats, of rows that passed `checked`: both dense or both sparse."""
    height, width = p.shape[0], q.shape[0]
    results = {name: np.empty((height, width), dtype) for name in measures}
    if not height or not width:
        return results
    mirrored = q is p and all(measure.symmetric for measure in measures.values())
    down, across = _block_shape(height, width, math.prod(p.shape[1:]), mirrored)
    corners = [(top, left) for top in range(0, height, down) for left in range(top * mirrored, width, across)]

    def fill(corner: tuple[int, int]) -> None:
        top, left = corner
        rows, columns = slice(top, min(top + down, height)), slice(left, min(left + across, width))
        with np.errstate(all="ignore"):
            for name, values in (item for block in blocks for item in block(rows, columns).items()):
                if mirrored and top == left:
                    values = np.where(np.tri(len(values), dtype=bool), values, values.T)
                elif mirrored:
                    results[name][columns, rows] = values.T
                results[name][rows, columns] = values

    with single_blas_thread(), np.errstate(all="ignore"):
        compiled = {name: measure for name, measure in measures.items() if _is_compiled(measure)}
        blocks = [_by_terms(p, q, compiled, threads)] if compiled else []
        blocks += [_by_arrays(p, q, name, measure) for name, measure in measures.items() if name not in compiled]
        list(thread_map(fill, corners, threads))
    return results
