"""From a database's table to a source: one snapshot, its columns, its rows and their weights."""

from dataclasses import replace

from infometer.errors import InputError, unknown_name
from infometer.sources.checks import (
    check_distinct_names,
    check_total_weight,
    weights_not_numbers,
    weights_not_whole,
)
from infometer.sources.databases.connection import Database
from infometer.sources.databases.fields import declared_kinds
from infometer.sources.databases.queries import Queries
from infometer.sources.databases.source import DatabaseSource
from infometer.sources.source import Request


def open_table(database: Database, request: Request) -> DatabaseSource:
    session, dialect = database.session(), database.dialect
    kinds = declared_kinds(session)
    names = [name for name, _ in kinds]
    check_distinct_names(names)
    queries = Queries(dialect, database.relation)
    ((rows,),) = session.rows(queries.select([dialect.count_rows]))
    if not rows or not names:
        raise InputError(f"The table has no {'rows' if names else 'columns'}.")
    encoding = session.rows("PRAGMA encoding")[0][0] if dialect.name == "sqlite" else dialect.encoding
    source = DatabaseSource(
        session=session,
        request=request,
        kinds=dict(kinds),
        queries=queries,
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
        raise weights_not_numbers(name)
    weight = field.value
    bad = f"SUM(CASE WHEN {weight} >= 0 AND {weight} = {dialect.floor(weight)} THEN 0e0 ELSE 1e0 END)"
    ((wrong, total),) = source.session.rows(source.queries.select([bad, f"SUM({weight})"]))
    if wrong:
        raise weights_not_whole(name, f"{int(wrong):,} of them {'are' if wrong > 1 else 'is'} not")
    check_total_weight(name, total)
    queries = replace(source.queries, conditions=(f"{weight} > 0",), weight=dialect.integer(weight))
    return replace(source, queries=queries, rows=int(total))
