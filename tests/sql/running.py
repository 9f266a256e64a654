"""The reference cases as queries, and the printed SQL run as a user would run it."""

import math
from collections import defaultdict

import polars as pl

from infometer.api.sql import sql
from infometer.divergences.catalogue import MEASURES
from infometer.divergences.records import Whole
from tests.reference import cases

KEYWORDS = {"alpha": "order", "beta": "order"}
BASES = {"bits": 2, "base10": 10}


def reference_queries():
    """For each p and q, the cases that share their settings, and so one query."""
    grouped = defaultdict(lambda: defaultdict(list))
    for case in cases("cha/", "philentropy/", "parametric/", "bregman/"):
        measure = MEASURES.get(case["function"])
        if measure and not isinstance(measure.form, Whole) and measure.parameter != "matrix":
            (_, p), (_, q), *rest = case["input"].items()
            settings = {KEYWORDS.get(key, key): value for key, value in rest} | {"base": BASES.get(case.get("unit"))}
            grouped[tuple(p), tuple(q)][tuple(settings.items())].append(case)
    return grouped


def values_of(rows):
    for _, value, is_infinite, _, problem in rows:
        assert problem is None
        assert (value is None) == (is_infinite == 1)
    return {name: math.inf if is_infinite else value for name, value, is_infinite, *_ in rows}


def run(engine, measure, columns, **settings):
    table = engine.create(pl.DataFrame(columns, strict=False)).table
    return engine.execute(sql(measure, dialect=engine.name, table=table, **settings))


def measured(engine, measure, p, q, **settings):
    columns = {"p": pl.Series(p, dtype=pl.Float64), "q": pl.Series(q, dtype=pl.Float64)}
    return values_of(run(engine, measure, columns, p="p", q="q", **settings))
