"""Making a Distribution, referring to its parts, and the errors for bad input."""

import dataclasses
import datetime
import itertools
import math
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse, stats

from infometer.api.distribution import Distribution
from infometer.errors import InputError
from infometer.measures.prediction import fano_error

LN2 = math.log(2)
COUNTS = np.array([[3, 1], [1, 3]])
INFORMATION = 0.75 * math.log(1.5) + 0.25 * math.log(0.5)
ROWS = {"a": ["u"] * 4 + ["v"] * 4, "b": [0, 0, 0, 1, 0, 1, 1, 1]}
LABELLED = Distribution(
    [[6, 2, 0], [1, 1, 0]], ["marker", "state"], {"marker": ["low", "high"], "state": ["G1", "S", "M"]}
)


@pytest.mark.parametrize("scale", [1, 2e9, 2 * 10**18, 0.6, 5e-324, 5e307])
def test_scale_does_not_matter(scale):
    assert Distribution(COUNTS * scale).mutual_information() == pytest.approx(INFORMATION, rel=1e-13)


@pytest.mark.parametrize(
    "table",
    [
        COUNTS.astype(np.uint8),
        ((3, 1), (1, 3)),
        sparse.csr_array(COUNTS),
        pd.crosstab(pd.Series(ROWS["a"]), pd.Series(ROWS["b"])),
        pd.DataFrame(ROWS).value_counts(),
        {("v", 1): 3, ("u", 1): 1, ("v", 0): 1, ("u", 0): 3},
    ],
)
def test_kinds_of_table(table):
    np.testing.assert_allclose(Distribution(table).probabilities, COUNTS / 8)


def test_pandas_tables_bring_names_and_labels():
    frame = pd.DataFrame(ROWS)
    for table in pd.crosstab(frame["a"], frame["b"]), frame.value_counts():
        assert Distribution(table).labels == {"a": ["u", "v"], "b": [0, 1]}


@pytest.mark.parametrize(
    "data",
    [
        ROWS,
        pl.DataFrame(ROWS),
        pl.DataFrame(ROWS).cast({"a": pl.Categorical}),
        pd.DataFrame(ROWS),
        pd.DataFrame(ROWS).astype("category"),
        pa.table(ROWS),
        np.column_stack(list(ROWS.values())),
        list(zip(*ROWS.values(), strict=True)),
        pd.DataFrame(ROWS).to_records(index=False),
    ],
)
def test_kinds_of_samples(data):
    np.testing.assert_allclose(Distribution.from_samples(data).probabilities, COUNTS / 8)


@pytest.mark.parametrize(
    "column",
    [
        ["a", "b", None, math.nan],
        [1, "1", float("nan"), float("nan")],
        np.array([1, 2, np.nan, np.nan]),
        np.ma.array([1, 2, 3, 4], mask=[0, 0, 1, 1]),
        np.array(["2020-01-01", "2020-01-02", "NaT", "NaT"], "M8[ns]"),
        np.array([1, 2, "NaT", "NaT"], "m8[ns]"),
        pl.Series([1.0, 2.0, None, math.nan]),
        pl.Series([2**60, 2**60 + 1, None, None]),
        pl.Series([True, False, None, None]),
        pl.Series([datetime.date(2020, 1, 1), datetime.date(2020, 1, 2), None, None]),
        pd.Series([2**60, 2**60 + 1, None, None], dtype="Int64"),
        pd.Series(["a", "b", pd.NA, pd.NaT]),
        pa.array([2**60, 2**60 + 1, None, None]),
    ],
)
def test_missing_is_one_outcome(column):
    d = Distribution.from_samples({"x": column})
    assert d.labels["x"][-1] is None
    assert d.entropy(base=2) == pytest.approx(1.5)
    assert d.to_frame()["x"].null_count() == 1
    assert d.entropy("x", given={"x": None}) == 0


def test_weights_are_repeated_rows():
    rows = {"a": list("uuvvw"), "b": [0, 1, 0, 1, 1], "n": [3, 1, 1, 3, 0]}
    by_name = Distribution.from_samples(pl.DataFrame(rows), weights="n")
    by_array = Distribution.from_samples(rows, ["a", "b"], weights=rows["n"])
    for d in by_name, by_array:
        assert d.names == ("a", "b")
        assert d.mutual_information() == pytest.approx(INFORMATION)


def test_labelled_vectors_are_matched_by_label():
    a, b = pd.Series(ROWS["a"]), pd.Series(ROWS["b"]).iloc[[3, 7, 0, 4, 1, 5, 2, 6]]
    assert Distribution.from_samples({"a": a, "b": b}).mutual_information() == pytest.approx(INFORMATION)
    with pytest.raises(InputError, match="different index"):
        Distribution.from_samples({"a": a, "b": b.set_axis(range(1, 9))})


