"""A table or a query in a database, and the read-only sessions in which it is counted."""

from __future__ import annotations

import os
import re
import weakref
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from threading import RLock
from typing import TYPE_CHECKING, Any, Self
from urllib.parse import unquote

from infometer.errors import InputError
from infometer.sources.databases.dialects import DIALECTS, Dialect, dialect_named, relation_named
from infometer.sources.databases.drivers import DRIVERS
from infometer.sources.sessions import open_sessions

if TYPE_CHECKING:
    from infometer.sources.source import Request, Source

_SCHEME = re.compile(r"([a-zA-Z][a-zA-Z0-9]*)(\+\w+)?://")
_PASSWORD_SETTING = re.compile(r"(?i)[?&;]\w*(?:password|passwd|pwd)=([^&]*)")
_NO_TABLE = re.compile(
    r"no such table|(relation|schema|Table with name) .* does not exist|Table .* doesn't exist|Invalid object name"
)
_LONGEST_CAUSE = 300

_borrowed: weakref.WeakValueDictionary[int, Session] = weakref.WeakValueDictionary()


def _secrets(url: str) -> list[str]:
    """The passwords in a URL, and the pieces into which a driver could cut one that is not escaped."""
    password = url.partition("://")[2].rpartition("@")[0].partition(":")[2]
    whole = [password, *_PASSWORD_SETTING.findall(url)]
    pieces = [piece for each in whole for piece in (each, unquote(each), *re.split(r"[@/:?#&\[\]]", each))]
    return sorted(set(filter(None, pieces)), key=len, reverse=True)


def _dialect_of(connection: Any) -> Dialect:
    modules = {each.__module__.lstrip("_").partition(".")[0] for each in type(connection).__mro__}
    for name, driver in DRIVERS.items():
        if driver.module in modules and hasattr(connection, "cursor") and not hasattr(connection, "__aenter__"):
            return DIALECTS[name]
    raise InputError(
        "A database is a URL, such as postgresql://user@host/name or sqlite:///file.db, or a connection from "
        f"{', '.join(each.module for each in DRIVERS.values())}. This {type(connection).__name__} is neither."
    )


class Database:
    """What `database` returns. It holds no connection of its own between jobs."""

    def __init__(self, location: Any, table: str | Sequence[str] | None = None, query: str | None = None) -> None:
        if hasattr(url := getattr(location, "url", location), "render_as_string"):  # From SQLAlchemy.
            location = url.render_as_string(hide_password=False)
        self._location = location
        scheme = _SCHEME.match(location) if isinstance(location, str) else None
        self.dialect = dialect_named(scheme[1]) if scheme else _dialect_of(location)
        self.table = table
        self.relation = relation_named(table, query, self.dialect)
        """For a FROM clause, under the alias `t`."""

    def __repr__(self) -> str:
        return f"<{'query' if self.table is None else f'table {self.table!r}'} in {self.dialect.title}>"

    def session(self) -> Session:
        """One snapshot, which ends with `with`, with `closing_sessions`, or when nothing refers to it."""
        return Session(self, self._location)

    def open_source(self, request: Request) -> Source:
        from infometer.sources.databases.opening import open_table

        return open_table(self, request)


class Session:
    """A read-only transaction. A driver's errors become `InputError`s that show no password."""

    def __init__(self, database: Database, location: Any) -> None:
        self.database, self.dialect, self._driver = database, database.dialect, DRIVERS[database.dialect.name]
        self._secrets, self._lock = _secrets(location) if isinstance(location, str) else [], RLock()
        cleanup = ExitStack()
        self.close = weakref.finalize(self, _quietly_close, cleanup)
        if isinstance(location, str):
            self._connection = self._connect(location)
            cleanup.callback(self._connection.close)
        else:
            self._connection = location
            # A connection holds one snapshot. An earlier session that is still in use goes on in the new one.
            if earlier := _borrowed.get(id(location)):
                earlier.close()
            _borrowed[id(location)] = self
        if scope := open_sessions.get():
            scope.callback(self.close)
        cleanup.callback(self._attempt(lambda: self._driver.begin(self._connection)))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def rows(self, sql: str) -> list[tuple[Any, ...]]:
        """Run a query in this engine's dialect."""
        return self._attempt(lambda: list(self._driver.execute(self._connection, sql).fetchall()))

    def described(self) -> list[tuple[str, Any]]:
        """The relation's columns: their names, and the driver's codes for their types."""
        sql = f"SELECT * FROM {self.database.relation} WHERE 1 = 0"

        def describe() -> list[tuple[str, Any]]:
            cursor = self._driver.execute(self._connection, sql)
            columns = [(each[0], each[1]) for each in cursor.description or ()]
            cursor.fetchall()
            return columns

        return self._attempt(describe)

    def _connect(self, url: str) -> Any:
        module = self._driver.imported(self.dialect.title)
        try:
            return self._driver.connect(module, url)
        except InputError:
            raise
        except Exception as error:
            cause = self._cause(error)
        # Raised out here, so that no traceback holds the driver's own error and the URL in it.
        raise InputError(
            f"Could not connect to {self.dialect.title}: {cause}. Check the URL, in which @ / : ? # and % "
            "in a password must be escaped, and that the database can be reached."
        )

    def _attempt(self, action: Any) -> Any:
        try:
            with self._lock:
                return action()
        except MemoryError:
            raise
        except Exception as error:
            cause = self._cause(error)
        title, table, lost = self.dialect.title, self.database.table, True
        with suppress(Exception):
            lost = self._driver.is_lost(self._connection)
        self.close()
        if lost:
            raise InputError(f"The connection to {title} was lost: {cause}. Connect again and repeat the run.")
        if table is not None and _NO_TABLE.search(cause):
            raise InputError(
                f"There is no table {table!r} in this {title} database. Check its spelling, case and schema."
            )
        raise InputError(f"{title} could not read {'the query' if table is None else repr(table)}: {cause}.")

    def _cause(self, error: Exception) -> str:
        said = error.args[-1] if error.args else ""
        text = os.fsdecode(said) if isinstance(said, str | bytes) else str(error)
        for secret in self._secrets:
            text = re.sub(rf"(?<![^\W_]){re.escape(secret)}(?![^\W_])", "***", text)
        return (text.strip().splitlines() or ["it is closed"])[0][:_LONGEST_CAUSE].rstrip(".")


def _quietly_close(cleanup: ExitStack) -> None:
    with suppress(Exception):  # A lost connection has no transaction left to end.
        cleanup.close()


def database(url_or_connection: Any, table: str | Sequence[str] | None = None, *, query: str | None = None) -> Database:
    """A table or a query in DuckDB, SQLite, PostgreSQL, MySQL, MariaDB or SQL Server, to pass to a job as `data`.

    The engine counts, and only counts move. Each job reads one snapshot, and writes nothing.

    Parameters
    ----------
    url_or_connection
        A URL such as "postgresql://user@host/name" or "sqlite:///file.db", or an open connection
        from duckdb, sqlite3, psycopg, pymysql or pymssql.
    table
        "table" or "schema.table", spelled as the database spells it.
    query
        In place of `table`: one SELECT statement, in the engine's own SQL.
    """
    return Database(url_or_connection, table, query)
