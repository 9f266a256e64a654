"""A table's rows, as the estimators that need rows take them."""

import numpy as np

from infometer.errors import InputError
from infometer.estimators.counting import combinations
from infometer.estimators.identifiers import anonymous
from infometer.estimators.samples import Sample
from infometer.sources.source import Source
from infometer.sources.table import Table
from infometer.sources.values import Numbers

_MOST_EXPANDED_ROWS = 20_000_000


def rows_of(source: Source, purpose: str) -> Table:
    """The source as plain rows, each written out as often as its weight says."""
    source = source if isinstance(source, Table) else source.loaded(purpose)
    assert isinstance(source, Table)
    if source.weights is not None and source.rows > _MOST_EXPANDED_ROWS:
        raise InputError(
            f"{purpose} needs the rows themselves, and the weights add up to {source.rows:,}, above the limit "
            f"of {_MOST_EXPANDED_ROWS:,}. Use the default estimator, which works on counts."
        )
    return source.expanded()


def sample_of(table: Table, names: list[str], *, as_labels: bool = False, identifiers: bool = False) -> Sample:
    """Some columns as one variable. A lone categorical column keeps -1 for missing.

    The rare labels of an identifier become one, unless `identifiers` are wanted.
    """
    numbers, labels, spans = [], [], []
    for name in names:
        column = table.column(name)
        if isinstance(column, Numbers) and not as_labels:
            numbers.append(column.values)
        else:
            columns, codes = table.encode_column(name)
            spans.append(int(columns.axes["bins"][0]) + 1)
            hidden = columns.identifiers[0] and not identifiers
            labels.append((anonymous(codes, None, spans[-1] - 1) if hidden else codes).astype(np.int64))
    stacked = np.array(numbers, np.float64).reshape(len(numbers), table.length).T
    if len(labels) == 1:
        return Sample(stacked, np.where(labels[0] == spans[0] - 1, -1, labels[0]))
    return Sample(stacked, combinations(labels, spans)[2].astype(np.int64) if labels else None)
