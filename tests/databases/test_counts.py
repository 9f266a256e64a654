"""Every engine against the same table in memory."""

from datetime import date, datetime, timedelta

import numpy as np
import polars as pl
import pytest

import infometer as im
from infometer.sources.databases.connection import Session, database
from infometer.sources.opening import open_source
from infometer.sources.source import Against


def mixed(rows, seed=0, shift=0.0):
    random = np.random.default_rng(seed)
    x = random.normal(size=rows)
    y = x + random.normal(size=rows) > 0
    return pl.DataFrame(
        {
            "y": np.where(y, "yes", "no"),
            "x": x + shift,
            "z": x + random.normal(size=rows),
            "single": (random.integers(0, 9, rows) / 10 + y / 10).astype(np.float32),
            "gaps": pl.Series(np.where(random.random(rows) < 0.1 + 0.2 * y, np.nan, random.normal(size=rows))),
            "label": random.choice(["a", "A", "á", "a ", "", "it's; --", "\\", "-9"], rows),
            "day": [date(2020, 1, 1) + timedelta(int(each)) for each in random.integers(0, 50, rows) + 9 * y],
            "moment": [datetime(2020, 1, 1) + timedelta(hours=int(each)) for each in random.integers(0, 50, rows)],
            "w": random.integers(0, 4, rows),
        }
    )


SMALL = mixed(400)


@pytest.fixture(scope="module")
def small(engine):
    return engine.create(SMALL)


def assert_close(ours, theirs, value, within):
    keys = [name for name in ("class", "slice", "column", "a", "b") if name in theirs.table.columns]
    ours, theirs = ours.table.sort(keys), theirs.table.sort(keys)
    exact = [*keys, *(name for name in ("kind", "n", "n_current") if name in theirs.columns)]
    assert ours[exact].rows() == theirs[exact].rows()
    assert ours[value].to_list() == pytest.approx(theirs[value].to_list(), abs=within)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"missing": "drop"},
        {"per_class": True},
        {"given": "label"},
        {"given": "z"},
        {"categorical": ["w", "day"], "na_values": ["-9", "0.1", "3"]},
        {"weights": "w", "exclude": ["x", "z", "gaps"]},
    ],
)
def test_rank_of_a_small_table_is_that_in_memory(small, options):
    assert_close(im.rank(small, "y", **options), im.rank(SMALL, "y", **options), "mi_bits", 1e-9)


def test_rows_with_a_blank_target_are_left_out(small):
    assert_close(im.rank(small, "label"), im.rank(SMALL, "label"), "mi_bits", 1e-9)


def test_slices_panels_and_pairs(small):
    assert_close(im.compare(small, by="y"), im.compare(SMALL, by="y"), "js_bits", 1e-9)
    assert_close(im.select(small, "y", 2), im.select(SMALL, "y", 2), "gain_bits", 0.002)
    few = {"columns": ["x", "z", "label"]}
    assert_close(im.associations(small, **few), im.associations(SMALL, **few), "mi_bits", 0.002)


def test_a_large_table_is_counted_exactly_on_its_edges(engine):
    frame = mixed(100_000).select("y", "x", "z", "gaps", rare=(pl.int_range(pl.len()) == 77).cast(pl.Int64))
    table, names = engine.create(frame), frame.columns[1:]
    source = open_source(table, {})[0]
    joint = source.joint(["y"])
    for column, tables in source.scan(names, Against(joint, joint.codes[0], joint.columns[0].axes), lambda _, t: t):
        values, edges = frame[column.names[0]].to_numpy(), column.edges[0, : column.axes["bins"][0]]
        codes = np.where(np.isnan(values), len(edges), np.searchsorted(edges, values, "right") - 1)
        expected = np.bincount(2 * codes + (frame["y"] == "yes").to_numpy())
        assert np.array_equal(np.bincount(2 * tables.x + tables.y, tables.counts), expected)
    assert edges.tolist() == [0, 1]
    for target in ("y", "z"):
        assert_close(im.rank(table, target), im.rank(frame, target), "mi_bits", 0.002)


def test_a_long_table_against_a_number_is_counted_in_blocks(duckdb):
    frame = mixed(200_000).select("x", "z", "gaps")
    assert_close(im.rank(duckdb.create(frame), "z"), im.rank(frame, "z"), "mi_bits", 0.002)


def test_scans_do_not_grow_with_columns_and_wide_tables_are_batched(engine, monkeypatch):
    frame = pl.DataFrame(np.random.default_rng(0).integers(0, 3, (60, 231)))
    table, sent, rows = engine.create(frame), [], Session.rows
    monkeypatch.setattr(Session, "rows", lambda self, query: sent.append(query) or rows(self, query))
    scans = []
    for width in (3, 100):
        sent.clear()
        im.rank(table, "column_0", columns=frame.columns[1 : width + 1])
        scans.append(len(sent))
    assert scans[0] == scans[1]
    assert_close(im.rank(table, "column_0"), im.rank(frame, "column_0"), "mi_bits", 1e-9)


