"""Panels of columns."""

import math

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse, stats
from scipy.io import loadmat
from sklearn.metrics import mutual_info_score
from sklearn.utils.estimator_checks import parametrize_with_checks

import infometer as im
from benchmarks.timing import praznik
from infometer.sklearn import InformationSelector

R = np.random.default_rng
MADELON = {28, 48, 64, 105, 128, 153, 241, 281, 318, 336, 338, 378, 433, 442, 451, 453, 455, 472, 475, 493}


def positions(result):
    return [int(name[1:]) for name in result.columns]


def discrete(seed, rows=1500, columns=25):
    random = R(seed)
    hidden = random.normal(size=(rows, 4))
    noisy = hidden[:, random.integers(0, 4, columns)] + random.normal(size=(rows, columns)) * random.uniform(
        0.3, 2, columns
    )
    table = (stats.rankdata(noisy, axis=0) * random.integers(2, 7, columns) // (rows + 1)).astype(int)
    return table, np.digitize(hidden @ [1, 0.8, 0.6, 0.4] + random.normal(size=rows), [-1, 1])


def plain_twin(table, y, criterion, size):
    """Each criterion straight from its definition."""
    information = mutual_info_score

    def score(x, chosen):
        relevance, joint = information(x, y), np.array([information(x * 100 + w, y) for w in chosen])
        if not chosen:
            return relevance
        gains, shared = joint - [information(w, y) for w in chosen], np.mean([information(x, w) for w in chosen])
        entropies = [stats.entropy(np.bincount(x * 100 + w * 10 + y)) for w in chosen]
        return {
            "cmi": lambda: information(np.unique(np.column_stack([x, *chosen]), axis=0, return_inverse=True)[1], y),
            "jmi": joint.sum,
            "jmim": joint.min,
            "cmim": lambda: min(relevance, *gains),
            "mrmr": lambda: relevance - shared,
            "mrmr_quotient": lambda: relevance / shared,
            "disr": (joint / entropies).sum,
            "cife": lambda: relevance + (gains - relevance).sum(),
        }[criterion]()

    picked = []
    for _ in range(size):
        left = [at for at in range(table.shape[1]) if at not in picked]
        picked.append(max(left, key=lambda at: score(table[:, at], [table[:, each] for each in picked])))
    return picked


@pytest.mark.parametrize("criterion", ["cmi", "jmi", "jmim", "cmim", "mrmr", "mrmr_quotient", "disr", "cife"])
def test_criteria_follow_their_definitions(criterion):
    table, y = discrete(0)
    assert positions(im.select(table, y, 6, criterion)) == plain_twin(table, y, criterion, 6)


def test_criteria_pick_what_praznik_picks():
    table, y = discrete(1, columns=60)
    names = ["CMI", "JMI", "JMIM", "CMIM", "MRMR", "DISR"]
    lines = praznik(table, y, "".join(f'cat({name}(X, Y, 12)$selection - 1, "\\n")\n' for name in names))
    if lines is None:
        pytest.skip("R's praznik is not installed")
    for name, line in zip(names, lines, strict=True):
        theirs = list(map(int, line.split()))[: 6 if name == "CMI" else None]  # After that, every cell is pure.
        assert positions(im.select(table, y, len(theirs), name)) == theirs


def test_mushrooms(shared_data):
    table = im.select(shared_data / "mushrooms.csv", "type").table
    assert table["column"].to_list()[:2] == ["odor", "spore_print_color"]
    assert table["total_bits"].to_list() == pytest.approx([0.906075, 0.969017, 0.989122, 0.999068], abs=0.002)


def test_madelon(shared_data):
    stored = loadmat(shared_data / "madelon.mat")
    assert set(positions(im.select(stored["X"], stored["Y"], 20, "jmi"))) == MADELON


@pytest.mark.parametrize("layer", [None, "raw"])
def test_markers_of_each_cell_type(shared_data, layer):
    table = im.rank(shared_data / "10x_pbmc68k_reduced.h5ad", "bulk_labels", per_class=True, layer=layer).table
    markers = {"CD19+ B": "CD79A", "CD56+ NK": "GNLY", "CD8+/CD45RA+ Naive Cytotoxic": "CD8B", "CD34+": "PRSS57"}
    for state, gene in markers.items():
        assert (gene, "up") in table.filter(pl.col("class") == state).head(5)["column", "direction"].rows()


def test_noise_gives_an_empty_panel_and_no_total():
    table = R(0).normal(size=(400, 100))
    results = [im.select(table, R(seed).integers(0, 3, 400)) for seed in range(40)]
    assert sum(not result.columns for result in results) >= 36
    assert "noise" in next(result for result in results if not result.columns).stopped
    for criterion in ("auto", "jmi"):
        assert im.select(table, R(1).integers(0, 3, 400), 10, criterion).table["total_bits"][-1] < 0.03


@pytest.mark.parametrize(("columns", "continuous"), [(4, False), (202, False), (202, True)])
def test_xor_is_found(columns, continuous):
    table = R(1).normal(size=(1000, columns))
    target = (table[:, 1] > 0) ^ (table[:, 3] > 0)
    result = im.select(table if continuous else table > 0, target)
    assert sorted(positions(result)) == [1, 3]
    assert result.table["total_bits"][-1] > (0.6 if continuous else 0.99)


@pytest.mark.parametrize("rows", [1500, 150_000])
def test_copies_are_substitutes_and_not_members(rows):
    random = R(2)
    signals = random.normal(size=(rows, 3))
    table = np.column_stack([signals.repeat(4, axis=1), random.normal(size=(rows, 20))])
    table[:, :12] += random.normal(size=(rows, 12)) * np.tile([0, 0.1, 0.15, 0.2], 3)
    result = im.select(table, signals @ [1.2, 1, 0.8] + random.normal(size=rows) > 0)
    assert sorted(at // 4 for at in positions(result) if at < 12) == [0, 1, 2]
    for at, substitutes in zip(positions(result)[:3], result.table["substitutes"][:3], strict=True):
        assert [int(name[1:]) // 4 for name in substitutes] == [at // 4] * 3


def test_a_rare_class_is_covered():
    random = R(3)
    state = random.choice(3, 3000, p=[0.49, 0.49, 0.02])
    table = random.normal(size=(3000, 100))
    table[:, :10] += 3.0 * (state == 0)[:, None]
    table[:, 50] += 4.0 * (state == 2)
    assert 50 in positions(im.select(table, state, 3))


def test_totals_stay_below_the_truth_and_near_it():
    state = R(4).integers(0, 2, 4000)
    table = (R(5).random((4000, 14)) < 0.3 + 0.4 * state[:, None]).astype(int)
    found = im.select(table, state, 14).table
    for size, total in enumerate(found["total_bits"], 1):
        truth = im.Distribution([stats.binom(size, chance).pmf(range(size + 1)) for chance in (0.3, 0.7)])
        assert -0.06 < total - truth.mutual_information(0, 1, base=2) < 3 * 0.018  # The standard error.
    assert found["gain_bits"].sum() == pytest.approx(found["total_bits"][-1])
    assert found.row(-1, named=True)["no_floor_because"] == "the joint table is too sparse"
    assert found["lower_bound"][-1]


def test_the_error_floor_is_below_the_bayes_error():
    state = R(6).integers(0, 2, 20_000)
    reading = state ^ (R(7).random(20_000) < 0.1)
    assert 0.085 < im.select({"x": reading}, state).table["error_floor"][0] < 0.1
    assert im.select({"x": reading + R(8).normal(size=20_000)}, state).table["error_floor"][0] is None


def test_forced_columns_come_first():
    table, y = discrete(2)
    assert im.select(table, y, 4, force=["x7", "x3"]).columns[:2] == ["x7", "x3"]
    with pytest.raises(im.InputError, match="at least the 2 forced"):
        im.select(table, y, 1, force=["x7", "x3"])


@pytest.mark.parametrize("criterion", ["auto", "jmi"])
def test_storage_and_order_change_nothing(criterion):
    random = R(9)
    table = random.gamma(2, size=(2000, 40)) * (random.random((2000, 40)) < 0.2)
    target, order = table[:, :5].sum(axis=1) + random.normal(size=2000), random.permutation(2000)
    expected = im.select(table, target, 7, criterion, threads=1).table
    for other in (
        im.select(sparse.csr_array(table), target, 7, criterion),
        im.select(table[order], target[order], 7, criterion),
    ):
        assert other.table["column", "substitutes"].equals(expected["column", "substitutes"])
        assert other.table["total_bits"].to_list() == pytest.approx(expected["total_bits"].to_list(), rel=1e-9)
    assert expected["total_bits"][-1] < 0.5 * math.log2(1 + table[:, :5].sum(axis=1).var())


@parametrize_with_checks([InformationSelector(), InformationSelector(2, "jmi")])
@pytest.mark.filterwarnings("ignore:No features were selected")
def test_the_selector_is_a_scikit_learn_estimator(estimator, check):
    check(estimator)


def test_the_selector_keeps_names_and_mixed_values():
    random = R(10)
    frame = pd.DataFrame({"noise": random.normal(size=900), "kind": random.choice(["a", "b", None], 900)})
    frame["size"] = np.where(random.random(900) < 0.1, np.nan, random.normal(size=900))
    selector = InformationSelector().set_output(transform="pandas")
    kept = selector.fit_transform(frame, (frame["kind"] == "a") | (frame["size"] > 0.5))
    assert list(selector.get_feature_names_out()) == ["kind", "size"]
    pd.testing.assert_frame_equal(kept, frame[["kind", "size"]])


def test_gains_about_a_continuous_target_are_not_lost_to_its_bins():
    table = R(11).normal(size=(5000, 10))
    found = im.select(table, table[:, 0] + 0.3 * table[:, 1] + 0.1 * R(12).normal(size=5000)).table
    assert found["column"].to_list() == ["x0", "x1"]
    assert found["total_bits"].to_list() == pytest.approx(0.5 * np.log2([11, 110]), abs=0.15)


def test_a_sparse_column_without_zeros():
    state = np.arange(400) % 2
    assert im.select(sparse.csr_array(np.column_stack([-1.0 - state, state * 0])), state).columns == ["x0"]
