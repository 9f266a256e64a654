"""Inputs on which other tools go wrong. Expected values are from mathematics."""

import math

import numpy as np
import pytest
from scipy import sparse, special, stats

import infometer as im

R = np.random.default_rng
A, B = R(0).normal(size=(2, 2000))
X, Y, TRUTH = A, 0.8 * A + 0.6 * B, -0.5 * math.log(1 - 0.64)
LABELS = np.arange(1000) % 2


def scored(column, target, **options):
    row = im.rank({"x": column}, target, **options).table.row(0, named=True)
    return row | {"nats": row["mi_bits"] * math.log(2)}


def test_a_constant_is_exactly_zero():
    row = scored(np.ones(200_000), np.arange(200_000) % 1000 == 0)
    assert (row["mi_bits"], row["high_bits"], row["p_value"], row["note"]) == (0, 0, 1, "constant")


def test_copies_of_a_column_get_one_value():
    column = R(1).integers(0, 3, 1000)
    table = im.rank(np.tile(column[:, None], 6), (column + R(2).integers(0, 3, 1000)) > 2).table
    assert table["mi_bits"].n_unique() == 1
    assert table["mi_bits"][0] > 0.1


@pytest.mark.parametrize("column", [X, 1e6 * X, np.append(X[:-1], 1e6), np.round(X, 1), np.append(X[:-1], np.inf)])
def test_scale_outliers_and_rounding_do_no_harm(column):
    assert scored(column, Y)["nats"] == pytest.approx(TRUTH, abs=0.04)


def test_a_column_against_itself_is_at_the_ceiling():
    row = scored(X, X)
    assert "ceiling" in row["note"]
    assert "leak" in row["note"]
    assert row["high_bits"] == math.inf


def test_distinct_strings_are_an_identifier():
    row = scored([str(number) for number in range(1000)], LABELS)
    assert (row["mi_bits"], row["p_value"], row["note"]) == (0, 1, "identifier")


def test_an_identifier_still_tells_by_being_absent():
    row = scored([f"id{number}" if number % 2 else None for number in range(1000)], LABELS)
    assert row["mi_bits"] == pytest.approx(1)


def test_a_row_number_is_scored_and_noted():
    row = scored(np.arange(1000), LABELS)
    assert row["nats"] < 0.002
    assert "row number" in row["note"]
    assert scored(np.arange(1000), np.arange(1000) < 500)["mi_bits"] == pytest.approx(1, abs=0.01)


def test_noise_is_the_same_dense_and_sparse():
    table = R(3).normal(size=(1000, 3)) * (R(4).random((1000, 3)) < 0.3)
    dense = im.rank(table, LABELS).table
    assert dense.equals(im.rank(sparse.csr_array(table), LABELS).table)
    assert dense["mi_bits"].max() < 0.01


def test_a_code_in_most_rows_hides_nothing():
    random = R(5)
    column = np.where(random.random(50_000) < 0.96, 999, random.random(50_000))
    row = scored(column, np.where(column == 999, random.random(50_000) < 0.5, column < 0.5))
    assert row["mi_bits"] == pytest.approx(0.04, abs=0.004)
    assert "999 in 96% of rows" in row["note"]


def test_an_empty_column_does_not_stop_the_others():
    table = im.rank({"good": X, "empty": np.full(2000, np.nan), "nested": [[1, 2]] * 1999 + [[1]]}, Y).table
    notes = dict(table["column", "note"].rows())
    assert notes["empty"] == "empty"
    assert "list" in notes["nested"]
    assert table["mi_bits"][0] == pytest.approx(TRUTH / math.log(2), abs=0.05)


@pytest.mark.parametrize(
    ("target", "cause"),
    [([f"c{row}" for row in range(2000)], "one row"), (np.ones(2000), "same value"), (np.full(2000, np.nan), "0 rows")],
)
def test_a_useless_target_is_refused(target, cause):
    with pytest.raises(im.InputError, match=cause):
        im.rank({"x": X}, target)


def test_independent_pairs_are_near_zero():
    assert im.rank(R(6).normal(size=(500, 200)), R(7).normal(size=500)).table["mi_bits"].mean() < 0.002


def test_many_levels_neither_win_nor_lose():
    random = R(8)
    chances, level = random.beta(2, 2, 500), random.integers(0, 500, 3000)
    columns = {"real": level.astype(str), "noise": random.permutation(level).astype(str)}
    rows = im.rank(columns, random.random(3000) < chances[level]).table.rows(named=True)
    truth = stats.bernoulli(chances.mean()).entropy() - stats.bernoulli(chances).entropy().mean()
    assert rows[0]["column"] == "real"
    assert rows[0]["mi_bits"] * math.log(2) == pytest.approx(truth, abs=0.025)
    assert rows[1]["mi_bits"] < 0.005


def test_a_large_table_agrees_with_the_g_test():
    counts = np.array([[4000, 4100], [3000, 2800], [2000, 2150]])
    x, y = np.divmod(np.repeat(np.arange(6), counts.ravel()), 2)
    test, row = stats.chi2_contingency(counts, lambda_=0), scored(x.astype(str), y)
    assert row["p_value"] == pytest.approx(test.pvalue, rel=0.1)
    assert row["nats"] == pytest.approx((test.statistic - 2) / 2 / counts.sum(), rel=0.01)
    assert row["share"] == pytest.approx(row["nats"] / special.entr(counts.sum(0) / counts.sum()).sum())


def test_a_tiny_sample_proves_nothing():
    assert scored(np.arange(7.0), np.arange(7) < 3)["p_value"] >= 2 / math.comb(7, 3)


def test_paired_rows_take_nothing_away():
    column = np.append(X, np.where(np.arange(2000) % 2, X, np.nan))
    truth = special.entr([0.75, 0.25]).sum() - 0.5 * math.log(2)
    assert scored(column, np.arange(4000) < 2000)["nats"] == pytest.approx(truth, abs=0.008)


def test_copied_rows_are_noted():
    table = R(9).normal(size=(500, 4))
    assert "repeat" in im.rank(np.vstack([table, table]), "x0").notes[0]
    assert not im.rank(table, "x0").notes


def test_dropping_missing_rows_equals_removing_them():
    kept = X > 1.5
    dropped = scored(np.where(kept, X, np.nan), X > 1.9, missing="drop")
    assert dropped == pytest.approx(scored(X[kept], X[kept] > 1.9), abs=0.03)
    pair = im.associations({"x": np.where(kept, X, np.nan), "y": X > 1.9}, missing="drop").table
    assert pair["mi_bits"][0] == pytest.approx(dropped["mi_bits"], abs=0.03)


def test_a_repeated_label_among_identifiers_counts():
    fraud = np.arange(2000) % 25 == 0
    assert scored(np.where(fraud, "fraud", np.arange(2000).astype(str)), fraud)["share"] == pytest.approx(1, abs=0.01)
