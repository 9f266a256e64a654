"""Ranking inside PostgreSQL, against fetching the table for scikit-learn: time, and bytes on the wire."""

import io
import socket
import struct

import numpy as np
import polars as pl
from sklearn.feature_selection import mutual_info_classif

import infometer as im
from benchmarks.timing import CORES, report, seconds
from infometer.sources.databases.connection import database
from tests.servers import MissingServer, postgres_server

ROWS, COLUMNS = 1_000_000, 28
_TCP_BYTE_COUNTS = 120  # Where Linux's tcp_info holds the bytes sent and received.


def bytes_moved(connection):
    with socket.fromfd(connection.fileno(), socket.AF_INET, socket.SOCK_STREAM) as own:
        return sum(struct.unpack_from("QQ", own.getsockopt(socket.IPPROTO_TCP, socket.TCP_INFO, 256), _TCP_BYTE_COUNTS))


def fetch_and_score(connection, table):
    text = io.BytesIO()
    with connection.cursor().copy(f"COPY {table} TO STDOUT (FORMAT csv, HEADER)") as copy:
        for block in copy:
            text.write(block)
    frame = pl.read_csv(text.getvalue())
    return mutual_info_classif(frame.drop("y").to_numpy(), frame["y"].to_numpy(), n_jobs=CORES)


def run():
    random = np.random.default_rng(0)
    values = random.normal(size=(ROWS, COLUMNS))
    frame = pl.DataFrame(values).with_columns(y=(values[:, :5].sum(axis=1) + random.normal(size=ROWS) > 0).astype(int))
    try:
        with postgres_server() as engine, engine.connect() as connection:
            name = engine.create(frame).table
            engine.execute(f"VACUUM {name}")
            im.rank(frame.head(1000), "y")
            table, times = database(connection, name), {}
            for target, kind in (("y", "two classes"), ("column_0", "a number")):
                before = bytes_moved(connection)
                times[target] = seconds(lambda: im.rank(table, target), repeats=1)
                moved = bytes_moved(connection) - before
                share = moved / values.nbytes
                print(
                    f"Against {kind}: {times[target]:.1f} s, {moved / 1e6:.2f} MB, {share:.2%} of the table (target 1%)"
                )
            theirs = seconds(lambda: fetch_and_score(connection, name), repeats=1)
            report(f"rank {ROWS:,} x {COLUMNS} in PostgreSQL", times["y"], "scikit-learn", theirs, 10)
    except (MissingServer, ImportError) as error:
        print(f"PostgreSQL cannot run: {error}")
