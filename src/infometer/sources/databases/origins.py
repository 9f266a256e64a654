"""Integers that doubles cannot tell apart are counted by their distance from one of them."""

from dataclasses import replace

from infometer.limits import EXACT_IN_FLOAT64
from infometer.sources.databases.connection import Session
from infometer.sources.databases.dialects import Dialect
from infometer.sources.databases.fields import Field
from infometer.sources.databases.profiling import Profiled
from infometer.sources.databases.queries import Queries

_FITS_IN_DECIMAL = 1e37


def may_be_rounded(profiled: Profiled) -> bool:
    """Whether it has few doubles, and large ones. Among many, rounding hardly moves a bin."""
    column = profiled.coder.fine
    if column.time_type is not None or not (profile := column.profiles[0])["present"] or profile["unresolved"]:
        return False
    return bool(EXACT_IN_FLOAT64 <= max(-profile["lowest"], profile["highest"]) < _FITS_IN_DECIMAL)


def _exact(dialect: Dialect, name: str) -> str:
    return f"CAST({dialect.column(name)} AS DECIMAL(38, 0))"


def origins_of(session: Session, queries: Queries, fields: dict[str, Field]) -> dict[str, int]:
    """The lowest of each column's large values, in one scan."""
    dialect, large = session.dialect, session.dialect.number(EXACT_IN_FLOAT64)
    lowest = [
        f"MIN(CASE WHEN ABS({each.value}) >= {large} THEN {_exact(dialect, name)} END)" for name, each in fields.items()
    ]
    return dict(zip(fields, map(int, session.rows(queries.select(lowest))[0]), strict=True))


def measured_from(dialect: Dialect, name: str, field: Field, origin: int) -> Field:
    distance = dialect.double(f"{_exact(dialect, name)} - ({origin})")
    return replace(field, value=f"CASE WHEN {field.value} IS NOT NULL THEN {distance} END")
