"""How each engine's driver connects, holds a read-only snapshot, and cancels a query."""

import copy
import re
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from types import SimpleNamespace
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

from infometer.errors import InputError

_SECONDS_TO_CONNECT = 15
_SQLITE_STEPS_BETWEEN_SIGNALS = 200_000
_FLAGS = {"true": True, "false": False}

Undo = Callable[[], Any]


@dataclass(frozen=True)
class Driver:
    module: str
    extra: str
    connect: Callable[[Any, str], Any]
    """From the module and a URL."""
    begin: Callable[[Any], Undo]
    """Starts reading, inside the caller's own transaction if there is one. Returns what puts things back."""
    execute: Callable[[Any, str], Any]
    """Returns a cursor that yields tuples. Ctrl-C stops the engine too."""
    is_lost: Callable[[Any], bool] = lambda connection: False

    def imported(self, title: str) -> Any:
        try:
            return import_module(self.module)
        except ImportError:
            raise InputError(
                f"{title} needs the driver {self.module}. Install it with: pip install 'infometer[{self.extra}]'"
            ) from None


def _file(url: str) -> Path:
    """As in SQLAlchemy: three slashes before a relative path, and four before an absolute one."""
    path = Path(unquote(url.partition("://")[2].removeprefix("/"))).expanduser()
    if not path.is_file():
        scheme = url.partition(":")[0]
        raise InputError(
            f"There is no database file {str(path)!r}. Write {scheme}:///relative/path or {scheme}:////absolute/path."
        )
    return path.resolve()


def _server(url: str, default_port: int) -> dict[str, Any]:
    parts = urlsplit(url)
    named = {"user": parts.username, "password": parts.password, "database": parts.path.lstrip("/")}
    further = {
        key: value if key in named else int(value) if value.isdigit() else _FLAGS.get(value.lower(), value)
        for key, value in parse_qsl(parts.query)
    }
    given = {key: unquote(value) for key, value in named.items() if value}
    return {"host": parts.hostname or "localhost", "port": parts.port or default_port, **given, **further}


def _connect_duckdb(duckdb: Any, url: str) -> Any:
    try:
        return duckdb.connect(str(_file(url)), read_only=True)
    except duckdb.ConnectionException:  # This process has it open for writing, and DuckDB allows one mode.
        return duckdb.connect(str(_file(url)))


def _begin_duckdb(connection: Any) -> Undo:
    # A second BEGIN would abort the caller's transaction, and only within one does the number stay the same.
    first, second = (connection.execute("SELECT txid_current()").fetchall() for _ in range(2))
    if first == second:
        return lambda: None
    connection.execute("BEGIN TRANSACTION READ ONLY")
    return connection.rollback


def _cancellable(work: Callable[[], Any], cancel: Callable[[], Any]) -> Any:
    """For a driver that waits in C, deaf to signals."""
    with ThreadPoolExecutor(1) as pool:
        try:
            return pool.submit(work).result()
        except KeyboardInterrupt:
            cancel()
            raise


def _execute_duckdb(connection: Any, sql: str) -> Any:
    rows = _cancellable(lambda: connection.execute(sql).fetchall(), connection.interrupt)
    return SimpleNamespace(description=connection.description, fetchall=lambda: rows)


def _begin_sqlite(connection: Any) -> Undo:
    (was_read_only,), own = _execute_sqlite(connection, "PRAGMA query_only").fetchone(), not connection.in_transaction
    connection.execute("PRAGMA query_only = 1")
    if own:
        connection.execute("BEGIN")

    def undo() -> None:
        connection.execute(f"PRAGMA query_only = {was_read_only}")
        if own and connection.in_transaction:
            connection.execute("ROLLBACK")

    return undo


def _execute_sqlite(connection: Any, sql: str) -> Any:
    cursor = connection.cursor()
    cursor.row_factory = None
    # Python handles a signal only while it runs Python code.
    connection.set_progress_handler(lambda: None, _SQLITE_STEPS_BETWEEN_SIGNALS)
    try:
        return cursor.execute(sql)
    except connection.OperationalError as error:
        if str(error) == "interrupted":
            raise KeyboardInterrupt from None
        raise
    finally:
        connection.set_progress_handler(None, 0)


