"""What each column holds, and the SQL that gives it as a double or as bytes."""

import math
from dataclasses import dataclass

import numpy as np

from infometer.sources.cleaning import numeric_codes
from infometer.sources.databases.connection import Session
from infometer.sources.databases.dialects import Dialect
from infometer.sources.source import Request

BATCH = 100
"""Columns in one scan: far enough below every engine's limits on select lists and unions."""

_TYPE_NAMES = {
    "number": "tinyint smallint int integer bigint hugeint utinyint usmallint uinteger ubigint uhugeint "
    "float real double decimal numeric money smallmoney",
    "boolean": "boolean bit",
    "date": "date",
    "moment": "timestamp timestamp_s timestamp_ms timestamp_ns datetime datetime2 smalldatetime datetimeoffset",
    "duration": "time interval",
    "binary": "blob binary varbinary image",
    "nested": "struct map union geometry geography",
}
_TYPE_CODES = {
    "postgres": {
        "number": (20, 21, 23, 700, 701, 1700),
        "money": (790,),
        "boolean": (16,),
        "date": (1082,),
        "moment": (1114, 1184),
        "duration": (1083, 1186),
    },
    "mysql": {
        "number": (0, 1, 2, 3, 4, 5, 8, 9, 13, 16, 246),
        "date": (10,),
        "moment": (7, 12),
        "duration": (11,),
        "json": (245,),
    },
}
_TIME_TYPES = {"date": np.dtype("M8[D]"), "moment": np.dtype("M8[us]"), "duration": np.dtype("m8[us]")}
# No time zone of the session may enter.
_TIMES = {
    "duckdb": {"date": "EPOCH({0}) / 86400", "moment": "EPOCH_US({0})", "duration": "EPOCH_US({0})"},
    "postgres": {
        "date": "EXTRACT(EPOCH FROM {0}) / 86400",
        "moment": "EXTRACT(EPOCH FROM {0}) * 1000000",
        "duration": "EXTRACT(EPOCH FROM {0}) * 1000000",
    },
    "mysql": {
        "date": "DATEDIFF({0}, '1970-01-01')",
        "moment": "TIMESTAMPDIFF(MICROSECOND, '1970-01-01', {0})",
        # TIME_TO_SEC would drop the fraction.
        "duration": "TIMESTAMPDIFF(MICROSECOND, '1970-01-01', TIMESTAMP('1970-01-01', {0}))",
    },
    "sqlite": {
        "date": "JULIANDAY({0}) - 2440587.5",
        "moment": "ROUND((JULIANDAY({0}) - 2440587.5) * 86400000) * 1000",
    },
    "tsql": {
        "date": "DATEDIFF(DAY, '19700101', {0})",
        "moment": "DATEDIFF_BIG(MICROSECOND, '19700101', {0})",
        "duration": "DATEDIFF_BIG(MICROSECOND, CAST('00:00' AS TIME), {0})",
    },
}
_BINARY_AS_TEXT = {"duckdb": "LOWER(HEX({0}))", "tsql": "LOWER(CONVERT(VARCHAR(MAX), CAST({0} AS VARBINARY(MAX)), 2))"}


@dataclass(frozen=True)
class Field:
    value: str
    """NULL where it is missing."""
    is_number: bool
    time_type: np.dtype | None = None
    spells_numbers: bool = False
    """Whether the labels are numbers that were declared categorical."""
    problem: str = ""


def _kind_named(type_name: str) -> str:
    word = "map" if type_name.endswith("]") else type_name.lower().replace("(", " ").split()[0]
    return next((kind for kind, words in _TYPE_NAMES.items() if word in words.split()), "text")


def declared_kinds(session: Session) -> list[tuple[str, str]]:
    """Each column's name and kind. In SQLite the kind is empty: values have types there, and columns do not."""
    dialect, described = session.dialect, session.described()
    if dialect.name == "tsql":
        query = dialect.string(f"SELECT * FROM {session.database.relation}")
        described = session.rows(
            f"SELECT name, system_type_name FROM sys.dm_exec_describe_first_result_set({query}, NULL, 0) "
            "ORDER BY column_ordinal"
        )
    if codes := _TYPE_CODES.get(dialect.name):
        kinds = {code: kind for kind, own in codes.items() for code in own}
        return [(name, kinds.get(code, "text")) for name, code in described]
    return [(name, "" if dialect.name == "sqlite" else _kind_named(str(code))) for name, code in described]


