"""What each SQL engine spells differently. Every method gives SQL text, for one engine."""

import math
import re
import sys
from collections.abc import Sequence
from dataclasses import dataclass

import sqlglot
from sqlglot import exp
from sqlglot.tokens import TokenType

from infometer.errors import InputError, unknown_name

ALIAS = "t"
"""Columns are always qualified with it, since SQLite reads an unknown quoted name as a string."""

_NAME_PART = re.compile(r'(?:"((?:[^"]|"")+)"|`((?:[^`]|``)+)`|\[((?:[^\]]|\]\])+)\]|([^.]+))(?:\.(?=.)|\Z)', re.S)
_QUERY_STARTS = {"SELECT", "WITH", "VALUES", "FROM", "TABLE", "("}


@dataclass(frozen=True)
class Dialect:
    name: str
    """SQLGlot's name for it."""
    title: str
    double_type: str
    integer_type: str
    bytes_template: str
    """Any value as the bytes of its text, on which no collation has a say."""
    bytes_literal_template: str
    infinity: str | None = None
    has_nan: bool = False
    encoding: str = "utf-8"
    count_rows: str = "COUNT(*)"

    def quoted(self, name: str) -> str:
        return exp.to_identifier(name, quoted=True).sql(self.name)

    def column(self, name: str) -> str:
        return f"{ALIAS}.{self.quoted(name)}"

    def double(self, value: str) -> str:
        return f"CAST({value} AS {self.double_type})"

    def integer(self, whole: str) -> str:
        """For whole numbers only: some engines round others, and some truncate."""
        return f"CAST({whole} AS {self.integer_type})"

    def floor(self, amount: str) -> str:
        """Of a number of 0 or more. SQLite may lack FLOOR, but its cast truncates."""
        return self.integer(amount) if self.name == "sqlite" else f"FLOOR({amount})"

    def without_nan(self, double: str) -> str:
        """NULL in place of NaN, which equals itself and is above all numbers where it exists."""
        return f"NULLIF({double}, {self.double(self.string('NaN'))})" if self.has_nan else double

    def number(self, value: float) -> str:
        """A double with all its digits. Where there is no infinity, the largest double stands in."""
        if math.isinf(value):
            return "-" * (value < 0) + (self.infinity or repr(sys.float_info.max))
        spelled = repr(float(value))
        spelled += "e0" * ("e" not in spelled)
        return self.double(spelled) if self.name == "postgres" else spelled  # There, 1e-1 is a decimal.

    def string(self, text: str) -> str:
        if self.name == "mysql":  # What a backslash means depends on the server's mode.
            return f"_utf8mb4 X'{text.encode().hex()}'"
        return "N" * (self.name == "tsql") + exp.Literal.string(text).sql(self.name)

    def as_bytes(self, value: str) -> str:
        return self.bytes_template.format(value)

    def bytes_literal(self, value: bytes) -> str:
        return self.bytes_literal_template.format(value.hex())


DIALECTS = {
    each.name: each
    for each in (
        Dialect(
            "duckdb",
            "DuckDB",
            "DOUBLE",
            "BIGINT",
            "ENCODE(CAST({0} AS VARCHAR))",
            "UNHEX('{0}')",
            infinity="CAST('Infinity' AS DOUBLE)",
            has_nan=True,
        ),
        Dialect("sqlite", "SQLite", "REAL", "INTEGER", "CAST({0} AS BLOB)", "X'{0}'", infinity="9e999"),
        Dialect(
            "postgres",
            "PostgreSQL",
            "DOUBLE PRECISION",
            "BIGINT",
            "CONVERT_TO(CAST({0} AS TEXT), 'UTF8')",
            "DECODE('{0}', 'hex')",
            infinity="CAST('Infinity' AS DOUBLE PRECISION)",
            has_nan=True,
        ),
        Dialect("mysql", "MySQL", "DOUBLE", "SIGNED", "CAST(CONVERT({0} USING utf8mb4) AS BINARY)", "X'{0}'"),
        Dialect(
            "tsql",
            "SQL Server",
            "FLOAT",
            "BIGINT",
            "CAST(CAST({0} AS NVARCHAR(MAX)) AS VARBINARY(MAX))",
            "0x{0}",
            encoding="utf-16-le",
            count_rows="COUNT_BIG(*)",
        ),
    )
}
_OTHER_NAMES = {"postgresql": "postgres", "mariadb": "mysql", "mssql": "tsql", "sqlserver": "tsql", "sqlite3": "sqlite"}


def dialect_named(name: str) -> Dialect:
    found = DIALECTS.get(_OTHER_NAMES.get(name.lower(), name.lower()))
    if found is None:
        raise unknown_name("database engine", name, [*DIALECTS, *_OTHER_NAMES])
    return found


def _name_parts(name: str) -> list[str]:
    parts, position = [], 0
    while found := _NAME_PART.match(name, position):
        assert found.lastindex is not None
        closer = ('"', "`", "]", "")[found.lastindex - 1]
        parts.append(found[found.lastindex].replace(2 * closer, closer))
        position = found.end()
    return parts if position == len(name) else []


def _table_named(name: str | Sequence[str]) -> exp.Table:
    """`table`, `schema.table` or `database.schema.table`, each part quoted, under the alias `ALIAS`.

    A part that holds a dot is written in quotes or brackets. Nothing else in a name has a meaning.
    """
    parts = _name_parts(name) if isinstance(name, str) else name if isinstance(name, list | tuple) else []
    if not 1 <= len(parts) <= 3 or not all(isinstance(part, str) and part and "\0" not in part for part in parts):
        raise InputError(
            f"{name!r} is not a table's name. Write table or schema.table, and put a part that holds a dot in quotes."
        )
    identifiers = [exp.to_identifier(part, quoted=True) for part in reversed(parts)]
    return exp.Table(**dict(zip(("this", "db", "catalog"), identifiers, strict=False)), alias=_alias())


def _query_named(query: str, dialect: Dialect) -> exp.Subquery:
    """One query, exactly as it was written, under the alias `ALIAS`."""
    try:
        tokens = sqlglot.tokenize(query, read=dialect.name)
    except sqlglot.errors.TokenError:
        raise InputError("The query has a quote or a comment that is never closed.") from None
    while tokens and tokens[-1].token_type == TokenType.SEMICOLON:
        tokens.pop()
    depth, alone = 0, True
    for token in tokens:
        depth += (token.token_type == TokenType.L_PAREN) - (token.token_type == TokenType.R_PAREN)
        alone &= depth >= 0 and token.token_type != TokenType.SEMICOLON
    if not tokens or tokens[0].text.upper() not in _QUERY_STARTS or depth or not alone:
        raise InputError("query must be one SELECT statement, with its parentheses in pairs.")
    return exp.Subquery(this=exp.Var(this=query[: tokens[-1].end + 1]), alias=_alias())


def relation_named(table: str | Sequence[str] | None, query: str | None, dialect: Dialect) -> str:
    """A table or a query, as what follows FROM."""
    if (table is None) == (query is None):
        raise InputError("Name either a table (--table) or a query (--query) to read from.")
    return (_query_named(str(query), dialect) if table is None else _table_named(table)).sql(dialect.name)


def _alias() -> exp.TableAlias:
    return exp.TableAlias(this=exp.to_identifier(ALIAS))
