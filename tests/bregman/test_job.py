import json

import numpy as np
import polars as pl
import pytest
from scipy import io, sparse
from sklearn.metrics import adjusted_rand_score

import infometer as im
from infometer import InputError
from infometer.bregman.stability import agreement
from infometer.cli.cluster import cluster as command
from infometer.jobs.cluster import cluster
from infometer.jobs.suggest import suggest_divergence
from tests.bregman.mixtures import FAMILIES, draw


@pytest.mark.parametrize("family", FAMILIES)
def test_family_and_number_of_clusters_are_found(family):
    values, labels, own = draw(family, 0, columns=12)
    result = cluster(values)
    assert (result.divergence, result.table.height) == (own["divergence"], 3)
    assert adjusted_rand_score(labels, result.labels) > 0.8


def test_trials_are_found_and_noise_is_one_cluster(tmp_path):
    suggestion = suggest_divergence(draw("binomial", 0)[0])
    assert suggestion.parameters == {"trials": 10}
    assert "10 trials" in repr(suggestion)
    suggestion.save(tmp_path / "evidence.png")
    assert cluster(np.random.default_rng(0).normal(size=(300, 4))).table["size"].to_list() == [300]


def test_messy_table(tmp_path):
    random, groups = np.random.default_rng(0), np.arange(200) % 2
    small = random.normal(groups * 0.01, 0.001, (3, 200))
    small[0, 5] = np.nan
    columns = {f"$small{at}": column for at, column in enumerate(small)}
    frame = pl.DataFrame({"id": np.arange(200), "noise": random.normal(0, 1e6, 200), **columns, "same": 7})
    result = cluster(frame.with_columns(cluster=pl.Series(["a", "b"]).gather(groups)), 2, soft=True)
    assert adjusted_rand_score(groups, result.labels) == 1
    assert set(result.table["defining_columns"][0]) == {*columns, "cluster"}
    assert result.centers[:, result.features.index("same")].tolist() == [7, 7]
    assert result.labelled().columns[-3:] == ["cluster", "cluster_", "probability"]
    assert json.loads(result.to_json())["labels"] == result.labels.tolist()
    result.save(tmp_path / "clusters.png")
    assert np.flatnonzero(cluster(frame, 2, missing="drop").labels < 0).tolist() == [5]


def test_sparse_rows_weights_and_empty_rows():
    values, labels, _ = draw("multinomial", 0, 600, 40)
    values[3], weights = 0, np.arange(600) % 5
    plain, thin = (cluster(each, 3, "kl", weights=weights) for each in (values, sparse.csc_array(values)))
    assert np.array_equal(plain.labels, thin.labels)
    assert np.array_equal(used := thin.labels >= 0, (weights > 0) & values.any(1))
    assert adjusted_rand_score(labels[used], thin.labels[used]) > 0.95
    assert thin.table["size"].sum() == weights[used].sum()


def test_labels_stay_beside_their_rows(tmp_path):
    lines = [f"{at:04},{10 * (at % 2) + at / 1000:.4f},{5 * (at % 2)}.50" for at in range(40)]
    (tmp_path / "in.csv").write_text("\n".join(["code,x,y", *lines[:7], "ragged,1", *lines[7:]]))
    command([str(tmp_path / "in.csv")], k=2, labels_output=str(tmp_path / "out.csv"))
    written = [line.rsplit(",", 1) for line in (tmp_path / "out.csv").read_text().splitlines()[1:]]
    assert [row for row, _ in written] == lines
    assert adjusted_rand_score(np.arange(40) % 2, [label for _, label in written]) == 1
    with pytest.raises(InputError, match="also read as input"):
        command([str(tmp_path / "in.csv")], labels_output=str(tmp_path / "in.csv"))


@pytest.mark.parametrize(
    ("settings", "message"),
    [({"k": 0}, "k must be"), ({"k": 9}, "only 4 rows"), ({"divergence": "generalized_i"}, "Column 'b' holds -2")],
)
def test_bad_input(settings, message):
    with pytest.raises(InputError, match=message):
        cluster({"a": [1, 2, 3, 5], "b": [1, -2, 0, 3]}, **settings)


def test_agreement():
    labels, other = np.array([0, 0, 0, 1, 1, 1]), np.array([1, 1, 0, 0, 0, 0])
    each, overall = agreement(labels, 2, [other])
    assert (*each, overall) == pytest.approx((2 / 3, 3 / 4, adjusted_rand_score(labels, other)))


def test_raw_word_counts(shared_data):
    text = io.loadmat(shared_data / "BASEHOCK.mat")
    assert adjusted_rand_score(text["Y"].ravel(), cluster(text["X"], 2).labels) > 0.9


