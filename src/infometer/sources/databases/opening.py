"""From a database's table to a source: one snapshot, its columns, its rows and their weights."""

from collections import Counter
from dataclasses import replace

from infometer.errors import InputError, unknown_name
from infometer.sources.databases.connection import Database
from infometer.sources.databases.fields import declared_kinds
from infometer.sources.databases.queries import Rows
from infometer.sources.databases.source import DatabaseSource
from infometer.sources.source import Request

_MOST_WEIGHT = 2**50


def open_table(database: Database, request: Request) -> DatabaseSource:
    session, dialect = database.session(), database.dialect
    kinds = declared_kinds(session)
    names = [name for name, _ in kinds]
    for name, times in Counter(names).most_common(1):
        if times > 1:
            raise InputError(f"{times} columns are named {name!r}. Give each column its own name.")
    used = Rows(dialect, database.relation.sql(dialect.name))
    ((rows,),) = session.rows(used.select([dialect.count_rows]))
    if not rows or not names:
        raise InputError(f"The table has no {'rows' if names else 'columns'}.")
    encoding = session.rows("PRAGMA encoding")[0][0] if dialect.name == "sqlite" else dialect.encoding
    source = DatabaseSource(
        session=session,
        request=request,
        kinds=dict(kinds),
        used=used,
        encoding=encoding,
        names=names,
        notes=request.notes,
        rows=rows,
        drop_missing=request.drop_missing,
    )
    return source if request.weights is None else _weighted(source, request.weights)


def _weighted(source: DatabaseSource, name: str) -> DatabaseSource:
    if name not in source.names:
        raise unknown_name("column", name, source.names)
    field, dialect = source.fields([name])[name], source.session.dialect
    if not field.is_number or field.time_type is not None:
        raise InputError(f"The weights, {name!r}, must be numbers: how many times each row was seen.")
    weight = field.value
    whole = dialect.integer(weight) if dialect.name == "sqlite" else f"FLOOR({weight})"
    bad = f"SUM(CASE WHEN {weight} >= 0 AND {weight} = {whole} THEN 0e0 ELSE 1e0 END)"
    ((wrong, total),) = source.session.rows(source.used.select([bad, f"SUM({weight})"]))
    if wrong:
        raise InputError(
            f"The weights, {name!r}, must be whole numbers from 0 up that say how many times each row was seen, "
            f"but {int(wrong):,} of them {'are' if wrong > 1 else 'is'} not."
        )
    if not 0 < total <= _MOST_WEIGHT:
        raise InputError(f"The weights, {name!r}, add up to {total:g}. The total must be 1 to 2^50.")
    used = replace(source.used, conditions=(f"{weight} > 0",), weight=dialect.integer(weight))
    return replace(source, used=used, rows=int(total))