def _connect_postgres(psycopg: Any, url: str) -> Any:
    settings = psycopg.conninfo.conninfo_to_dict(re.sub(r"^[^:]+", "postgresql", url))
    defaults = {"connect_timeout": _SECONDS_TO_CONNECT, "application_name": "infometer", "client_encoding": "utf8"}
    return psycopg.connect(**defaults | settings)


def _begin_postgres(connection: Any) -> Undo:
    own, autocommit = connection.info.transaction_status == 0, connection.autocommit
    if own:
        connection.autocommit = True
    settings = {
        "transaction_read_only": "on",
        "extra_float_digits": 3,
        "standard_conforming_strings": "on",
        "synchronize_seqscans": "off",  # Or a scan may start anywhere, and the sample would vary.
        "jit": "off",  # Compiling thousands of branches takes longer than running them.
        "work_mem": "'64MB'",
    }
    start = "BEGIN ISOLATION LEVEL REPEATABLE READ" if own else "SAVEPOINT infometer"
    connection.execute("; ".join([start, *(f"SET LOCAL {name} = {value}" for name, value in settings.items())]))

    def undo() -> None:
        connection.execute("ROLLBACK" if own else "ROLLBACK TO infometer; RELEASE infometer")
        if own:
            connection.autocommit = autocommit

    return undo


def _execute_postgres(connection: Any, sql: str) -> Any:
    """psycopg itself cancels the query on Ctrl-C."""
    return connection.cursor(row_factory=import_module("psycopg.rows").tuple_row).execute(sql, prepare=False)


def _connect_mysql(pymysql: Any, url: str) -> Any:
    return pymysql.connect(**{"connect_timeout": _SECONDS_TO_CONNECT, "charset": "utf8mb4"} | _server(url, 3306))


def _begin_mysql(connection: Any) -> Undo:
    _execute_mysql(connection, "DO 0")  # The driver learns the status only from a statement that returns no rows.
    if connection.server_status & 1:  # In the caller's transaction, which starting another would commit.
        return lambda: None
    _execute_mysql(connection, "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
    _execute_mysql(connection, "START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY")
    return connection.rollback


def _execute_mysql(connection: Any, sql: str) -> Any:
    cursor = connection.cursor(import_module("pymysql.cursors").Cursor)
    try:
        cursor.execute(sql)
    except KeyboardInterrupt:
        with copy.copy(connection) as second:  # The server listens to nothing else on a busy connection.
            second.connect()
            second.query(f"KILL QUERY {connection.thread_id()}")
        raise
    return cursor


def _connect_tsql(pymssql: Any, url: str) -> Any:
    settings = {"login_timeout": _SECONDS_TO_CONNECT, "appname": "infometer", "autocommit": True} | _server(url, 1433)
    connection = pymssql.connect(server=settings.pop("host"), port=str(settings.pop("port")), **settings)
    allowed = "SELECT snapshot_isolation_state FROM sys.databases WHERE database_id = DB_ID()"
    # Without snapshots, consistent counts need locks, for which writers wait.
    level = "SNAPSHOT" if _execute_tsql(connection, allowed).fetchall() == [(1,)] else "SERIALIZABLE"
    _execute_tsql(connection, f"SET TRANSACTION ISOLATION LEVEL {level}; BEGIN TRANSACTION")
    return connection


def _execute_tsql(connection: Any, sql: str) -> Any:
    cursor = connection.cursor(as_dict=False)
    _cancellable(lambda: cursor.execute(sql), connection._conn.cancel)
    return cursor


DRIVERS = {
    "duckdb": Driver("duckdb", "duckdb", _connect_duckdb, _begin_duckdb, _execute_duckdb),
    "sqlite": Driver(
        "sqlite3",
        "sqlite",
        lambda sqlite3, url: sqlite3.connect(f"{_file(url).as_uri()}?mode=ro", uri=True, check_same_thread=False),
        _begin_sqlite,
        _execute_sqlite,
    ),
    "postgres": Driver(
        "psycopg", "postgres", _connect_postgres, _begin_postgres, _execute_postgres, lambda each: each.closed
    ),
    "mysql": Driver("pymysql", "mysql", _connect_mysql, _begin_mysql, _execute_mysql, lambda each: not each.open),
    "tsql": Driver(
        "pymssql",
        "mssql",
        _connect_tsql,
        lambda connection: lambda: None,
        _execute_tsql,
        lambda each: not each._conn.connected,
    ),
}
