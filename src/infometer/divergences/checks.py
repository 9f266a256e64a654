"""Whether input suits the measures that were asked for."""

import math
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import Any

import numpy as np

from infometer.divergences.domains import NOT_NEGATIVE, Domain
from infometer.divergences.elementwise import is_numpy, namespace
from infometer.divergences.records import Measure, Whole
from infometer.errors import InputError

LARGEST_VALUE = 1e300
SPARSE_CELLS_AT_ONCE = 1 << 22
_SUM_TOLERANCE = 1e-5


def is_true(condition: Callable[[], Any]) -> bool:
    """Whether it holds anywhere. While JAX or PyTorch trace a function there are no values, and nothing does."""
    found = condition()
    try:
        return bool(found.any())
    except (TypeError, RuntimeError):
        return False


def is_sparse(rows: Any) -> bool:
    return hasattr(rows, "tocsr")


def _dense_blocks(rows: Any) -> Iterator[Any]:
    if not is_sparse(rows):
        yield rows
        return
    step = max(SPARSE_CELLS_AT_ONCE // rows.shape[1], 1)
    for start in range(0, rows.shape[0], step):
        yield rows[start : start + step].toarray()


def row_sums(rows: Any) -> Any:
    if isinstance(rows, np.ndarray):
        return np.einsum("...i->...", rows) if rows.ndim > 1 else rows.sum()
    return rows.sum(axis=-1)


def _first(bad: Any) -> tuple[int, ...]:
    return tuple(int(axis[0]) for axis in namespace(bad).nonzero(bad)) if bad.ndim else ()


def _number(value: Any) -> float:
    if type(value).__module__.startswith("jax"):
        from jax.lax import stop_gradient

        value = stop_gradient(value)
    return float(value.item())


def _row_name(what: str, position: tuple[int, ...]) -> str:
    return f"Row {', '.join(map(str, position))} of {what}" if position else what


def _check_entries(rows: Any, what: str, rules: dict[Domain, str], labels: Sequence[Any] | None) -> None:
    values = rows.data if is_sparse(rows) else rows
    if not math.prod(values.shape):
        return
    ends = (float(values.min()), float(values.max())) if is_numpy(values) else ()
    if ends:
        rules = rules | {Domain(-LARGEST_VALUE, LARGEST_VALUE): "The arithmetic"}
    for domain, who in rules.items():
        if any(map(domain.outside, ends)) if ends else is_true(lambda: domain.outside(values)):  # noqa: B023
            position: Any = _first(domain.outside(values))
            value = _number(values[position])
            if is_sparse(rows):
                position = (int(rows.indptr.searchsorted(position[0], "right")) - 1, int(rows.indices[position[0]]))
            place = list(position) if labels is None else [*position[:-1], labels[position[-1]]]
            remedy = "Fill in or leave out missing values." if math.isnan(value) else "Correct it, or change measure."
            raise InputError(f"{what} holds {value:g} at {place}. {who} needs {domain.words}. {remedy}")


def _sums_in_order(rows: Any) -> Any:
    """Added from left to right, so that a row has the same sum to the last bit whether dense or sparse."""
    if is_sparse(rows):
        return np.bincount(rows.tocoo().row, rows.data, rows.shape[0])
    return np.cumsum(rows, axis=-1)[..., -1].copy() if is_numpy(rows) else row_sums(rows)


def _normalized(rows: Any, what: str) -> Any:
    sums = _sums_in_order(rows)
    if is_true(lambda: sums == 0):
        raise InputError(f"{_row_name(what, _first(sums == 0))} is all zero, so it cannot be normalized. Leave it out.")
    if not is_sparse(rows):
        return rows / sums[..., None]
    scaled = rows.copy()
    scaled.data /= np.repeat(sums, np.diff(rows.indptr))
    scaled.eliminate_zeros()
    return scaled


def check_sums(rows: Any, what: str, who: str, epsilon: float) -> None:
    sums = row_sums(rows)
    off = abs(sums - 1) > max(_SUM_TOLERANCE, min(1000 * epsilon, 0.02))
    if is_true(lambda: off):
        position = _first(off)
        raise InputError(
            f"{_row_name(what, position)} sums to {_number(sums[position]):.10g}, but {who} needs probabilities "
            "that sum to 1. For counts or weights, use normalize=True (--normalize)."
        )


def _check_scale(rows: Any, what: str, measure: Measure) -> None:
    squares = row_sums(rows * rows) if is_sparse(rows) else np.einsum("...i,...i->...", rows, rows)
    off = (squares > measure.scale_limit**2) | (squares < measure.scale_limit**-2)
    if off.any() and (off := off & (row_sums(abs(rows)) > 0)).any():
        raise InputError(
            f"{_row_name(what, _first(off))} is too large or too small to be squared. {measure.name} needs rows "
            f"with lengths from {1 / measure.scale_limit:g} to {measure.scale_limit:g}. Rescale the data."
        )


def checked(
    rows: Any,
    what: str,
    measures: Collection[Measure],
    normalize: bool = False,
    epsilon: float = 0.0,
    labels: Sequence[Any] | None = None,
) -> Any:
    """`rows`, normalized if asked. `epsilon` is that of the type in which they came."""
    rules = {measure.domain: measure.name for measure in reversed(list(measures))}
    with np.errstate(all="ignore"):
        if normalize:
            _check_entries(rows, what, {NOT_NEGATIVE: "Normalizing"}, labels)
            rows = _normalized(rows, what)
            rules = {domain: who for domain, who in rules.items() if domain.low > 0 or domain.high < 1}
        if rules:
            _check_entries(rows, what, rules, labels)
        if not normalize and (needy := next((each for each in measures if each.needs_probabilities), None)):
            check_sums(rows, what, needy.name, epsilon)
        strictest = min(measures, key=lambda measure: measure.scale_limit)
        if strictest.scale_limit < math.inf and (is_numpy(rows) or is_sparse(rows)):
            _check_scale(rows, what, strictest)
        for measure in measures:
            if isinstance(measure.form, Whole) and measure.form.check:
                for block in _dense_blocks(rows):
                    measure.form.check(block, what)
    return rows
