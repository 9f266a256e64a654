"""How far apart two distributions are."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from infometer.api.operands import aligned, as_answer, operands, units_of
from infometer.divergences.catalogue import Choice, is_several, select
from infometer.divergences.checks import SPARSE_CELLS_AT_ONCE, is_sparse
from infometer.divergences.elementwise import namespace
from infometer.divergences.evaluate import evaluate_checked
from infometer.divergences.records import Measure
from infometer.errors import InputError
from infometer.measures.checks import check_weights, real_array
from infometer.measures.frames import is_pandas, offers
from infometer.parallel import thread_count

_BINNING = ("samples", "bins", "categorical", "smooth")


def _matching_rows(p: Any, q: Any) -> Any:
    """The rows of q in the order of p's, if both are pandas tables with the same row labels."""
    if not (is_pandas(p, "DataFrame") and is_pandas(q, "DataFrame")) or p.index.equals(q.index):
        return q
    return q.loc[p.index] if q.index.is_unique and len(p) == len(q) and set(p.index) == set(q.index) else q


def _of_sparse_rows(p: Any, q: Any, measures: Mapping[str, Measure], threads: int | None) -> dict[str, Any]:
    p, q = (side if is_sparse(side) else np.atleast_2d(side) for side in (p, q))
    if max(p.ndim, q.ndim) > 2:
        raise InputError("A sparse matrix can only be compared with a vector or a matrix. Reshape the other side.")
    step = max(SPARSE_CELLS_AT_ONCE // p.shape[1], 1)

    def dense(side: Any, start: int) -> np.ndarray:
        part = side if side.shape[0] == 1 else side[start : start + step]
        return part.toarray() if is_sparse(part) else part

    starts = range(0, max(p.shape[0], q.shape[0], 1), step)
    parts = [evaluate_checked(dense(p, start), dense(q, start), measures, threads) for start in starts]
    return {name: np.concatenate([part[name] for part in parts]) for name in measures}


def divergence(
    p: Any,
    q: Any = None,
    measure: Choice | Iterable[Choice] = "kullback_leibler",
    *,
    normalize: bool = False,
    base: float | None = None,
    threads: int | None = None,
    **parameters: Any,
) -> Any:
    """The divergence of p from q, along the last axis (the last two for measures of matrices).

    Parameters
    ----------
    p, q
        Lists, NumPy, PyTorch or JAX arrays, whose leading axes broadcast; or dicts or pandas objects,
        which are matched by label, an absent label counting as 0. Or an `im.database`, and as `q` the names
        of two of its columns: the engine then runs the query of `im.sql`.
    measure
        A name from `infometer measures`, an `im.Bregman` or an `im.FDivergence`. For a family such as
        "shannon" or "cha", or for a list, the answer is a dict, computed from shared sums.
    normalize
        Divide each row by its sum first. Without it, a measure that needs probabilities refuses other input.
    base
        2 for bits. The default is nats. PSI always stays in nats.
    threads
        For large NumPy input. By default, one for each core.
    **parameters
        `order` for the Minkowski, Rényi, Tsallis, alpha and beta families, `trials` for `binomial`, and
        `matrix` for `mahalanobis_squared`. On a database, also `samples`, `bins`, `categorical` and `smooth`.

    Returns
    -------
    A float for two vectors; otherwise an array with the library, type and device of the input.
    A zero takes the mathematical limit, which may be `inf`.
    """
    if offers(p, "open_source"):
        from infometer.api.in_database import in_database

        binning = {name: parameters.pop(name) for name in _BINNING if name in parameters}
        _, found = in_database(p, q, select(measure, parameters), normalize=normalize, base=base, **binning)
        return found if is_several(measure) else next(iter(found.values()))
    if q is None:
        raise InputError("A divergence needs two distributions. Give q as well.")
    measures = select(measure, parameters)
    units = units_of(measures, base)
    if threads is not None:
        thread_count(threads)
    sides = operands(p, _matching_rows(p, q), ("p", "q"), measures.values(), normalize)
    leading = [tuple(side.shape[: -sides.axes]) for side in (sides.p, sides.q)]
    if leading[0] != leading[1] and any(
        a != b and 1 not in (a, b) for a, b in zip(*map(reversed, leading), strict=False)
    ):
        raise InputError(
            f"The shapes {tuple(sides.p.shape)} and {tuple(sides.q.shape)} do not broadcast. "
            "To compare every row with every row, use im.pairwise."
        )
    compute = _of_sparse_rows if is_sparse(sides.p) or is_sparse(sides.q) else evaluate_checked
    values = compute(sides.p, sides.q, measures, threads)
    answers = {name: as_answer(value, units[name], sides.dtype) for name, value in values.items()}
    return answers if is_several(measure) else next(iter(answers.values()))


def generalized_jensen_shannon(
    distributions: Any, weights: Sequence[float] | None = None, *, normalize: bool = False, base: float | None = None
) -> Any:
    """H(Σ wₖ pₖ) − Σ wₖ H(pₖ) (Lin 1991): what one draw tells about which distribution it came from.

    Parameters
    ----------
    distributions
        One distribution in each row, with any leading axes; or a list of dicts or Series, matched by label.
    weights
        One for each distribution, scaled to sum to 1. By default they are equal.
    normalize, base
        As in `divergence`.
    """
    if isinstance(distributions, list | tuple) and distributions and not np.isscalar(distributions[0]):
        rows, _ = aligned({f"Distribution {index}": each for index, each in enumerate(distributions)})
        if len({tuple(row.shape) for row in rows}) > 1:
            raise InputError("The distributions differ in length. They must be over the same cells.")
        distributions = namespace(*rows).stack(rows, axis=-2)
    measures = select("jensen_shannon", {})
    sides = operands(distributions, distributions, ("distributions", "q"), measures.values(), normalize)
    table = sides.p.toarray() if is_sparse(sides.p) else sides.p
    if table.ndim < 2 or not table.shape[-2]:
        raise InputError("distributions must hold one distribution in each row, and at least one row.")
    xp, count = namespace(table), table.shape[-2]
    given = np.ones(count) if weights is None else real_array(weights, "weights")
    if given.shape != (count,):
        raise InputError(f"There are {count} distributions, but weights has shape {given.shape}. Give one for each.")
    check_weights(given, "weights")
    given = np.ldexp(given, -np.frexp(given.max())[1])  # Exact, and their sum cannot overflow.
    table = table[..., np.flatnonzero(given), :]
    shares = xp.asarray(given[given > 0] / given.sum(), dtype=table.dtype, device=getattr(table, "device", None))
    # Where all rows agree, rounding must not move the mixture off them.
    mixture = xp.sum(shares[:, None] * table, axis=-2, keepdims=True)
    first = table[..., :1, :]
    mixture = xp.where(xp.all(table == first, axis=-2, keepdims=True), first, mixture)
    table = xp.where(mixture == 0, mixture, table)
    (apart,) = evaluate_checked(table, mixture, select("generalized_i", {})).values()
    return as_answer(xp.sum(shares * apart, axis=-1), units_of(measures, base)["jensen_shannon"], sides.dtype)
