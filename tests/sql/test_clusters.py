"""Clustering where the rows live. A small sample leaves real work to the engine."""

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import adjusted_rand_score

import infometer as im
from infometer.cli.main import run
from infometer.jobs import remote_rows
from infometer.sources.chunks import files
from infometer.sources.databases.connection import Session
from infometer.sources.files import large

ROWS = 1500
MEANS = np.array([[2, 9, 4], [9, 2, 5], [5, 5, 16]])


@pytest.fixture(autouse=True)
def small_sample(monkeypatch):
    monkeypatch.setattr(remote_rows, "SAMPLE_ROWS", 300)
    monkeypatch.setattr(remote_rows, "_TOLERANCE", 0)


def counts():
    random = np.random.default_rng(0)
    truth = random.choice(3, ROWS, p=[0.5, 0.3, 0.2])
    return pl.DataFrame(random.poisson(MEANS[truth]), ["a", "select", "c; é"]), truth


def labels_in(engine, data, result):
    """By the result's own expression, in the order of the rows."""
    table = engine.dialect.quoted(data.table)
    rows = engine.execute(f"SELECT {result.label_sql} FROM {table} AS t ORDER BY t.id")
    return np.array([-1 if label is None else label for (label,) in rows])


@pytest.mark.parametrize(
    ("divergence", "settings"),
    [
        ("generalized_i", {}),
        ("kullback_leibler", {}),
        ("squared_euclidean", {}),
        ("mahalanobis_squared", {"matrix": np.eye(3) + 0.3}),
    ],
)
def test_ends_at_a_fixed_point_of_all_rows(engine, divergence, settings):
    frame, truth = counts()
    data, values = engine.create(frame.with_row_index("id")), frame.to_numpy().astype(float)
    result = im.cluster(data, 3, divergence, divergence_params=settings, exclude="id", restarts=3)
    labels, shares = labels_in(engine, data, result), divergence == "kullback_leibler"
    assert np.bincount(labels).tolist() == result.table["size"].to_list()
    assert adjusted_rand_score(truth, labels) > 0.75
    sums = np.array([values[labels == each].sum(0) for each in range(3)])
    means = sums / (sums.sum(1) if shares else np.bincount(labels))[:, None]
    np.testing.assert_allclose(result.centers, means, rtol=1e-3)
    np.testing.assert_array_equal(
        im.pairwise(values, result.centers, divergence, normalize=shares, **settings).argmin(1), labels
    )


def test_one_query_for_each_step_and_only_sums_move(duckdb, monkeypatch):
    answers, fetch = [], Session.rows

    def watched(session, query):
        rows = fetch(session, query)
        answers.extend([len(rows)] * ("GROUP BY place" in str(query)))
        return rows

    monkeypatch.setattr(Session, "rows", watched)
    result = im.cluster(duckdb.create(counts()[0]))
    assert (result.divergence, result.table.height, result.labels) == ("generalized_i", 3, None)
    assert answers[0] == 1 and set(answers[1:]) == {3} and len(answers) < 15
    with pytest.raises(im.InputError, match="label_sql"):
        result.labelled()


def test_text_gaps_weights_and_offsets(engine):
    random = np.random.default_rng(1)
    side = random.integers(2, size=ROWS)
    frame = pl.DataFrame(
        {
            "far": 1e12 + side * 8 + random.normal(size=ROWS),
            "kind": np.array(["it's", "IT'S ", None])[np.where(random.random(ROWS) < 0.1, 2, side)].tolist(),
            "seen": random.integers(4, size=ROWS),
        }
    )
    frame[7, "far"], frame[7, "kind"], frame[7, "seen"] = None, None, 2
    data = engine.create(frame.with_row_index("id"))
    result = im.cluster(data, 2, weights="seen", exclude="id", restarts=2)
    labels, weights = labels_in(engine, data, result), frame["seen"].to_numpy()
    held = np.arange(ROWS) != 7
    assert labels[7] == -1 and "2 rows with missing values got no cluster." in result.notes
    assert adjusted_rand_score(side[held], labels[held]) > 0.99
    for each, centre in enumerate(result.centers):
        own, within = frame.filter(labels == each), weights[labels == each]
        expected = {"far": 1e12 + np.average(own["far"] - 1e12, weights=within)}
        for name, label in (("(missing)", None), ("it's", "it's"), ("IT'S ", "IT'S ")):
            expected[f"kind={name}"] = np.average(own["kind"].eq_missing(label), weights=within)
        assert dict(zip(result.features, centre, strict=True)) == pytest.approx(expected, abs=1e-3)


def test_a_value_that_the_sample_missed(sqlite):
    frame = counts()[0]
    frame[701, "a"] = -1
    data = sqlite.create(frame)
    assert im.cluster(data, 3).divergence == "squared_euclidean"
    with pytest.raises(im.InputError, match="'a' holds -1"):
        im.cluster(data, 3, "generalized_i")
    with pytest.raises(im.InputError, match="needs the rows themselves"):
        im.cluster(data, 3, soft=True)


def test_command(sqlite, tmp_path, capsys):
    data, path = sqlite.create(counts()[0]), tmp_path / "label.sql"
    assert run(["cluster", sqlite.url, "--table", data.table, "-k", "3", "--labels-output", str(path)]) == 0
    assert "3 clusters of 1,500 rows" in capsys.readouterr().out
    assert sqlite.execute(f"SELECT COUNT(DISTINCT {path.read_text()}) FROM {data.table} AS t") == [(3,)]


def test_streamed_file(tmp_path, monkeypatch):
    monkeypatch.setattr(large, "STREAMED_VALUES", 0)
    monkeypatch.setattr(large, "SMALL_BYTES", 0)
    monkeypatch.setattr(files, "CHUNK_ROWS", 400)
    frame, path = counts()[0], tmp_path / "counts.parquet"
    frame.write_parquet(path, row_group_size=400)
    result = im.cluster(path, 3, "generalized_i")
    assert result.labels is None
    means = result.labelled().group_by("cluster").mean().sort("cluster").drop("cluster")
    np.testing.assert_allclose(result.centers, means, rtol=1e-3)
    assert adjusted_rand_score(result.labelled()["cluster"], im.cluster(frame, 3, "generalized_i").labels) > 0.97
