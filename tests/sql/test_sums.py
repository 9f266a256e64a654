"""The query for sums by cluster, against plain NumPy."""

import numpy as np
import polars as pl
import pytest

from infometer import InputError
from infometer.sources.statements.spelling import SPELLINGS
from infometer.sources.sums.in_sql import MOST_FEATURES, Readers, plain_readers, sums_of, sums_query
from infometer.sources.sums.rule import Quantity, Rule


def query_and_rule(engine, table, offsets, slopes):
    dialect = engine.dialect
    readers = Readers(SPELLINGS[engine.name], lambda name: dialect.double(dialect.column(name)), None, None)
    quantities = tuple(Quantity(f"c{at}", 0.0) for at in range(slopes.shape[1]))
    rule = Rule(quantities, (), offsets, slopes, tuple(range(len(offsets))), False, surveys=len(offsets) == 1)
    return sums_query(rule, readers, f"{dialect.quoted(table)} AS t", None), rule


def test_the_widest_table(engine):
    random = np.random.default_rng(0)
    values = random.normal(size=(30, MOST_FEATURES))
    table = engine.create(pl.DataFrame(values, [f"c{at}" for at in range(MOST_FEATURES)])).table
    for clusters in (4, 1):
        offsets, slopes = random.normal(size=clusters), random.normal(size=(clusters, MOST_FEATURES))
        query, rule = query_and_rule(engine, table, offsets, slopes)
        found, labels = sums_of(rule, engine.execute(query)), (offsets - values @ slopes.T).argmin(1)
        np.testing.assert_allclose(found.totals, np.eye(clusters)[labels].T @ values, atol=1e-12)
    np.testing.assert_array_equal(found.survey[:2], [values.min(0), values.max(0)])
    with pytest.raises(InputError, match="at most 350"):
        query_and_rule(engine, table, np.zeros(1), np.zeros((1, MOST_FEATURES + 1)))


def test_a_missing_value_code_is_found_in_a_single_precision_column(duckdb):
    table = duckdb.create(pl.DataFrame({"x": np.float32([-99.9, 0.5])})).table
    number = plain_readers(SPELLINGS["duckdb"], ("-99.9",)).number("x")
    assert duckdb.execute(f"SELECT {number} FROM {table}") == [(None,), (0.5,)]
