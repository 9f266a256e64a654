"""The same table gives the same digits, however it is stored or ordered."""

import datetime
import json
import multiprocessing
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

import infometer as im

NUMBERS = ["column", "n", "mi_bits", "low_bits", "high_bits", "share", "p_value", "q_value"]


def mixed(seed=0, rows=600):
    random = np.random.default_rng(seed)
    signal = random.normal(size=rows)
    return pl.DataFrame(
        {
            "number": pl.Series(np.round(signal + random.normal(size=rows), 3)).scatter([3, 9, 27], None),
            "count": random.poisson(np.exp(signal / 2)),
            "flag": signal + random.normal(size=rows) > 0,
            "text": pl.Series(np.array(list("abcdefgh"))[np.digitize(signal + random.normal(size=rows), range(-3, 4))]),
            "day": [datetime.date(2020, 1, 1) + datetime.timedelta(int(day)) for day in 30 * signal],
            "amount": np.round(signal**2 + random.normal(size=rows), 3),
            "state": np.array(["low", "mid", "high"])[np.digitize(signal + random.normal(size=rows), [-1, 1])],
        }
    )


@given(st.integers(0, 1000), st.sampled_from(["state", "amount"]))
def test_order_and_increasing_transforms_change_nothing(seed, target):
    frame = mixed(seed)
    changed = frame.sample(fraction=1, shuffle=True, seed=seed)[frame.columns[::-1]]
    changed = changed.with_columns(pl.col("number", "amount").exp(), pl.col("count") ** 3 + 0.5)
    assert im.rank(changed, target).table[NUMBERS].equals(im.rank(frame, target).table[NUMBERS])


FORMS = {
    "pandas": lambda frame: frame.to_pandas(),
    "pandas, categories": lambda frame: frame.to_pandas().astype({"text": pd.CategoricalDtype(list("zhgfedcba"))}),
    "pandas, nullable": lambda frame: frame.to_pandas().convert_dtypes(),
    "pandas, Arrow": lambda frame: frame.to_pandas(use_pyarrow_extension_array=True),
    "pandas, objects": lambda frame: frame.to_pandas().astype(object),
    "Arrow": lambda frame: frame.to_arrow(),
    "lazy": lambda frame: frame.lazy(),
    "Polars, categories": lambda frame: frame.cast({"text": pl.Categorical, "count": pl.UInt8}),
    "lists": lambda frame: frame.to_dict(as_series=False),
    "records": lambda frame: frame.to_dicts(),
}


@pytest.mark.parametrize("form", FORMS)
def test_storage_changes_nothing(form):
    assert im.rank(FORMS[form](mixed()), "state").table.equals(im.rank(mixed(), "state").table)


@pytest.mark.parametrize("suffix", ["csv", "parquet", "ndjson", "excel"])
def test_a_file_equals_its_frame(tmp_path, suffix):
    getattr(mixed(), f"write_{suffix}")(path := tmp_path / f"table.{suffix.replace('excel', 'xlsx')}")
    assert im.rank(path, "state").table.equals(im.rank(mixed(), "state").table)


@pytest.mark.parametrize("dtype", [np.int8, np.int64, np.float32])
def test_long_arrays_are_the_same_in_either_layout(dtype):
    table = np.random.default_rng(0).integers(-3, 9, (270_000, 5)).astype(dtype)
    table[-1, 1] = 127 if dtype == np.int8 else 1000
    target = table[:, 0] + table[:, 1] > 5
    expected = im.rank(np.asfortranarray(table, np.float64), target, threads=1).table
    assert im.rank(table, target).table.equals(expected)


@pytest.mark.parametrize("form", [sparse.csr_matrix, sparse.csc_array, sparse.coo_array])
@pytest.mark.parametrize("options", [{}, {"per_class": True}, {"given": "x1"}, {"na_values": 0, "missing": "drop"}])
def test_sparse_equals_dense(form, options):
    random = np.random.default_rng(0)
    table = random.normal(size=(900, 12)) * (random.random((900, 12)) < np.linspace(0, 1, 12))
    table[:, 5], table[4, 7] = np.round(table[:, 5]), np.nan
    target = np.where(np.arange(900) % 50 == 0, np.nan, np.digitize(table[:, 8] + random.normal(size=900), [-1, 1]))
    dense, stored = (im.rank(each, target, **options).table for each in (table, form(table)))
    assert stored["column"].equals(dense["column"])
    assert stored[NUMBERS[1:]].to_numpy() == pytest.approx(dense[NUMBERS[1:]].to_numpy(), rel=1e-9, abs=1e-12)


def test_weights_equal_repeated_rows():
    frame, weights = mixed(), np.random.default_rng(0).integers(0, 4, 600)
    for options in ({}, {"given": "text"}, {"estimator": "copula", "columns": ["count", "amount"]}):
        repeated = im.rank(frame[np.repeat(np.arange(600), weights)], "state", **options).table
        assert im.rank(frame, "state", weights=weights, **options).table[NUMBERS].equals(repeated[NUMBERS])


def test_an_aggregated_table_with_huge_weights():
    table = {"x": list("aabb"), "y": [0, 1, 0, 1], "seen": np.array([3, 1, 1, 3]) * 2e9}
    assert im.rank(table, "y", weights="seen").table["mi_bits"][0] == pytest.approx(0.188722, abs=1e-6)


