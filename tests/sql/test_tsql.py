"""No SQL Server runs here. T-SQL goes through Microsoft's parser, and is read for what a parser lets pass."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import sqlglot
from sqlglot import exp

from infometer.api.sql import sql
from infometer.sources.statements.spelling import SPELLINGS
from infometer.sources.sums.in_sql import Readers, label_expression, sums_query
from infometer.sources.sums.rule import Indicator, Quantity, Rule
from tests.reference import check
from tests.sql.running import reference_queries, values_of

WHERE = {"dialect": "tsql", "table": "Physics.[Prob]]abilities; é]"}
FUNCTIONS = {
    "ABS",
    "CAST",
    "COALESCE",
    "COUNT_BIG",
    "EXP",
    "FLOOR",
    "LOG",
    "MAX",
    "MIN",
    "NULLIF",
    "POWER",
    "SQRT",
    "SUM",
}
KEYWORDS = {"AND", "AS", "ELSE", "FROM", "IN", "JOIN", "NOT", "OR", "OVER", "SELECT", "THEN", "VALUES", "WHEN", "WHERE"}


@pytest.fixture(scope="module")
def statements():
    dialect = SPELLINGS["tsql"].dialect
    readers = Readers(SPELLINGS["tsql"], dialect.column, dialect.column, lambda _, text: dialect.string(text))
    features = (Quantity("a", 0.5, -3),), (Indicator("b", ("é'", None), outside=True),)
    rule = Rule(*features, np.arange(3.0), np.arange(-3.0, 3).reshape(3, 2), (2, 0, 1), False, True, True)
    return [
        *(sql("all", **WHERE, p="select", q="a]b", order=order, trials=3) for order in (0.01, 0.5, 1.001, 3)),
        sql("shannon", **WHERE, p="p", q="q", normalize=True, base=2),
        *(sql("js", **WHERE, samples=("a", "b"), categorical=labels) for labels in (False, True)),
        sql("cmi", **WHERE, x=["a", "b"], y="c", given="d", missing="drop"),
        sums_query(rule, readers, "[T] AS t", "t.[w]"),
        f"SELECT {label_expression(rule, readers)} AS cluster FROM [T] AS t",
    ]


def test_microsofts_parser_accepts_it(statements):
    parser = shutil.which("maxdop", path=os.pathsep.join([str(Path(sys.executable).parent), *os.get_exec_path()]))
    if parser is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("maxdop is not installed")

    def status(text):
        return subprocess.run([parser, "--parser-version", "2016"], input=text.encode(), capture_output=True).returncode

    assert status(";\n".join(statements)) == 0
    assert status(statements[4] + " LIMIT 1") == 1


def test_traps_that_parse(statements):
    for statement in statements:
        code = re.sub(r"--.*|\[(?:[^\]]|\]\])*\]|'(?:[^']|'')*'", " ", statement)
        assert set(re.findall(r"\b([A-Z_]+) ?\(", code)) <= FUNCTIONS | KEYWORDS | {"NVARCHAR", "VARBINARY"}
        assert not re.search(r"GROUP BY \d|::|\d\.\d+(?![\de])|POWER\((?!NULLIF)|LOG\((?!NULLIF)", code)
        depths = np.cumsum([1 if word == "CASE" else -1 for word in re.findall(r"\b(CASE|END)\b", code)])
        assert depths.max() <= 10
        for division in sqlglot.parse_one(statement, read="tsql").find_all(exp.Div):
            assert not division.right.find(exp.Column) or isinstance(division.right, exp.Nullif)
    assert "N'é'''" in statements[-1]


def test_its_arithmetic_gives_the_reference_values(duckdb):
    """With T-SQL's names for functions, types and quotes replaced, it runs on DuckDB."""
    for (p, q), queries in list(reference_queries().items())[:6]:
        cells = " UNION ALL ".join(f"SELECT {a!r}e0 AS p, {b!r}e0 AS q" for a, b in zip(p, q, strict=True))
        for settings, cases in queries.items():
            text = sql(
                [case["function"] for case in cases], dialect="tsql", query=cells, p="p", q="q", **dict(settings)
            )
            for own, other in (
                ("LOG(", "LN("),
                ("COUNT_BIG", "COUNT"),
                ("FLOAT", "DOUBLE"),
                ("[p]", "p"),
                ("[q]", "q"),
            ):
                text = text.replace(own, other)
            found = values_of(duckdb.execute(text))
            for case in cases:
                check(case, found[case["function"]])
