"""Divergences between two samples of several columns."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from infometer.api.arguments import Arguments
from infometer.errors import InputError, unknown_name
from infometer.estimators.knn import KNN
from infometer.jobs.samples import rows_of, sample_of
from infometer.measures.frames import column_names
from infometer.measures.units import in_base, nats_per_unit
from infometer.render.view import listed
from infometer.sources.files.options import ReadOptions
from infometer.sources.stacking import stacked
from infometer.sources.storage import ColumnStorage
from infometer.sources.table import Table

_MEASURES = {"kl": "kl", "kullback_leibler": "kl", "js": "js", "jensen_shannon": "js"}
_MOST_DIMENSIONS = 64


def _column_names(values: Any) -> list[str] | None:
    return list(map(str, values)) if isinstance(values, Mapping) else column_names(values)


def _tables(a: Any, b: Any) -> list[Table]:
    """Both samples under the same column names: their own if both have names, and otherwise by position."""
    columns = []
    for role, values in (("a", a), ("b", b)):
        table = Arguments.of(**{role: values}).table
        columns.append([table.storages[0].column(at) for at in range(len(table.names))])
    first, second = _column_names(a), _column_names(b)
    if first is None or second is None:
        if len(columns[0]) != len(columns[1]):
            raise InputError(f"a has {len(columns[0])} columns but b has {len(columns[1])}. Give both the same ones.")
        first = second = [f"x{at}" for at in range(len(columns[0]))]
    if lone := sorted(set(first) ^ set(second)):
        raise InputError(f"Only one of the samples has {listed(lone)}. Give both the same columns.")
    named = (dict(zip(names, own, strict=True)) for names, own in zip((first, second), columns, strict=True))
    return [Table((ColumnStorage(each),), ReadOptions()) for each in named]


def sample_divergence(
    a: Any,
    b: Any,
    measure: str = "js",
    *,
    k: int = 3,
    base: float | None = None,
    seed: int = 0,
    threads: int | None = None,
) -> float:
    """A divergence between the joint distributions that two samples came from, in nats unless `base` says otherwise.

    Each sample is one column, or several as a 2-D array, a frame or a dict, of any mix of types. Their
    lengths may differ. `measure` is "js", Jensen-Shannon with equal weights, from 0 to ln 2; or "kl",
    D(a ‖ b). Both come from each row's `k` nearest neighbours, and err low in many dimensions; "kl" does
    so too where `a` has rows that `b` hardly reaches. `seed` decides how "js" divides the larger sample.
    """
    from infometer.estimators.knn import divergence

    if not isinstance(measure, str) or measure not in _MEASURES:
        raise unknown_name("measure between samples called", measure, _MEASURES)
    nats_per_unit(base)
    settings, is_kl = KNN(k=k, seed=seed), _MEASURES[measure] == "kl"
    if is_kl and k < 2:
        raise InputError(f'"kl" needs k of 2 or more, not {k}.')
    first, second = _tables(a, b)
    for role, table in (("a", first), ("b", second)):
        if table.length < k + 2:
            raise InputError(f"k={k} needs {k + 2} rows in each sample, and {role} has {table.length}. Supply more.")
    joined = stacked(first, second, first.names)
    both = sample_of(rows_of(joined.source, "sample_divergence"), first.names)
    if both.dimensions > _MOST_DIMENSIONS:
        raise InputError(
            f"The samples have {both.dimensions:,} numeric columns, and neighbours tell nothing above "
            f"{_MOST_DIMENSIONS}. Reduce them first, as by PCA, or go column by column with im.compare."
        )
    if both.labels is not None and len(np.unique(both.labels)) > max(len(both) // 2, 1):
        raise InputError("Most rows have labels of their own, as in an identifier. Leave that column out.")
    if is_kl:
        return in_base(divergence.kullback_leibler(both, first.length, k, settings.marginals, threads), base)
    return in_base(divergence.jensen_shannon(both, first.length, k, settings.marginals, seed, threads), base)