def test_many_labels_are_bounded_in_the_engine(engine):
    rows = np.arange(5000)
    frame = pl.DataFrame({"y": rows % 2, "id": [f"k{each}" for each in rows]})
    frame = frame.with_columns(most=pl.when(pl.Series(rows % 10 == 0)).then(pl.lit("even")).otherwise("id"))
    table = engine.create(frame)
    joint = open_source(table, {})[0].joint(["most"])
    assert (joint.columns[0].value_names(), joint.counts.tolist()) == (["even", "(other)"], [500, 4500])
    assert im.rank(table, "y").table.filter(column="id").select("note", "mi_bits").row(0) == ("identifier", 0)


def test_names_stay_text(engine):
    names = ["select", 'a"b`c]', "x; DROP TABLE t", "é %s {0} ?", "c", "v", "w"]
    frame = pl.DataFrame(np.random.default_rng(0).integers(0, 3, (50, len(names))), schema=names)
    table = engine.create(frame, "my \"table'; --")
    assert_close(im.rank(table, "select"), im.rank(frame, "select"), "mi_bits", 1e-9)


def test_a_query_is_run_as_written(engine, small):
    query = database(engine.url, query=f"SELECT y, x FROM {small.table} WHERE label <> ';' AND w > 0; -- end")
    assert_close(im.rank(query, "y"), im.rank(SMALL.filter(pl.col("w") > 0)["y", "x"], "y"), "mi_bits", 1e-9)


def test_text_in_a_sqlite_number_column_is_never_a_number(sqlite):
    table = sqlite.create(pl.DataFrame({"x": [1.0, 2.0, 2.0]}))
    sqlite.execute(f"INSERT INTO {table.table} VALUES ('abc')")
    assert open_source(table, {})[0].joint(["x"]).columns[0].value_names() == ["1.0", "2.0", "abc"]
    joint = open_source(table, {"na_values": ["abc"]})[0].joint(["x"])
    assert (joint.columns[0].kind, joint.counts.tolist()) == ("numeric", [1, 2, 1])


def test_a_panel_with_integers_beyond_doubles_is_that_of_small_ones(duckdb):
    frame = SMALL.select("x", "z", code=pl.col("w") + 3 * (pl.col("y") == "yes"), y="y")
    table = duckdb.create(frame.with_columns(pl.col("code") + 2**60))
    for target in ("y", "code"):
        assert_close(im.select(table, target, 2), im.select(frame, target, 2), "gain_bits", 0.002)


def test_blocks_keep_the_tail_of_a_column_that_is_mostly_zero(duckdb):
    random = np.random.default_rng(0)
    x, noise = random.normal(size=(2, 140_000))
    frame = pl.DataFrame({"y": x + noise, "rare": np.where(random.random(len(x)) < 0.97, 0, x)})
    assert_close(im.rank(duckdb.create(frame), "y"), im.rank(frame, "y"), "mi_bits", 0.002)


@pytest.mark.parametrize(
    ("weights", "message"),
    [(["a", "b"], "must be numbers"), ([1.5, -1.0], "2 of them are not"), ([0, 0], "up to 0"), ([2**50, 1], r"2\^50")],
)
def test_weights_that_are_no_counts_are_refused(engine, weights, message):
    table = engine.create(pl.DataFrame({"x": [0, 1], "y": [0, 1], "w": weights}))
    with pytest.raises(im.InputError, match=message):
        im.rank(table, "y", weights="w")


def test_types_of_mysql_keep_their_values(mysql):
    rows = """('[1]', '-30:00:00.25', X'fe'), ('[2]', '-30:00:00.75', X'ff')"""
    mysql.execute("CREATE TABLE typed (j JSON, t TIME(2), b BINARY(1))", f"INSERT INTO typed VALUES {rows}")
    table = database(mysql.url, "typed")
    documents, times, raw = open_source(table, {})[0].joint(["j", "t", "b"]).columns
    assert (documents.value_names(), raw.value_names()) == (["[1]", "[2]"], ["fe", "ff"])
    assert times.edges[0, :2].tolist() == [-108_000_750_000, -108_000_250_000]
    for name in "jtb":
        assert mysql.execute(im.sql("entropy", dialect="mysql", table="typed", x=name, base=2))[0][1] == pytest.approx(
            1
        )
    halves = database(mysql.url, query="SELECT b, CAST(X'ff' AS BINARY(1)) AS c FROM typed")
    assert im.divergence(halves, samples=("b", "c"), measure="tv", smooth=False) == pytest.approx(0.5)