def test_a_vast_table_is_held_sparsely():
    rows = np.random.default_rng(0).permuted(np.tile(np.arange(500), (70, 1)), axis=1).T
    d = Distribution.from_samples(rows)
    assert d.entropy() == pytest.approx(math.log(500))
    assert d.total_correlation() == pytest.approx(69 * math.log(500))
    assert d.mutual_information(range(35), range(35, 70)) == pytest.approx(math.log(500))
    assert d.lautum_information(0, 1) == math.inf
    assert d.to_frame().shape == (500, 71)
    assert len(repr(d).splitlines()) == 15
    for refused in lambda: d.probabilities, lambda: d.pointwise_mutual_information([0, 1], [2, 3]):
        with pytest.raises(InputError, match="too large"):
            refused()
    with pytest.raises(InputError, match="at most 16"):
        d.interaction_information()


def test_input_is_neither_changed_nor_kept():
    table = COUNTS.astype(float)
    d = Distribution(table)
    np.testing.assert_array_equal(table, COUNTS)
    table[0, 0] = d.probabilities[0, 0] = 99
    assert d.mutual_information() == pytest.approx(INFORMATION)


def test_marginals_and_conditionals():
    np.testing.assert_allclose(LABELLED.marginal("state").probabilities, [0.7, 0.3, 0])
    np.testing.assert_allclose(LABELLED.marginal([-1, 0]).probabilities, [[0.6, 0.1], [0.2, 0.1], [0, 0]])
    low = LABELLED.conditional(given={"marker": "low"})
    assert low.to_frame().rows() == [("G1", pytest.approx(0.75)), ("S", pytest.approx(0.25))]
    expected = [[6 / 7, 1 / 7], [2 / 3, 1 / 3], [np.nan, np.nan]]
    np.testing.assert_allclose(LABELLED.conditional_table("marker", given="state"), expected)


def test_named_orders_and_units():
    d = Distribution([2, 1, 1, 0])
    assert d.hartley_entropy(base=3) == pytest.approx(1)
    assert d.collision_entropy() == pytest.approx(math.log(8 / 3))
    assert d.min_entropy(base=2) == pytest.approx(1)
    assert d.entropy(base=4) == pytest.approx(0.75)


def test_a_constant_gives_exactly_zero():
    d = Distribution(np.random.default_rng(0).random((1, 300)))
    values = [d.entropy(0), d.collision_entropy(0), d.min_entropy(0), d.mutual_information()]
    values += [d.normalized_mutual_information(), d.bayes_error(0), d.fano_bound(0)]
    assert [str(value) for value in values] == ["0.0"] * 7


def test_parity_of_three_bits_is_pure_interaction():
    d = Distribution({(*bits, sum(bits) % 2): 1 for bits in itertools.product([0, 1], repeat=3)})
    assert d.interaction_information() == d.co_information() == pytest.approx(LN2)
    assert d.chain_rule(3)["gain_bits"].to_list() == pytest.approx([0, 0, 1])
    assert d.chain_rule(3, [[0, 1]], given=2).row(0) == ("x0, x1", *[pytest.approx(1)] * 3, 0)


@pytest.mark.parametrize("classes", [2, 3, 1000])
@pytest.mark.parametrize("error", [1e-9, 0.1, 0.45])
def test_fano_is_met_by_evenly_spread_errors(classes, error):
    uncertainty = -(1 - error) * math.log1p(-error) - error * math.log(error / (classes - 1))
    assert fano_error(uncertainty, classes) == pytest.approx(error, rel=1e-8, abs=0)
    assert (fano_error(-0.1, classes), fano_error(99, classes)) == (0, 1 - 1 / classes)


def test_the_number_of_heads_is_sufficient_and_the_first_flip_is_not():
    d = Distribution(
        {
            (bias, a, b, a + b): bias ** (a + b) * (1 - bias) ** (2 - a - b)
            for bias, a, b in itertools.product([0.2, 0.7], [0, 1], [0, 1])
        },
        names=["bias", "first", "second", "heads"],
    )
    heads, first = (d.data_processing("bias", ["first", "second"], z) for z in ("heads", "first"))
    assert (heads.is_markov, heads.is_sufficient, heads.markov_p_value) == (True, True, None)
    assert (first.is_markov, first.is_sufficient) == (True, False)
    backwards = d.data_processing("bias", "first", "heads")
    assert not backwards.is_markov and not backwards.is_sufficient and backwards.loss < 0
    assert "bias -> first, second -> heads is Markov  yes" in str(heads)
    assert "not rejected (p = 0.4)" in str(dataclasses.replace(heads, markov_p_value=0.4))


