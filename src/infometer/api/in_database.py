"""Divergences between two columns of a database, from the query that `sql` prints."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from sqlglot import exp

from infometer.api.sql import between_columns
from infometer.divergences.records import Measure
from infometer.errors import InputError, unknown_name
from infometer.options import as_list
from infometer.sources.databases.connection import Database, Session
from infometer.sources.statements.spelling import SPELLINGS
from infometer.sources.statements.steps import Steps


def _hold_text(session: Session, names: Sequence[str]) -> bool:
    """Judged by the first value of each column."""
    dialect = session.dialect
    for column in map(dialect.column, names):
        first = exp.select(exp.Var(this=column)).from_(exp.Var(this=session.database.relation)).limit(1)
        rows = session.rows(first.where(exp.Var(this=f"{column} IS NOT NULL")).sql(dialect.name))
        if rows and isinstance(rows[0][0], str | bytes | bool):
            return True
    return False


def in_database(
    database: Database, columns: Any, measures: Mapping[str, Measure], **how: Any
) -> tuple[list[str], dict[str, float]]:
    """The two columns, and each measure's value. `how` holds the keywords of `between_columns`."""
    steps = Steps(SPELLINGS[database.dialect.name], database.relation)
    samples, columns = how.get("samples"), [name for name in as_list(columns) if name is not None]
    with database.session() as session:
        known = [name for name, _ in session.described()]
        if not columns and samples is None and len(known) == 2:
            columns = known
        if samples is not None and not how.get("categorical"):
            how["categorical"] = _hold_text(session, [name for name in as_list(samples) if name in known])
        statement, names = between_columns(steps, measures, columns, **how), columns or as_list(samples)
        for name in names:
            if name not in known:
                raise unknown_name("column", name, known)
        rows = session.rows(statement)
    if problem := rows[0][-1]:
        side, _, rest = problem.partition(" ")
        raise InputError(f"Column {names[side == 'q']!r} {rest}." if side in ("p", "q") else f"{problem}.")
    values = {}
    for name, (_, value, is_infinite, *_) in zip(measures, rows, strict=True):
        if not is_infinite and (value is None or math.isnan(value)):
            raise InputError(f"{name} overflows in the engine's arithmetic. Rescale the columns.")
        values[name] = math.inf if is_infinite else float(value)
    return names, values
