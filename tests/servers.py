"""Real database engines for the tests: throw-away servers on loopback, and files.

Use the fixture `engine` for each of them in turn, or `duckdb`, `sqlite`, `postgres` or `mysql` for one.
"""

import getpass
import itertools
import os
import shutil
import socket
import sqlite3
import subprocess
import tempfile
import time
from contextlib import closing, contextmanager
from dataclasses import dataclass
from glob import glob
from pathlib import Path

import polars as pl
import pytest

from infometer.sources.databases.connection import database
from infometer.sources.databases.dialects import DIALECTS

ENGINES = ("duckdb", "sqlite", "postgres", "mysql")
PASSWORD = "s3cret-Passw0rd"
_SECONDS_TO_START = 120
_TYPES = {pl.Float32: "FLOAT4", pl.Boolean: "BOOLEAN", pl.Date: "DATE", pl.Datetime: "TIMESTAMP", pl.String: "TEXT"}
_numbers = itertools.count()


@dataclass(frozen=True)
class Engine:
    name: str
    """The dialect's."""
    url: str
    """On a server, for a user who may only read."""
    connect: object
    """Makes a connection that may write, and commits each statement."""

    @property
    def dialect(self):
        return DIALECTS[self.name]

    def execute(self, *statements):
        """Returns the rows of the last one."""
        with closing(self.connect()) as connection:
            cursor = connection.cursor()
            for statement in statements:
                cursor.execute(statement)
            return list(cursor.fetchall()) if cursor.description else []

    def _type(self, dtype):
        if dtype == pl.Datetime and self.name == "mysql":
            return "DATETIME(6)"
        return _TYPES.get(dtype.base_type(), "BIGINT" if dtype.is_integer() else self.dialect.double_type)

    def create(self, frame, name=None):
        """Store a Polars frame as a new table, and return it as `im.database` does. `.table` is its name."""
        name = name or f"table_{next(_numbers)}"
        quoted = self.dialect.quoted(name)
        columns = ", ".join(f"{self.dialect.quoted(each)} {self._type(dtype)}" for each, dtype in frame.schema.items())
        with closing(self.connect()) as connection:
            cursor = connection.cursor()
            cursor.execute(f"CREATE TABLE {quoted} ({columns})")
            if self.name == "duckdb":
                cursor.register("frame", frame.to_arrow())
                cursor.execute(f"INSERT INTO {quoted} SELECT * FROM frame")
            elif self.name == "postgres":
                with cursor.copy(f"COPY {quoted} FROM STDIN (FORMAT csv)") as copy:
                    for part in frame.iter_slices(50_000):
                        copy.write(part.write_csv(include_header=False))
                cursor.execute(f"ANALYZE {quoted}")
            else:
                plain = frame.fill_nan(None).with_columns(pl.selectors.temporal().cast(pl.String))
                mark, target = ("?", quoted) if self.name == "sqlite" else ("%s", quoted.replace("%", "%%"))
                cursor.execute("BEGIN")
                cursor.executemany(f"INSERT INTO {target} VALUES ({', '.join([mark] * frame.width)})", plain.rows())
                cursor.execute("COMMIT")
        return database(self.url, table=name)


class MissingServer(Exception):
    pass


def _program(name, *folders):
    found = shutil.which(name, path=os.pathsep.join([*folders, os.environ.get("PATH", ""), "/usr/sbin"]))
    if found is None:
        raise MissingServer(f"{name} is not installed")
    return found


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextmanager
def _running(command, connect, folder, stop_signal, **how):
    with open(folder / "log", "w") as log:
        server = subprocess.Popen(command, stdout=log, stderr=log, cwd=folder, **how)
    try:
        deadline = time.monotonic() + _SECONDS_TO_START
        while True:
            try:
                connect().close()
                break
            except Exception:
                if server.poll() is not None or time.monotonic() > deadline:
                    raise RuntimeError(f"The server did not start:\n{(folder / 'log').read_text()}") from None
                time.sleep(0.1)
        yield
    finally:
        server.send_signal(stop_signal)
        server.wait()


