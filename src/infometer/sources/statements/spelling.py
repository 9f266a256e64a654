"""What the engines' arithmetic differs in, beyond what their `Dialect` records."""

import re
from dataclasses import dataclass

from infometer.errors import unknown_name
from infometer.sources.databases.dialects import DIALECTS, Dialect, dialect_named

_PLAIN_TEXT = re.compile(r"[A-Za-z0-9_ ,.:+-]*")
# In MySQL, true of numbers and of raw bytes.
_NO_CHARACTERS = "CHARSET({0}) = 'binary'"
_SPARK = Dialect(
    "spark",
    "Spark SQL",
    "DOUBLE",
    "BIGINT",
    "CAST(CAST({0} AS STRING) AS BINARY)",
    "X'{0}'",
    infinity="CAST('Infinity' AS DOUBLE)",
    has_nan=True,
)


@dataclass(frozen=True)
class Spelling:
    dialect: Dialect
    ln: str = "LN"
    extremes: tuple[str, str] | None = ("LEAST", "GREATEST")
    underflow_fails: bool = False
    number_test: str | None = None
    """Where text would be cast to 0 without complaint."""
    binary_test: str | None = None
    """Where raw bytes would not survive being read as text."""
    fence: str = ""
    """Ends a subquery whose columns would otherwise be computed anew wherever they are used."""
    careful: bool = False
    """Whether log1p and expm1 must keep every digit near 0."""

    @property
    def overflow_fails(self) -> bool:
        return self.underflow_fails or self.dialect.infinity is None

    def count(self, value: str = "*") -> str:
        return self.dialect.count_rows.replace("*", value)

    def number_tests(self, column: str) -> list[str]:
        return [self.number_test.format(column)] if self.number_test else []

    def label(self, column: str) -> str:
        """Any column as bytes that differ wherever its values do."""
        text = self.dialect.as_bytes(column)
        if self.binary_test is None:
            return text
        return f"CASE WHEN {self.binary_test.format(column)} THEN CAST({column} AS BINARY) ELSE {text} END"

    def text(self, text: str) -> str:
        return f"'{text}'" if _PLAIN_TEXT.fullmatch(text) else self.dialect.string(text)


SPELLINGS = {
    "duckdb": Spelling(DIALECTS["duckdb"]),
    "sqlite": Spelling(
        DIALECTS["sqlite"],
        extremes=("MIN", "MAX"),
        number_test="TYPEOF({0}) IN ('integer', 'real')",
        fence=" LIMIT -1 OFFSET 0",
    ),
    "postgres": Spelling(DIALECTS["postgres"], underflow_fails=True, fence=" OFFSET 0"),
    "mysql": Spelling(DIALECTS["mysql"], number_test=_NO_CHARACTERS, binary_test=_NO_CHARACTERS),
    # LEAST and GREATEST came only with SQL Server 2022.
    "tsql": Spelling(DIALECTS["tsql"], ln="LOG", extremes=None),
    "spark": Spelling(_SPARK),
}


def spelling_named(name: str) -> Spelling:
    name = str(name).partition(":")[0].partition("+")[0]  # Of a URL, only the scheme: the rest may hold a password.
    if name.lower() in ("spark", "sparksql", "databricks"):
        return SPELLINGS["spark"]
    try:
        return SPELLINGS[dialect_named(name).name]
    except ValueError:
        raise unknown_name("dialect", name, SPELLINGS) from None
