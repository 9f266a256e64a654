"""A divergence for every pair of rows."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from infometer.api.operands import Operands, aligned, as_answer, operands, units_of
from infometer.divergences.catalogue import Choice, is_several, select
from infometer.divergences.checks import is_sparse
from infometer.divergences.elementwise import is_numpy, namespace
from infometer.divergences.evaluate import evaluate_checked
from infometer.divergences.records import Measure
from infometer.errors import InputError
from infometer.parallel import thread_count

_CELLS_AT_ONCE = 1 << 22


def _as_rows(side: Any, what: str, axes: int) -> Any:
    if side.ndim > axes + 1:
        raise InputError(f"{what} has shape {tuple(side.shape)}, but pairwise takes {axes + 1} axes. Reshape it.")
    return side[None] if side.ndim == axes else side


def _on_device(p: Any, q: Any, measures: Mapping[str, Measure]) -> dict[str, Any]:
    """PyTorch and JAX rows stay where they are, and keep their gradients."""
    step = max(_CELLS_AT_ONCE // max(int(np.prod(q.shape)), 1), 1)
    parts = [evaluate_checked(p[at : at + step, None], q[None], measures) for at in range(0, max(len(p), 1), step)]
    return {name: namespace(p).concat([part[name] for part in parts]) for name in measures}


def _labelled_rows(p: Any, q: Any) -> tuple[Any, Any]:
    """Lists of dicts or Series become rows on the union of their labels."""
    sides = [side for side in (p, q) if isinstance(side, list | tuple) and side and hasattr(side[0], "keys")]
    if not sides:
        return p, q
    if len(sides) < 2:
        raise InputError("One side is a list of labelled vectors and the other is not. Give both in the same form.")
    rows, _ = aligned({f"Row {index}": row for index, row in enumerate(p if q is p else [*p, *q])})
    stack = np.stack(rows)
    return (stack, stack) if q is p else (stack[: len(p)], stack[len(p) :])


def _computed(sides: Operands, measures: Mapping[str, Measure], threads: int) -> dict[str, Any]:
    p = _as_rows(sides.p, "P", sides.axes)
    q = p if sides.q is sides.p else _as_rows(sides.q, "Q", sides.axes)
    if not (is_numpy(p) or is_sparse(p)):
        return _on_device(p, q, measures)
    if is_sparse(p) != is_sparse(q):
        from scipy.sparse import csr_array

        p, q = csr_array(p), csr_array(q)
    from infometer.divergences.all_pairs import all_pairs

    try:
        return all_pairs(p, q, measures, threads, sides.dtype)
    except MemoryError:
        raise InputError(f"{p.shape[0]:,} × {q.shape[0]:,} values do not fit in memory. Pass P in parts.") from None


def pairwise(
    P: Any,
    Q: Any = None,
    measure: Choice | Iterable[Choice] = "kullback_leibler",
    *,
    normalize: bool = False,
    base: float | None = None,
    threads: int | None = None,
    **parameters: Any,
) -> Any:
    """The matrix whose entry [i, j] is `divergence(P[i], Q[j], measure)`.

    Parameters
    ----------
    P, Q
        Rows: dense, SciPy sparse, or tables, whose columns are matched by name. For a measure of matrices,
        stacks of matrices. With `Q=None`, P is compared with itself.
    measure, normalize, base, threads, **parameters
        As in `divergence`. A family or a list gives a dict of matrices.
    """
    if isinstance(Q, str):
        raise InputError(f"The second argument is Q. To compare P with itself, write pairwise(P, measure={Q!r}).")
    measures = select(measure, parameters)
    units = units_of(measures, base)
    P, Q = _labelled_rows(P, P if Q is None else Q)
    sides = operands(P, Q, ("P", "Q"), measures.values(), normalize)
    values = _computed(sides, measures, thread_count(threads))
    answers = {name: as_answer(value, units[name], sides.dtype) for name, value in values.items()}
    return answers if is_several(measure) else next(iter(answers.values()))
