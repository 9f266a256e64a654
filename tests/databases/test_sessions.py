"""What goes wrong around a query, and T-SQL, which only a parser sees."""

import os
import re
import signal
import subprocess
import sys
import time
import traceback
from contextlib import closing
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import infometer as im
from infometer.sources.databases.coding import bin_code
from infometer.sources.databases.connection import database
from infometer.sources.databases.dialects import DIALECTS, relation_named
from infometer.sources.databases.queries import Queries
from infometer.sources.opening import open_source
from infometer.sources.sessions import closing_sessions
from tests.servers import PASSWORD

FRAME = pl.DataFrame({"x": [1, 2, 3, 4] * 5, "y": [0, 1] * 10})


@pytest.fixture(params=["postgres", "mysql"])
def server(request):
    return request.getfixturevalue(request.param)


def test_a_missing_table(engine):
    with pytest.raises(im.InputError, match="There is no table 'absent'"):
        im.rank(database(engine.url, "absent"), "y")


def test_a_missing_driver(postgres, monkeypatch):
    monkeypatch.setitem(sys.modules, "psycopg", None)
    with pytest.raises(im.InputError, match=r"pip install 'infometer\[postgres\]'"):
        im.rank(database(postgres.url, "any"), "y")


def test_a_password_is_never_shown(server):
    table = database(server.url.replace(PASSWORD, "wr0ng" + "%zzsecret"), "any")
    with pytest.raises(im.InputError, match="Could not connect") as caught:
        im.rank(table, "y")
    assert "zzsecret" not in "".join(traceback.format_exception(caught.value)) + repr(table)


def test_a_lost_connection(server):
    source, on_postgres = open_source(server.create(FRAME), {})[0], server.name == "postgres"
    ((own,),) = source.session.rows("SELECT pg_backend_pid()" if on_postgres else "SELECT CONNECTION_ID()")
    server.execute(f"SELECT pg_terminate_backend({own}, 5000)" if on_postgres else f"KILL {own}")
    with pytest.raises(im.InputError, match="was lost"):
        source.joint(["x"])


def test_counts_come_from_one_snapshot(engine):
    table = engine.create(FRAME)
    source = open_source(table, {})[0]
    engine.execute(f"DELETE FROM {table.table} WHERE x = 1")
    assert source.joint(["x"]).counts.tolist() == [5, 5, 5, 5]


def test_a_borrowed_connection_only_reads_and_is_given_back(engine):
    name = engine.create(FRAME).table
    with closing(engine.connect()) as connection:
        table = database(connection, name)
        with table.session() as session, pytest.raises(im.InputError, match=r"(?i)read.?only"):
            session.rows(f"DELETE FROM {name}")
        with pytest.raises(im.InputError), closing_sessions():
            im.rank(table, "absent")
        own = connection if engine.name == "duckdb" else connection.cursor()
        own.execute("BEGIN")
        own.execute(f"DELETE FROM {name} WHERE x = 1")
        assert im.rank(table, "y").rows == 15
        own.execute("ROLLBACK")
        assert im.rank(table, "y").rows == 20


def test_ctrl_c_cancels_the_query(engine):
    name = engine.create(pl.DataFrame({"x": np.arange(3000)})).table
    query = f"SELECT a.x FROM {name} a, {name} b, {name} c, {name} d WHERE (a.x + b.x * c.x + d.x) % 7 = 3"
    script = (
        "import sys, signal; signal.signal(2, signal.default_int_handler)\n"
        "from infometer.sources.databases.connection import database\n"
        "session = database(sys.argv[1], 'any').session()\n"
        "print(flush=True)\n"
        "try: session.rows(f'SELECT COUNT(*) FROM ({sys.argv[2]}) q')\n"
        "except KeyboardInterrupt: sys.exit(130)"
    )
    if engine.name == "duckdb":  # Its file is locked by this process.
        script = script.replace("database(sys.argv[1],", "database(__import__('duckdb').connect(),")
        query = query.replace(name, "(SELECT range AS x FROM range(3000))")
    with subprocess.Popen([sys.executable, "-c", script, engine.url, query], stdout=subprocess.PIPE) as child:
        try:
            child.stdout.readline()
            time.sleep(0.4)
            child.send_signal(signal.SIGINT)
            assert child.wait(20) == 130
        finally:
            child.kill()
    running = {
        "postgres": "SELECT 1 FROM pg_stat_activity WHERE usename = 'reader' AND state = 'active'",
        "mysql": "SELECT 1 FROM information_schema.processlist WHERE user = 'reader' AND command = 'Query'",
    }
    deadline = time.monotonic() + 10
    while engine.name in running and engine.execute(running[engine.name]):
        assert time.monotonic() < deadline


@pytest.mark.parametrize("query", ["DELETE FROM t", "SELECT 1; SELECT 2", "SELECT 1) a, (SELECT 2", "SELECT '", ""])
def test_only_one_select_is_a_query(query):
    with pytest.raises(im.InputError, match="query"):
        database("sqlite:///any.db", query=query)


def test_tsql_parses_and_keeps_to_its_limits(tmp_path):
    dialect = DIALECTS["tsql"]
    rows = Queries(dialect, relation_named("Physics.[a.b]]c]", None, dialect))
    values = [dialect.double(dialect.column(name)) for name in ("x", "é]")]
    codes = [bin_code(dialect, value, np.arange(2048.0), np.arange(2049)) for value in values]
    labels = rows.levels([dialect.as_bytes(dialect.column("x"))], 4096, 4)
    queries = [rows.extremes(values), rows.quantiles(values, 10, 512), labels, rows.counts(codes, codes[:1])]
    text = ";\n".join(queries)
    depths = np.cumsum([1 if word == "CASE" else -1 for word in re.findall(r"\b(CASE|END)\b", text)])
    assert depths.max() <= 10  # SQL Server's limit.
    assert "COUNT(*)" not in queries[-1] and "[Physics].[a.b]]c]" in text and "VARBINARY" in labels
    parser = Path(sys.executable).with_name("maxdop")
    if not parser.exists():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("maxdop, which holds the T-SQL parser, is not installed")
    (tmp_path / "queries.sql").write_text(text)
    assert subprocess.run([parser, tmp_path / "queries.sql"], capture_output=True).returncode == 0
