"""The printed SQL, and clustering, on real Spark."""

import importlib.util
import math
import os
import shutil
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import polars as pl
import pytest

from infometer.api.divergence import divergence
from infometer.api.sql import sql
from tests.reference import check
from tests.sql.on_spark import answers
from tests.sql.running import reference_queries, values_of


def written(measure, rows, names=("p", "q"), **settings):
    query = f"SELECT * FROM VALUES {', '.join(rows)} AS v({', '.join(names)})"
    return sql(measure, dialect="spark", query=query, **settings)


def between(measure, p, q, **settings):
    return written(measure, [f"({a!r}D, {b!r}D)" for a, b in zip(p, q, strict=True)], p="p", q="q", **settings)


def test_spark(tmp_path):
    if not (importlib.util.find_spec("pyspark") and (shutil.which("java") or os.environ.get("JAVA_HOME"))):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("PySpark or Java is not installed")
    (p, q), queries = next(each for each in reference_queries().items() if 0 in each[0][0] and 0 in each[0][1])
    cases, settings = queries[("base", None),], {"order": 0.3, "trials": 2}
    others = ["common", "parametric", "bregman", "minkowski"]
    labels, odd = ["('a', 1)", "('A', 2)", "('a ', 2)", "(NULL, 4)"], ("`a``; é.`", "`select`")
    statements = [
        between([case["function"] for case in cases], p, q),
        between(others, p[1:3], q[1:3], normalize=True, **settings),
        written("entropy", labels, odd, x="a`; é.", given="select", base=2),
        written(["kl", "tv"], ["(1, 1)", "(1, 1)", "(2, 2)", "(3, 2)"], samples=("p", "q"), smooth=False),
    ]
    table = pl.DataFrame({"a.b": [0.1, 0.2, None, 0.3, 9.1, 9.3, None], "it's": [*"uuuuvv", None]})
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        rows, sizes, clusters = pool.submit(answers, statements, table, tmp_path).result()
    reference, every, entropy, samples = map(values_of, rows)
    for case in cases:
        check(case, reference[case["function"]])
    assert every == pytest.approx(divergence(p[1:3], q[1:3], others, normalize=True, **settings))
    assert entropy == {"conditional_entropy": pytest.approx(0.5)}
    assert samples == {"kl": math.inf, "tv": 0.25}
    assert (sizes, clusters) == ([4, 2], [0, 0, 0, 0, 1, 1, None])
