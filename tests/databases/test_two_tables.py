import json
from contextlib import closing
from datetime import date

import polars as pl
import pytest

import infometer as im
from infometer.cli.main import run
from infometer.sources.databases.connection import database
from tests.databases.test_counts import SMALL, assert_close, mixed

SHIFTED = mixed(500, seed=1, shift=1.0)


def test_two_tables_share_their_edges(engine):
    old, new, expected = engine.create(SMALL), engine.create(SHIFTED), im.compare(SMALL, SHIFTED)
    assert_close(im.compare(SMALL, new), expected, "js_bits", 0.005)
    with closing(engine.connect()) as connection:
        found = im.compare(database(connection, old.table), database(connection, new.table))
    assert_close(found, expected, "js_bits", 0.005)


def test_engines_can_differ(postgres, duckdb):
    old, new = (mixed(100_000, seed, shift).select("x", "gaps", "label") for seed, shift in ((0, 0.0), (1, 0.5)))
    assert_close(im.compare(postgres.create(old), duckdb.create(new)), im.compare(old, new), "js_bits", 0.002)


def test_new_identifiers_are_no_change_but_a_new_type_is(sqlite):
    old, new = (pl.DataFrame({"id": [f"{mark}{each}" for each in range(5000)]}) for mark in "ab")
    found = im.compare(sqlite.create(old.with_columns(x=1.5)), sqlite.create(new.with_columns(x=pl.lit("a")))).table
    assert found.filter(column="id")["js_bits"].item() == 0
    assert found.filter(column="x")["change"].item() == "type changed from numbers to text"


def test_commands_take_urls(sqlite, capsys):
    old, new = sqlite.create(SMALL).table, sqlite.create(SHIFTED).table
    for command in (["rank", "--target", "y"], ["compare", "--current-query", f"SELECT * FROM {new}"]):
        assert run([command[0], sqlite.url, "--table", old, *command[1:], "--columns", "x", "--format", "json"]) == 0
        assert json.loads(capsys.readouterr().out)["rows"][0]["p_value"] < 1e-6
    assert run(["rank", sqlite.url, "--target", "y"]) == 2
    assert "--table or --query" in capsys.readouterr().err


def test_a_constant_is_the_same_in_memory_and_in_a_database(sqlite):
    frame = pl.DataFrame({"whole": [7] * 50, "real": 2.5, "gaps": [3, None] * 25, "day": date(2020, 1, 1)})
    table = sqlite.create(frame)
    for pair in ((table, frame), (frame, table)):
        assert im.compare(*pair).table["js_bits"].to_list() == pytest.approx([0] * 4, abs=1e-9)


def test_integers_beyond_doubles_are_told_apart(engine):
    small = pl.DataFrame({"y": [0, 1] * 100, "up": [0, 2, 1, 3] * 50, "down": [0, -2, None, -3] * 50})
    frame = small.with_columns(pl.col("up") + 2**60, pl.col("down") - 2**62)
    table = engine.create(frame)
    assert_close(im.rank(table, "y"), im.rank(small, "y"), "mi_bits", 1e-9)
    later, expected = (each.with_columns(pl.col("up") + 2) for each in (frame, small))
    assert_close(im.compare(table, engine.create(later)), im.compare(small, expected), "js_bits", 1e-9)