@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("offset", [1e6, 1e9])
def test_groups_far_from_zero_are_found(store, offset):
    groups = np.arange(300) % 3
    values = np.random.default_rng(0).normal(size=(300, 3)) + 10 * np.eye(3)[groups] + offset
    result = cluster(store(values), 3)
    assert adjusted_rand_score(groups, result.labels) == 1
    assert result.centers[result.labels[0]] - offset == pytest.approx(values[::3].mean(0) - offset, abs=1e-4)


def test_coordinates_are_not_taken_for_shares():
    random = np.random.default_rng(0)
    places = random.normal([40.7, 74.0], 0.003, (200, 2))
    assert suggest_divergence(places).divergence == "squared_euclidean"
    assert suggest_divergence(random.dirichlet([1, 2, 3], 200).round(4)).divergence == "kullback_leibler"


def test_a_matrix_meets_the_columns_in_their_own_order():
    random, groups = np.random.default_rng(0), np.arange(200) % 2
    noise = random.normal(0, 50, (2, 200))
    frame = pl.DataFrame({"a": noise[0], "b": groups * 5, "c": noise[1], "same": 1.5})
    result = cluster(frame, 2, "mahalanobis_squared", divergence_params={"matrix": np.diag([1e-8, 1, 1e-8, 1])})
    assert result.features == frame.columns
    assert adjusted_rand_score(groups, result.labels) == 1


def test_a_row_left_out_is_not_counted_as_filled():
    values = np.random.default_rng(0).normal(size=(50, 2))
    values[0], values[1, 1] = np.nan, np.nan
    assert "Filled 1 missing value with the column's mean, in x1." in cluster(values, 2).notes


@pytest.mark.parametrize("job", [cluster, suggest_divergence])
@pytest.mark.parametrize("seed", [-1, None, 0.5])
def test_bad_seeds(job, seed):
    with pytest.raises(InputError, match="seed must be"):
        job(np.eye(5), seed=seed)


def test_labelled_rows_of_pandas_keep_their_values_and_names():
    pd = pytest.importorskip("pandas")
    kept = {
        "key": pd.array([None, 2**60 + 1] * 3, dtype="Int64"),
        "flag": [True, False] * 3,
        "when": pd.to_datetime([None, "2020-01-02"] * 3),
        "mixed": [1, "a"] * 3,
        "month": pd.period_range("2020-01", periods=6, freq="M"),
    }
    frame = pd.DataFrame({"x": [0, 9, 1, 8, 0.5, 9.5], **kept}, index=list("abcdef"))
    found = cluster(frame, 2, columns=["x"]).labelled().drop("cluster")
    assert found.row(0) == ("a", 0, None, True, None, "1", "2020-01")
    assert found.row(1) == ("b", 9, 2**60 + 1, False, pd.Timestamp("2020-01-02"), "a", "2020-02")


def test_measurements_beside_one_hot_columns_are_not_shares():
    random, groups = np.random.default_rng(0), np.arange(400) % 2
    measured = random.normal(1000, 20, (400, 3)) * (1 + groups[:, None])
    values = np.hstack([measured, np.eye(20)[random.integers(20, size=400)]])
    assert suggest_divergence(values, 2).divergence == "squared_euclidean"
    assert adjusted_rand_score(groups, cluster(values, 2).labels) == 1


def test_copies_of_a_column_do_not_multiply_the_clusters():
    random = np.random.default_rng(0)
    signals = random.normal(size=(600, 4)) + 8 * np.eye(4)[np.arange(600) % 4]
    assert cluster(signals.repeat(8, axis=1) + 0.1 * random.normal(size=(600, 32))).table.height == 4


def test_text_that_defines_a_cluster_names_its_level():
    plans = ["basic"] * 60 + ["premium"] * 40
    result = im.cluster({"plan": plans, "support": [plan == "premium" for plan in plans]}, 2)
    ways = [dict(zip(*row, strict=True)) for row in result.table.select("defining_columns", "directions").rows()]
    assert ways == [
        {"plan": "more 'basic'", "support": "more 'false'"},
        {"plan": "more 'premium'", "support": "more 'true'"},
    ]


@pytest.mark.parametrize(
    "job",
    [
        lambda table, **options: im.cluster(table, 2, **options),
        lambda table, **options: im.compare(table, table, **options),
    ],
)
def test_a_missing_value_code_is_pointed_out(job):
    readings = np.random.default_rng(0).normal(20, 2, (400, 2))
    readings[:40, 1] = -200
    assert any("'x1' has -200 in 10% of rows" in note for note in job(readings).notes)
    assert not any("-200" in note for note in job(readings, na_values=-200).notes)
