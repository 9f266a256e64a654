"""Entropy and mutual information from samples."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from infometer.api.arguments import Arguments
from infometer.errors import InputError
from infometer.estimators.choice import chosen_estimator, works_on_counts
from infometer.estimators.corrections import chao_shen, miller_madow
from infometer.estimators.multivariate import Multivariate
from infometer.estimators.samples import AT_CEILING, Estimate, Sample
from infometer.estimators.significance import LEVEL
from infometer.jobs.notes import column_notes
from infometer.jobs.scores import counted_scores
from infometer.jobs.target import target_of
from infometer.measures.processing import DataProcessing
from infometer.measures.units import in_base, nats_per_unit

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_FEWEST_FOR_CHAO_SHEN = 10
_FEWEST_ROWS = 4


def entropy(x: Any, given: Any = None, *, estimator: Any = "auto", base: float | None = None) -> float:
    """The entropy of the variable that `x` is a sample of, in nats unless `base` says otherwise.

    `x` and `given` hold one value, or one row of values, for each observation. Labels, whole numbers
    and numbers that take only a few values have Shannon's entropy; other numbers have differential
    entropy, which depends on their unit and can be negative. For known probabilities use `Distribution`.
    """
    estimator, arguments = chosen_estimator(estimator), Arguments.of(x=x, given=given)
    arguments.refuse_probabilities("x")

    def of(*roles: str) -> float:
        return float(estimator.entropy(arguments.sample(*roles, identifiers=True)))

    if not works_on_counts(estimator):
        return in_base(of("x", "given") - of("given") if arguments.names["given"] else of("x"), base)
    if (counts := arguments.counts("x")) is not None:
        whole = _discrete_entropy(counts)
    elif estimator is not None:
        raise InputError('The entropy of numbers depends on the bins. Pass im.Binned(bins=...), or use "auto".')
    else:
        whole = Multivariate().entropy(arguments.sample("x", count_whole_numbers=True, identifiers=True))
    # Two joint entropies would carry different biases, and their difference could pass the whole.
    explained = max(mutual_information(given, x), 0.0) if arguments.names["given"] else 0.0
    return in_base(whole - (explained if counts is None else min(explained, whole)), base)


def _discrete_entropy(counts: np.ndarray) -> float:
    """Miller-Madow, or Chao-Shen where many values and some lone ones suggest that more are unseen."""
    if (counts == 1).any() and len(counts) >= _FEWEST_FOR_CHAO_SHEN:
        return chao_shen(counts, len(counts))
    return min(miller_madow(counts, len(counts)), math.log(len(counts)))


def mutual_information(
    x: Any,
    y: Any,
    given: Any = None,
    estimator: Any = "auto",
    *,
    base: float | None = None,
    threads: int | None = None,
) -> float:
    """I(x; y | given) from samples, in nats unless `base` says otherwise.

    Each argument is one column, or several as a 2-D array, a frame or a dict, of any mix of types.
    `estimator` is "auto", "binned", "knn", "gaussian", "copula", "variational", or one with settings such as
    `im.KNN(k=3)`. On single columns "auto" gives what `rank` does, with `y` as the target.
    """
    nats_per_unit(base)
    problem = _pose(Arguments.of(x=x, y=y, given=given, threads=threads), chosen_estimator(estimator))
    if isinstance(problem, Estimate):
        return in_base(problem.value, base)
    return in_base(float(problem.estimator.mutual_information(*problem.samples, threads)), base)


def estimate_mutual_information(
    x: Any,
    y: Any,
    given: Any = None,
    estimator: Any = "auto",
    *,
    base: float | None = None,
    threads: int | None = None,
) -> Estimate:
    """`mutual_information` as `.value`, with `.low`, `.high` (95%), `.p_value`, `.method` and `.note`."""
    unit = nats_per_unit(base)
    problem = _pose(Arguments.of(x=x, y=y, given=given, threads=threads), chosen_estimator(estimator))
    found = problem if isinstance(problem, Estimate) else problem.estimator.estimate(*problem.samples, threads)
    return replace(found, value=found.value / unit, low=found.low / unit, high=found.high / unit)


@dataclass(frozen=True)
class _OnRows:
    estimator: Any
    samples: tuple[Sample, Sample, Sample | None]


def _pose(arguments: Arguments, estimator: Any) -> Estimate | _OnRows:
    """The finished estimate where counts give it, and otherwise what an estimator needs."""
    arguments = arguments.with_labels_joined()
    x, y, given = (arguments.names[role] for role in ("x", "y", "given"))
    if works_on_counts(estimator) and len(x) == len(y) == 1:
        return _from_counts(arguments, x[0], y[0], given)
    if works_on_counts(estimator) and estimator is not None:
        return _by_chain_rule(arguments, x, y, given)
    return _OnRows(estimator or Multivariate(), arguments.samples())


def _from_counts(arguments: Arguments, x: str, y: str, given: list[str]) -> Estimate:
    table = arguments.table
    if table.rows < _FEWEST_ROWS:
        raise InputError(f"Mutual information needs at least {_FEWEST_ROWS} rows, and there are {table.rows}.")
    joint = table.joint([y])
    if joint.columns[0].identifiers[0] and not table.encode_column(x)[0].identifiers[0]:
        x, y, joint = y, x, table.joint([x])
    if len(joint.counts) == 1 or joint.columns[0].identifiers[0]:
        return Estimate(0.0, 0.0, 0.0, 1.0, table.rows, "binned", column_notes(joint.columns[0], table.rows)[0])
    target = target_of(table, joint, [])  # Unlike a target's, the missing values of y count.
    ((columns, (score,)),) = counted_scores(target, [x], given)
    remarks = [
        *column_notes(columns, target.source.rows),
        AT_CEILING * math.isinf(score["high"]),
    ]
    value, low, high, p_value, rows = score[["value", "low", "high", "p_value", "rows"]].item()
    return Estimate(value, low, high, p_value, rows, "binned", "; ".join(filter(None, remarks)))


def _by_chain_rule(arguments: Arguments, x: list[str], y: list[str], given: list[str]) -> Estimate:
    terms = [
        _from_counts(arguments, one, other, [*given, *x[:i], *y[:j]])
        for i, one in enumerate(x)
        for j, other in enumerate(y)
    ]
    value = sum(term.value for term in terms)
    below = math.hypot(*(term.value - term.low for term in terms))
    above = math.hypot(*(term.high - term.value for term in terms))
    p_value = min(1.0, len(terms) * min(term.p_value for term in terms))
    return Estimate(value, value - below, value + above, p_value, terms[0].n, "binned, by the chain rule")


def data_processing(x: Any, y: Any, z: Any, estimator: Any = "auto", *, base: float | None = None) -> DataProcessing:
    """From samples, what is lost about `x` in going from `y` to `z`.

    Tests the Markov condition, I(x; z | y) = 0, and sufficiency, which adds I(x; y | z) = 0, at 5%.
    """
    with_y, with_z, bypassing, discarded = (
        estimate_mutual_information(column, x, given, estimator, base=base)
        for column, given in ((y, None), (z, None), (z, y), (y, z))
    )
    return DataProcessing(
        with_y.value,
        with_z.value,
        bypassing.value,
        discarded.value,
        is_markov=bypassing.p_value >= LEVEL,
        is_sufficient=min(bypassing.p_value, discarded.p_value) >= LEVEL,
        markov_p_value=bypassing.p_value,
        sufficiency_p_value=discarded.p_value,
        base=base,
    )


def plot_dependence(pairs: Mapping[str, tuple[Any, Any]], estimator: Any = "auto", ax: Axes | None = None) -> Figure:
    """Draw mutual information, in bits, beside Pearson's correlation, for named pairs of numeric columns."""
    from infometer.render.information_plots import plot_information_and_correlation

    if not isinstance(pairs, Mapping) or not pairs:
        raise InputError('pairs must be a dict from a name to two columns, such as {"line": (x, y)}.')

    def correlation(x: Any, y: Any) -> float:
        numbers = Arguments.of(x=x, y=y).sample("x", "y").numbers
        if numbers.shape[1] != 2:
            return math.nan
        with np.errstate(invalid="ignore", divide="ignore"):
            return float(np.asarray(np.corrcoef(numbers[np.isfinite(numbers).all(axis=1)].T))[0, 1])

    information = [max(mutual_information(x, y, None, estimator, base=2), 0.0) for x, y in pairs.values()]
    return plot_information_and_correlation(
        list(map(str, pairs)), information, [correlation(*pair) for pair in pairs.values()], ax=ax
    )