def test_printing():
    assert repr(LABELLED).splitlines()[:3] == [
        "Distribution of marker (2), state (3)",
        "marker  state  probability",
        "low     G1     0.6",
    ]
    assert "Bayes error    0.3000" in str(LABELLED.error_bounds("state", given="marker"))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Distribution([-1, -3]), r"-1 at \[0\].*not negative"),
        (lambda: Distribution([[1, 2], [np.nan, 1]]), r"nan at \[1, 0\]"),
        (lambda: Distribution([1, np.inf]), "finite"),
        (lambda: Distribution(np.ma.array([1, 2], mask=[0, 1])), "finite"),
        (lambda: Distribution([]), "empty"),
        (lambda: Distribution({}), "empty"),
        (lambda: Distribution([[0, 0]]), "all zero"),
        (lambda: Distribution(sparse.csr_array((2, 2))), "all zero"),
        (lambda: Distribution(0.5), "one axis for each"),
        (lambda: Distribution([[1, 2], [3]]), "equal length"),
        (lambda: Distribution([1j, 1]), "real numbers"),
        (lambda: Distribution(["1", "2"]), "from_samples"),
        (lambda: Distribution({"a": [1, 2]}), "from_samples"),
        (lambda: Distribution(pl.DataFrame({"a": [1, 2]})), "from_samples"),
        (lambda: Distribution({(1, 2): 1, 3: 1}), "differ in length"),
        (lambda: Distribution(COUNTS, ["a"]), "1 names for 2"),
        (lambda: Distribution(COUNTS, ["a", "a"]), "more than once"),
        (lambda: Distribution(COUNTS, [1, 0]), "not a string"),
        (lambda: Distribution(COUNTS, labels={0: [1, 2, 3]}), "2 outcomes but 3 labels"),
        (lambda: Distribution(COUNTS, labels=[[1, 1], [1, 2]]), "more than once"),
        (lambda: Distribution.from_samples({"a": [1, 2], "b": [1]}), "'b' has 1 rows"),
        (lambda: Distribution.from_samples({"a": []}), "no rows"),
        (lambda: Distribution.from_samples({}), "no columns"),
        (lambda: Distribution.from_samples({"a": 1}), "not a sequence"),
        (lambda: Distribution.from_samples({"a": [[1], [2]]}), "one value for each row"),
        (lambda: Distribution.from_samples("cells.csv"), "must be a frame"),
        (lambda: Distribution.from_samples(pl.LazyFrame(ROWS)), "collect"),
        (lambda: Distribution.from_samples([1, 2], weights=[1]), "one for each row"),
        (lambda: Distribution.from_samples([1, 2], weights=[1, -1]), "not negative"),
        (lambda: LABELLED.entropy("stat"), "Did you mean 'state'"),
        (lambda: LABELLED.entropy(2), "no axis 2"),
        (lambda: LABELLED.entropy(0.5), "a name, an axis"),
        (lambda: LABELLED.entropy([]), "empty"),
        (lambda: LABELLED.entropy(given=[0, 1]), "none is left"),
        (lambda: LABELLED.entropy(given={"state": "M"}), "state = M has probability 0"),
        (lambda: LABELLED.entropy(given={"marker": "hihg"}), "Did you mean 'high'"),
        (lambda: LABELLED.entropy(base=1), "above 1"),
        (lambda: LABELLED.entropy(base="bits"), "above 1"),
        (lambda: LABELLED.renyi_entropy(order=-1), "order"),
        (lambda: LABELLED.tsallis_entropy(order=np.nan), "order"),
        (lambda: LABELLED.mutual_information("state"), "both x and y"),
        (lambda: LABELLED.conditional(given="state"), "conditional_table"),
        (lambda: LABELLED.normalized_mutual_information(normalizer="mean"), "normalizer"),
        (lambda: LABELLED.adjusted_mutual_information(normalizer="joint"), "normalizer"),
        (lambda: Distribution(COUNTS / 8).adjusted_mutual_information(), "whole counts"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(InputError, match=message):
        call()


def test_heavy_libraries_are_not_imported():
    program = (
        "import sys, infometer.api.distribution as d, infometer.api.gaussian;"
        "d.Distribution([[3, 1], [1, 3]]).adjusted_mutual_information();"
        "assert not {'scipy', 'numba', 'polars', 'pandas', 'matplotlib'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program], check=True)


def test_a_large_table_without_empty_cells():
    counts = np.random.default_rng(0).integers(1, 4, (30, 20, 10))
    rows = np.random.default_rng(1).permutation(np.repeat(np.argwhere(counts), counts.ravel(), axis=0))

    def entropy(*summed):
        return stats.entropy(counts.sum(summed).ravel())

    for found in (Distribution(counts), Distribution.from_samples(rows)):
        assert found.entropy([2, 0]) == pytest.approx(entropy(1))
        assert found.mutual_information(2, 0, given=1) == pytest.approx(
            entropy(0) + entropy(2) - entropy() - entropy(0, 2)
        )
