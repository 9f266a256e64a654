"""What is and is not a change, in whatever form the tables come."""

import datetime as dt
import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
from cyclopts import App
from matplotlib.figure import Figure
from polars.testing import assert_frame_equal
from scipy import sparse

from infometer import InputError
from infometer.cli.compare import compare as command
from infometer.jobs.compare import compare

R = np.random.default_rng
N = 4000
u, w = R(0).normal(size=(2, N))


def one(a, b, **options):
    return compare({"x": a}, {"x": b}, **options).table.row(0, named=True)


def printed(form):
    return lambda values: np.array([float(form % value) for value in values])


ROUNDINGS = {
    "float32": lambda values: values.astype(np.float32),
    "widened float32": lambda values: values.astype(np.float32).astype(float),
    "printed float32": lambda values: values.astype(np.float32).astype(str).astype(float),
    "last bit": lambda values: np.nextafter(values, np.inf) * (values != 0),
    "15 digits": printed("%.15g"),
    "12 digits": printed("%.12g"),
    "7 digits": printed("%.7g"),
    "6 digits": printed("%g"),
    "6 decimals": printed("%f"),
    "4 decimals": printed("%.4f"),
}
TIED = {
    "few": lambda random, n: random.integers(0, 12, n) / 7,
    "tenths": lambda random, n: random.integers(0, 30, n) * 0.1,
    "many": lambda random, n: random.integers(0, 3000, n) / 7,
    "constant": lambda random, n: np.full(n, 1 / 3),
    "point mass": lambda random, n: np.where(random.random(n) < 0.07, 2 / 3, random.normal(size=n)),
}


@pytest.mark.parametrize("rounding", ROUNDINGS)
@pytest.mark.parametrize("rows", [20_000, 200])
def test_rounding_is_not_drift(rounding, rows):
    a, b = ({name: draw(R(seed), n) for name, draw in TIED.items()} for seed, n in ((1, 20_000), (2, rows)))
    table = compare(a, {name: ROUNDINGS[rounding](values) for name, values in b.items()}).table
    assert table.filter(pl.col("p_value") < 0.005)["column"].to_list() == []


@pytest.mark.parametrize(
    ("a", "b"),
    [
        (1e9 + u, 1e9 + w + 1),
        (1e12 + u, 1e12 + w + 1),
        (1e-300 * u, 1e-300 * (w + 1)),
        (1e300 * u, 1e300 * (w + 1)),
        (u, np.round(w)),
        (R(1).integers(2**60, 2**61, N), R(2).integers(2**60, 2**62, N)),
        (np.full(N, 2**60), np.full(N, 2**60 + 1)),
        (np.full(N, 1e9), np.full(N, 1e9 + 1)),
        (np.repeat([9.99, 19.99], N // 2), np.repeat([10.0, 20.0], N // 2)),
        (np.round(1e6 + u, 2), np.round(1e6 + w + 1, 2)),
    ],
)
def test_real_changes_are_not_taken_for_rounding(a, b):
    assert one(a, b)["js_bits"] > 0.13


@pytest.mark.parametrize(
    ("a", "b", "words"),
    [
        (u, w + 1, "shifted up (median"),
        (u, w - 0.3, "shifted down"),
        (u, 2 * w, "wider spread (×2"),
        (2 * u, w, "narrower spread"),
        (u, np.sign(w) * 0.95 + 0.3 * u, "changed shape"),
        (u, np.where(u > 1.28, -999, w), "more values of -999 (0% → 1"),
        (["a", "b"] * 500, ["a", "b", "c", "c"] * 250, "new category 'c' (50%)"),
        (["a", "b"] * 500, ["a", "b"] * 500 + ["c"], "new category 'c' (0.1%)"),
        (["a", "b", "c"] * 500, ["a", "b"] * 500, "lost category 'c' (was 33%)"),
        (["a", "b"] * 500, ["a", "b", "b", "b"] * 250, "more 'b' (50% → 75%)"),
        (u, [None] * 100, "more missing values (0% → 100%)"),
        (u, ["p", "q"] * 100, "type changed from numbers to text"),
        ([dt.date(2024, 1, 1 + at % 28) for at in range(280)], [dt.datetime(2024, 2, 1 + at % 28) for at in range(280)],
         "shifted later (median 2024-01-1"),
    ],
)  # fmt: skip
def test_change_says_what_moved(a, b, words):
    found = one(a, b)["change"]
    assert found.startswith(words)
    assert ";" not in found


def test_a_changed_type_is_reported_and_its_values_still_compared():
    codes = R(1).integers(10, 20, N)
    row = one(codes, codes.astype(str))
    assert (row["change"], row["js_bits"] < 1e-4) == ("type changed from numbers to text", True)
    assert one(codes, codes.astype(float))["change"] == ""
    assert one(u, [f"key{at}" for at in range(N)])["js_bits"] == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ([f"a{at}" for at in range(N)], [f"b{at}" for at in range(N)]),
        ([f"a{at}" for at in range(N)], [f"a{at}" for at in range(N - 30, N + 10)]),
        (np.arange(N), np.arange(N, 2 * N)),
        (np.arange(N), np.arange(300)),
        (np.arange(N), np.arange(N) + 10**6),
    ],
)
def test_identifiers_are_not_drift(a, b):
    row = one(a, b)
    assert (row["note"], row["js_bits"] < 1e-4, row["p_value"] > 0.5) == ("identifier", True, True)