@contextmanager
def postgres_server():
    import psycopg

    folders = sorted(glob("/usr/lib/postgresql/*/bin"), reverse=True)
    initdb, server, port = _program("initdb", *folders), _program("postgres", *folders), free_port()
    user = {"user": "nobody"} if os.geteuid() == 0 else {}  # It refuses to run as root.
    with tempfile.TemporaryDirectory(prefix="infometer-postgres-") as scratch:
        folder = Path(scratch)
        (folder / "password").write_text(PASSWORD)
        if user:
            shutil.chown(folder, **user)
        setup = [initdb, "-D", "data", "-U", "owner", "-A", "scram-sha-256", "--pwfile=password", "-E", "UTF8"]
        subprocess.run([*setup, "--no-locale", "-N"], cwd=folder, check=True, capture_output=True, **user)
        address = f"{PASSWORD}@127.0.0.1:{port}/postgres"

        def connect():
            return psycopg.connect(f"postgresql://owner:{address}", autocommit=True)

        command = [server, "-D", "data", "-h", "127.0.0.1", "-p", str(port), "-k", "", "-c", "fsync=off"]
        with _running(command, connect, folder, 3, **user):  # SIGQUIT, which it passes on to its children.
            engine = Engine("postgres", f"postgresql://reader:{address}", connect)
            engine.execute(f"CREATE USER reader PASSWORD '{PASSWORD}' IN ROLE pg_read_all_data")
            yield engine


@contextmanager
def mysql_server():
    import pymysql

    install, server, port = _program("mariadb-install-db"), _program("mariadbd"), free_port()
    with tempfile.TemporaryDirectory(prefix="infometer-mariadb-") as scratch:
        folder = Path(scratch)
        shared = ["--no-defaults", f"--datadir={folder}/data", f"--tmpdir={folder}", "--innodb-log-file-size=16M"]
        shared += [f"--user={getpass.getuser()}", "--innodb-flush-method=nosync"]
        subprocess.run([install, *shared, "--skip-test-db"], check=True, capture_output=True)
        (folder / "start.sql").write_text(
            "CREATE DATABASE lab CHARACTER SET utf8mb4;\n"
            f"GRANT ALL ON *.* TO owner@'127.0.0.1' IDENTIFIED BY '{PASSWORD}';\n"
            f"GRANT SELECT ON lab.* TO reader@'127.0.0.1' IDENTIFIED BY '{PASSWORD}';\n"
        )

        def connect():
            return pymysql.connect(
                host="127.0.0.1", port=port, user="owner", password=PASSWORD, database="lab", autocommit=True
            )

        command = [server, *shared, "--bind-address=127.0.0.1", f"--port={port}", f"--socket={folder}/socket"]
        with _running([*command, "--skip-name-resolve", f"--init-file={folder}/start.sql"], connect, folder, 9):
            yield Engine("mysql", f"mysql://reader:{PASSWORD}@127.0.0.1:{port}/lab", connect)


def _served(server):
    try:
        with server() as engine:
            yield engine
    except (MissingServer, ImportError) as error:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(str(error))


@pytest.fixture(scope="session")
def postgres():
    yield from _served(postgres_server)


@pytest.fixture(scope="session")
def mysql():
    yield from _served(mysql_server)


@pytest.fixture(scope="session")
def sqlite(tmp_path_factory):
    path = tmp_path_factory.mktemp("sqlite") / "lab.db"
    engine = Engine("sqlite", f"sqlite:///{path}", lambda: sqlite3.connect(path, isolation_level=None))
    engine.execute("PRAGMA journal_mode = WAL")
    return engine


@pytest.fixture(scope="session")
def duckdb(tmp_path_factory):
    import duckdb

    path = tmp_path_factory.mktemp("duckdb") / "lab.duckdb"
    with duckdb.connect(path):  # Held open, so that tests can write while a job reads.
        yield Engine("duckdb", f"duckdb:///{path}", lambda: duckdb.connect(path))


@pytest.fixture(scope="session", params=ENGINES)
def engine(request):
    return request.getfixturevalue(request.param)