def sqlite_kinds(session: Session, names: list[str], request: Request) -> dict[str, str]:
    """From the values, in one scan. A stray word must not pass for a number, as a cast would make it."""
    dialect = session.dialect
    blanks = ", ".join(map(dialect.string, ("", *request.reading.na_values)))
    # 0 missing, 1 a number, 2 and 3 a fraction and a whole number as text, 4 a date, 5 a moment, 6 text, 7 a blob.
    tests = (
        "CASE WHEN TYPEOF({0}) IN ('integer', 'real') THEN 1 WHEN {0} IS NULL OR TRIM({0}) IN ({1}) THEN 0 "
        "WHEN TYPEOF({0}) = 'blob' THEN 7 WHEN CAST({0} AS NUMERIC) = {0} THEN IIF({0} GLOB '*[.eE]*', 2, 3) "
        "WHEN {0} GLOB '????-??-??*' AND JULIANDAY({0}) IS NOT NULL THEN IIF(LENGTH({0}) = 10, 4, 5) ELSE 6 END"
    )
    selected = ", ".join(f"GROUP_CONCAT(DISTINCT {tests.format(dialect.column(name), blanks)})" for name in names)
    (row,), kinds = session.rows(f"SELECT {selected} FROM {session.database.relation}"), {}
    for name, listed in zip(names, row, strict=True):
        found = set(listed) - {",", "0"}
        if found <= set("123") and found != {"3"}:  # Text of digits alone is meant as labels.
            kinds[name] = "number" if found <= {"1"} and "0" not in listed else "loose number"
        elif found <= set("45"):
            kinds[name] = "moment" if "5" in found else "date"
        else:
            kinds[name] = "text"
            if found & set("12") and name not in request.reading.text_columns:
                request.notes.append(
                    f"{name!r} holds both numbers and text, and was counted as labels. "
                    "If the text means missing, name it in `na_values`."
                )
    return kinds


def _as_text(dialect: Dialect, column: str, kind: str) -> str:
    if kind == "boolean":
        mark = " = 1" * (dialect.name == "tsql")
        return f"CASE WHEN {column}{mark} THEN 'true' WHEN NOT ({column}{mark}) THEN 'false' END"
    if kind == "binary":
        return _BINARY_AS_TEXT[dialect.name].format(column)
    if kind == "text" and dialect.name == "mysql":
        return f"IF(CHARSET({column}) = 'binary', LOWER(HEX({column})), CONVERT({column} USING utf8mb4))"
    if dialect.name == "sqlite":
        return f"IIF(TYPEOF({column}) = 'blob', LOWER(HEX({column})), {column})"
    return column


def number_value(dialect: Dialect, column: str, na_values: tuple[str, ...]) -> str:
    """A double, which is NULL for NaN and for the numbers among `na_values`."""
    value = dialect.without_nan(dialect.double(column))
    with np.errstate(over="ignore"):  # A 32-bit column holds the code rounded.
        codes = {each for code in numeric_codes(na_values) for each in (code, float(np.float32(code)))}
    spelled = ", ".join(dialect.number(code) for code in sorted(codes) if not math.isnan(code))
    return f"CASE WHEN {value} NOT IN ({spelled}) THEN {value} END" if spelled else value


def field_of(dialect: Dialect, name: str, kind: str, request: Request) -> Field:
    column, na_values = dialect.column(name), request.reading.na_values
    if kind == "nested":
        return Field(dialect.as_bytes("NULL"), False, problem="holds nested values, which cannot be counted")
    if kind in ("text", "json", "boolean", "binary") or name in request.reading.text_columns:
        return Field(dialect.as_bytes(_as_text(dialect, column, kind)), False, spells_numbers=kind.endswith("number"))
    if kind in _TIME_TYPES:
        return Field(dialect.double(_TIMES[dialect.name][kind].format(column)), True, _TIME_TYPES[kind])
    if kind == "loose number":
        column = f"IIF(CAST({column} AS NUMERIC) = {column}, {column}, NULL)"
    return Field(number_value(dialect, f"CAST({column} AS NUMERIC)" if kind == "money" else column, na_values), True)