def test_identifiers_that_go_missing_or_constant_are_drift():
    keys = [f"a{at}" for at in range(N)]
    assert one(keys, ["unknown"] * 100)["js_bits"] > 0.95
    assert one(keys, [None, "b1", None, "b2"] * 1 + [None] * 50)["change"].startswith("more missing")


def test_whole_numbers_that_seldom_repeat_are_not_identifiers():
    assert one(R(0).integers(0, 10**6, 500), R(1).integers(0, 10**6, 500) + 500_000)["js_bits"] > 0.4
    assert one(R(0).integers(0, 6000, N), R(1).integers(0, 6000, N) + 3000)["js_bits"] > 0.4


def test_columns_on_one_side_are_reported():
    result = compare({"x": u, "old": u}, {"new": ["a"] * N, "x": w})
    assert result.table.select("column", "kind", "change").rows()[1:] == [
        ("new", "categorical", "only in the current table"),
        ("old", "numeric", "only in the reference table"),
    ]
    assert result.exceeding(0.5)["column"].to_list() == ["new", "old"]
    assert compare({"x": u, "old": u}, {"x": w}, exclude="old").table["column"].to_list() == ["x"]


def test_storage_threads_and_row_order_change_nothing():
    a, b = (R(seed).poisson(mean, (n, 40)).astype(float) for seed, mean, n in ((1, 0.3, 4000), (2, 0.5, 300)))
    expected, names = compare(a, b, threads=1).table, [f"x{at}" for at in range(40)]
    assert expected["js_bits"].mean() > 0.01
    for pair in (
        (a[::-1], b),
        (sparse.csr_array(a), sparse.csc_matrix(b)),
        (sparse.csr_array(a), b),
        (pd.DataFrame(a, columns=names), pl.DataFrame(b, schema=names).select(names[::-1])),
    ):
        assert_frame_equal(compare(*pair, threads=2).table, expected)
    sliced = compare(np.vstack([a, b]), by=np.repeat([0, 1], [len(a), len(b)])).table
    assert_frame_equal(sliced.drop("slice"), expected)


def test_sparse_tables_stay_sparse():
    a, b = (sparse.random_array((2_000_000, 500), density=2e-5, rng=seed, format="csc") for seed in (1, 2))
    table = compare(a, b).table
    assert (table.height, table["js_bits"].max() < 1e-4) == (500, True)


def test_slices_are_compared_with_the_rest_or_a_baseline():
    site = np.array(["a", "b", "c", None] * 1000, object)
    data = {"x": u + 2 * (site == "c"), "site": site}
    result = compare(data, by="site")
    assert result.table["slice"][0] == "c"
    assert result.table["js_bits"][0] == pytest.approx(0.486, abs=0.05)  # N(0, 1) against N(2, 1).
    assert "1,000 rows with no site were left out." in result.notes
    table = compare(data, by="site", baseline="a").table
    assert table.select("slice", pl.col("q_value") < 0.05).rows() == [("c", True), ("b", False)]


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        (({"x": u},), {}, "either two tables"),
        (({"x": u}, {"x": u}), {"by": "x"}, "either two tables"),
        (({"x": u}, {"y": u}), {}, "No column is left that both"),
        (({"x": u, "y": w},), {"by": "y"}, "group its values"),
        (({"x": u, "y": w > 0},), {"by": "y", "baseline": "maybe"}, "no slice"),
        (({"x": u}, {"x": u}), {"measures": "hellingr"}, "hellinger"),
        (({"x": u}, {"x": u}), {"bins": 1}, "bins must be"),
        (({"x": u}, {"x": u}), {"columns": "z"}, "no column 'z'"),
    ],
)
def test_bad_input_is_named(arguments, options, message):
    with pytest.raises(InputError, match=message):
        compare(*arguments, **options)