def test_missing_is_a_value_unless_dropped():
    target = np.arange(1000) % 2
    column = np.where(target, np.nan, np.random.default_rng(0).normal(size=1000))
    assert im.rank({"x": column}, target).table.row(0)[2:4] == (1000, pytest.approx(1))
    assert im.rank({"x": column}, target, missing="drop").table.row(0)[2:4] == (500, 0)


def test_prices_that_pandas_left_as_text_are_numbers():
    frame = mixed().to_pandas()
    text = frame.assign(number=frame["number"].map(lambda value: " " if np.isnan(value) else str(value)))
    assert im.rank(text, "state").table.equals(im.rank(frame, "state").table)


def test_a_shuffled_pandas_target_goes_by_its_index():
    frame = mixed().to_pandas()
    target = frame.pop("state")
    assert im.rank(frame, target.sample(frac=1, random_state=0)).table.equals(im.rank(frame, target).table)


def test_integers_beyond_floats_keep_their_order():
    target = np.arange(400) < 200
    assert im.rank({"x": 2**62 + np.arange(400)}, target).table["mi_bits"][0] == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: im.rank(mixed(), "Stat"), "Did you mean 'state'"),
        (lambda: im.rank(mixed(), "state", exclude="txt"), "Did you mean 'text'"),
        (lambda: im.rank(mixed(), "state", colums=["text"]), "Did you mean 'columns'"),
        (lambda: im.rank(mixed(), np.arange(5)), "5 values but the table has 600"),
        (lambda: im.rank(np.arange(5), "x0"), "rows and columns"),
        (lambda: im.rank(mixed(), "state", weights="amount"), "whole numbers"),
        (lambda: im.rank(mixed(), "state", threads=0), "threads"),
        (lambda: im.rank(mixed(), "amount", per_class=True), "continuous"),
        (lambda: im.rank(pd.DataFrame(np.eye(9)[:, :3], columns=list("aab")), "b"), "2 columns are named 'a'"),
    ],
)
def test_bad_input_names_its_cause(call, message):
    with pytest.raises(im.InputError, match=message):
        call()


def first_value(seed):
    table = np.random.default_rng(seed).normal(size=(20_000, 20))
    return im.rank(table, table[:, 0] + table[:, 1]).table["mi_bits"][0]


def test_threads_and_processes_agree():
    expected = list(map(first_value, range(4)))
    with ThreadPoolExecutor(4) as threads, multiprocessing.get_context("spawn").Pool(1) as processes:
        assert list(threads.map(first_value, range(4))) == expected
        assert processes.apply(im.mutual_information, ([0, 1] * 50, [0, 1] * 50)) == pytest.approx(np.log(2))


def test_users_text_stays_text(tmp_path):
    names = ["=1+1", "<script>", "[red]x", "$a_$", "\x1b[2J"]
    result = im.rank(dict(zip(names, np.random.default_rng(0).normal(size=(5, 50)), strict=True)), np.arange(50) % 2)
    assert "'=1+1" in result.to_csv()
    assert "<script>" not in result._repr_html_()
    assert "[red]x" in repr(result)
    assert "\x1b" not in repr(result)
    assert {row["column"] for row in json.loads(result.to_json())["rows"]} == set(names)
    result.save(tmp_path / "plot.png")
    assert (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")
    assert list(result.to_pandas()["column"]) == result.table["column"].to_list()


def test_a_failed_save_leaves_the_old_file(tmp_path, monkeypatch):
    result, path = im.rank(mixed(), "state"), tmp_path / "out.csv"
    path.write_text("old")
    monkeypatch.setattr(type(result), "to_csv", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        result.save(path)
    assert [each.read_text() for each in tmp_path.iterdir()] == ["old"]


def test_columns_named_like_the_parts_of_an_anndata():
    frame = pd.DataFrame({"obs": [0, 1] * 50, "var_names": [0, 1] * 50})
    assert im.rank(frame, "obs").table["mi_bits"][0] == pytest.approx(1, abs=0.02)


def test_a_name_that_polars_takes_for_a_pattern():
    frame = pl.DataFrame({"^a$": ["x", "y"] * 50, "y": [0, 1] * 50})
    assert im.rank(frame, "y").table["column", "mi_bits"].row(0) == ("^a$", pytest.approx(1, abs=0.02))


@pytest.mark.parametrize("names", [[[1], [2]], [b"\xff", b"a"], pl.Series([1, 2]).cast(pl.Duration)])
def test_a_column_that_cannot_name_rows(names):
    frame = pl.DataFrame({"n": names, "c": [1, 2]})
    with pytest.raises(im.InputError, match="names in its first column"):
        im.rank(frame, "x", transpose=True)
    with pytest.raises(im.InputError, match="no column of names"):
        im.rank(frame, "x", labels=frame)


def test_transposed_128_bit_integers():
    frame = pl.DataFrame({"n": ["a", "b"]} | {f"c{at}": pl.Series([at % 2] * 2, dtype=pl.Int128) for at in range(100)})
    assert im.rank(frame, "a", transpose=True).table["mi_bits"][0] == pytest.approx(1, abs=0.02)