def test_awkward_columns_print_and_plot(tmp_path):
    def table(shift, n):
        return pl.DataFrame(
            {
                "$x_1$": np.append(u[: n - 2] + shift, [np.inf, -np.inf]),
                "wait": (np.abs(w[:n]) * 1e6 * (1 + 3 * shift)).astype("m8[us]"),
                "day": np.datetime64("2024-01-01") + np.arange(n) % 90 + 40 * shift,
                "label": [f"$^{at % (20 + 9 * shift)}" for at in range(n)],
                "none": [None] * n,
                "lists": [[1]] * n,
                "gone": pl.Series([None if shift else 1.5] * n, dtype=pl.Float64),
            }
        )

    for missing in ("keep", "drop"):
        result = compare(table(0, 900), table(1, 400), missing=missing, measures="hellinger")
        assert "Changed" in repr(result)
        assert "$x_1$" in result._repr_html_()
        assert len(json.loads(result.to_json())["rows"]) == 7
    result.save(tmp_path / "plot.png")
    assert len(result.plot(Figure().add_subplot(), top=2).axes) == 2
    assert compare({"x": [1.0]}, {"x": [2.0]}).table["q_value"][0] == 1


def test_fail_above_sets_the_exit_status(tmp_path, capsys):
    old, new = str(tmp_path / "old.csv"), str(tmp_path / "new.parquet")
    pl.DataFrame({"x": u, "y": w}).write_csv(old)
    pl.DataFrame({"x": w + 1, "y": u}).write_parquet(new)
    app = App(default_command=command, result_action="return_value")
    assert app([old, new, "--fail-above", "0.1"]) == 3
    assert "bits, or on one side only: x" in capsys.readouterr().err
    assert app([old, new, "--fail-above", "0.3", "--format", "json", "--measures", "psi,renyi_divergence:order=2"]) == 0
    assert json.loads(capsys.readouterr().out)["rows"][0]["psi"] == pytest.approx(1, abs=0.15)


@pytest.mark.parametrize("gaps", [False, True])
def test_values_beyond_floats_are_described_as_they_are(gaps):
    side = np.arange(N) % 2
    when = np.where(side, np.datetime64("2021-01-01", "us"), np.datetime64("2020-01-01", "us"))
    when += R(0).integers(0, 10**6, N).astype("m8[us]")
    when[:50] = np.datetime64("9999-12-31")
    huge = 10**18 * (2 + side) + np.arange(N)
    frame = pl.DataFrame({"side": side, "when": when, "huge": huge, "small": 50_000 * (1 + side) + np.arange(N) % 41})
    if gaps:
        frame = frame.with_columns(pl.when(pl.int_range(N) > 1).then(pl.exclude("side")).name.keep())
    words = dict(compare(frame, by="side").table.select("column", "change").rows())
    assert "median 2020-01-01 → 2021-01-01" in words["when"]
    assert "median 2e+18 → 3e+18" in words["huge"]
    assert "median 50020 → 100020" in words["small"]


@pytest.mark.parametrize("options", [{}, {"categorical": "x"}, {"na_values": 0}])
@pytest.mark.parametrize("gaps", [(0, 0), (0, 1), (1, 1)])
@pytest.mark.parametrize("last", [2**60 + 9, -1])
def test_huge_keys_are_matched_between_tables(last, gaps, options):
    def keys(first, missing):
        return pl.Series([None] * missing + [2**60 + first, 2**60 + first + 1, last, last] * (N // 4))

    assert one(keys(0, gaps[0]), keys(0, gaps[1]), **options)["js_bits"] < 0.001
    # Half of each table is on keys that the other lacks.
    assert one(keys(0, gaps[0]), keys(2, gaps[1]), **options)["js_bits"] == pytest.approx(0.5, abs=0.005)


@pytest.mark.parametrize("dtype", ["int64", "Int64"])
@pytest.mark.parametrize("names", ["x", "xy"])
def test_missing_codes_leave_huge_keys_apart(names, dtype):
    old, new = (
        pd.DataFrame(dict.fromkeys(names, keys * (N // 2)), dtype=dtype)
        for keys in ([2**60, 2**60 + 1], [2**60 + 1, -1])
    )
    both = pd.concat([old.assign(side=0), new.assign(side=1)], ignore_index=True)
    for result in (compare(old, new, na_values=[0, -1]), compare(both, by="side", na_values=-1)):
        assert result.table["js_bits"].to_list() == pytest.approx([0.5] * len(names), abs=0.005)
    # A fair coin against a certainty.
    found = compare(old, new, na_values=[0, -1], missing="drop").table["js_bits"][0]
    assert found == pytest.approx(1.5 - 0.75 * np.log2(3), abs=0.005)


def test_times_that_are_absent_or_beyond_microseconds():
    empty, labels = pl.DataFrame({"a": pl.Series([None], dtype=pl.Date)}), pl.DataFrame({"a": ["x", "y"]})
    assert compare(empty, labels, categorical=["a"]).table["n_current"].to_list() == [2]
    short, long = (
        pl.DataFrame({"a": pl.Series(each * 50).cast(pl.Duration("us"))}) for each in ([1, 2], [2**63 - 1] * 2)
    )
    assert compare(short, long).table["js_bits"][0] == pytest.approx(1, abs=0.02)
