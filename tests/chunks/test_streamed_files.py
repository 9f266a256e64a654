"""A streamed file gives the answers of the same table in memory."""

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import infometer as im
from infometer.sources.chunks import files, summaries
from infometer.sources.chunks.source import ChunkSource
from infometer.sources.opening import open_source
from infometer.sources.table import Table
from tests.chunks.tables import assert_close_rankings, counted, plainly_counted

pytestmark = pytest.mark.usefixtures("streaming")


@pytest.fixture(scope="module")
def path(frame, tmp_path_factory):
    path = tmp_path_factory.mktemp("large") / "table.parquet"
    frame.write_parquet(path, row_group_size=17_000)
    return path


@pytest.fixture
def saved(tmp_path):
    def save(frame, name="table.parquet"):
        pl.DataFrame(frame).write_parquet(tmp_path / name)
        return tmp_path / name

    return save


@pytest.fixture
def passes(monkeypatch):
    """The columns that each pass reads."""
    seen, fold = [], files.FileChunks.fold
    monkeypatch.setattr(
        files.FileChunks, "fold", lambda self, names, *rest: seen.append(names) or fold(self, names, *rest)
    )
    return seen


def test_only_large_files_are_streamed(path, monkeypatch):
    assert isinstance(open_source(path, {})[0], ChunkSource)
    monkeypatch.undo()
    assert isinstance(open_source(path, {})[0], Table)


def test_counts_are_exact_on_the_edges_found(frame, path):
    names = [name for name in frame.columns if name not in ("y", "huge")]
    for name, (columns, cells) in counted(path, "y", names).items():
        assert cells == plainly_counted(frame, "y", columns), name


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"missing": "drop", "na_values": ["-999", "e"], "categorical": ["count", "huge", "day"]},
        {"weights": "weight", "exclude": ["id", "row"]},
        {"given": ["flag", "strong"], "columns": ["single", "count", "zeros"]},
        {"per_class": True, "columns": ["single", "town"]},
    ],
    ids=lambda options: "-".join(options) or "plain",
)
def test_rank_agrees_with_memory(frame, path, options):
    assert_close_rankings(im.rank(path, "y", **options), im.rank(frame, "y", **options))


@pytest.mark.parametrize("target", ["gaps", "flag"])
def test_a_target_with_gaps(frame, path, target):
    columns = ["y", "strong", "count"]
    ours, expected = im.rank(path, target, columns=columns), im.rank(frame, target, columns=columns)
    assert_close_rankings(ours, expected)
    assert ours.notes == expected.notes


def test_columns_with_few_values_score_exactly_as_in_memory(frame, path):
    columns = ["count", "coded", "huge", "day", "flag", "town"]
    assert_frame_equal(im.rank(path, "y", columns=columns).table, im.rank(frame, "y", columns=columns).table)


def test_the_threads_change_nothing(path):
    one, three = (im.rank(path, "y", columns=["strong", "zeros", "town"], threads=count).table for count in (1, 3))
    assert_frame_equal(one, three, check_exact=True)


@pytest.mark.parametrize("order", ["shuffled", "sorted"])
@pytest.mark.parametrize("zeros", [0.3, 0.9])
def test_bins_are_even_and_a_heavy_value_has_its_own(saved, order, zeros):
    random = np.random.default_rng(1)
    x = np.where(random.random(400_000) < zeros, 0.0, random.normal(size=400_000))
    joint = open_source(saved({"x": np.sort(x) if order == "sorted" else x}), {})[0].joint(["x"])
    edges, profile = joint.columns[0].edges[0, : len(joint.counts)], joint.columns[0].profiles[0]
    assert joint.counts[edges == 0] == [np.count_nonzero(x == 0)]
    assert joint.counts[edges != 0].max() < 1.5 * len(x) / 1024
    assert len(edges) == pytest.approx(1024 * (1 - zeros), abs=6)
    assert [profile[end] for end in ("lowest", "second_lowest", "second_highest", "highest")] == [
        *np.sort(x)[[0, 1, -2, -1]]
    ]
    assert profile["distinct"] == pytest.approx(len(np.unique(x)), rel=0.02)


def test_levels_are_bounded_and_the_commonest_kept(saved, monkeypatch):
    monkeypatch.setattr(summaries, "MOST_LEVELS", 500)
    random = np.random.default_rng(2)
    y = random.integers(0, 2, 90_000)
    level = np.where(random.random(len(y)) < 0.5, y, random.integers(2, 5000, len(y)))
    path = saved({"y": y, "level": [f"v{each}" for each in level], "id": [f"k{each}" for each in range(len(y))]})
    ranking = im.rank(path, "y")
    assert ranking.table.select("column", "note").rows() == [("level", ""), ("id", "identifier")]
    assert ranking.table["mi_bits"][0] == pytest.approx(0.5, abs=0.01)
    assert [note[:17] for note in ranking.notes] == ["'level' has about"]
    assert [int(each.axes["bins"][0]) for each in ranking.encodings] == [501, 501]


def test_compare_slices(frame, path):
    columns = ["strong", "gaps", "flag", "count"]
    ours, expected = (im.compare(data, by="y", columns=columns).table for data in (path, frame))
    keys = ours.select(pl.col(pl.String)).columns[:2]
    bits = [name for name in ours.columns if name.endswith("bits")]
    assert_frame_equal(ours.sort(keys).select(*keys, *bits), expected.sort(keys).select(*keys, *bits), abs_tol=0.002)


def test_select_and_associations(frame, path):
    columns = ["strong", "noise", "count", "flag"]
    ours, expected = (im.select(data, "y", k=2, columns=columns).table for data in (path, frame))
    assert ours["column"].to_list() == expected["column"].to_list()
    ours, expected = (im.associations(data, columns=["y", *columns]).table for data in (path, frame))
    keys = ours.columns[:2]
    np.testing.assert_allclose(ours.sort(keys)["mi_bits"], expected.sort(keys)["mi_bits"], atol=0.002)


def test_an_estimator_that_needs_rows_loads_them(frame, saved):
    small = frame.select("strong", "gaps", "weight").head(600)
    ours, expected = (im.rank(data, "gaps", weights="weight", estimator="gaussian") for data in (saved(small), small))
    assert_frame_equal(ours.table, expected.table)


def test_clustering(saved):
    random = np.random.default_rng(3)
    blobs = pl.DataFrame(random.normal(size=(600, 2)) + 20 * (np.arange(600) < 200)[:, np.newaxis])
    path = saved(blobs)
    for soft in (False, True):
        assert sorted(im.cluster(path, k=2, soft=soft).labelled()["cluster"].value_counts()["count"]) == [200, 400]
    assert im.suggest_divergence(path, k=2).divergence == im.suggest_divergence(blobs, k=2).divergence


def test_compare_two_files(frame, saved):
    old, new = frame.select("y", "strong", "gaps").head(600).iter_slices(300)
    new = new.with_columns(pl.col("strong") + 2)
    expected = dict(im.compare(old, new).table["column", "js_bits"].rows())
    assert expected["strong"] > 0.1
    for current in (saved(new, "new.parquet"), new):  # The shared edges are not those of the two tables joined.
        assert dict(im.compare(saved(old), current).table["column", "js_bits"].rows()) == pytest.approx(
            expected, abs=0.02
        )


def test_far_dates_in_memory_are_compared_with_a_file(saved):
    old, new = (
        pl.DataFrame({"until": np.array([day, "9999-12-31"] * 500, "M8[us]")}) for day in ("2020-01-01", "2021-01-01")
    )
    assert im.compare(old, saved(new)).table["js_bits"][0] == pytest.approx(0.5, abs=0.005)


def test_rows_that_do_not_fit_are_refused(path, monkeypatch):
    monkeypatch.setattr(files, "memory_bytes", lambda: 1e6)
    with pytest.raises(im.InputError, match="100,000 rows by 16 columns would take"):
        im.rank(path, "y", estimator="knn")


def test_passes_are_few_and_profiles_are_reused(path, passes):
    im.rank(path, "y", columns=["strong", "single", "noise", "row"])
    assert len(passes) == 3
    source, _ = open_source(path, {})
    fine = source.joint(["strong", "y"])
    bins = int(fine.columns[0].axes["bins"][0])
    passes.clear()
    halves = source.coarsened({"strong": np.append(np.arange(bins) >= bins // 2, 2)}).joint(["strong"])
    assert passes == [["strong"]]
    assert halves.counts.tolist() == np.bincount(fine.codes[0] >= bins // 2, fine.counts).tolist()
    assert halves.columns[0].edges[0, :2].tolist() == fine.columns[0].edges[0, [0, bins // 2]].tolist()


def test_a_sample_is_spread_repeatable_and_cleaned(frame, path):
    names = ["row", "coded", "gaps", "town", "day", "flag"]
    sample, again = (open_source(path, {"na_values": ["-999"]})[0].sample(names, 2000) for _ in range(2))
    assert_frame_equal(sample, again)
    cleaned = frame.select(names).with_columns(pl.col("coded").replace(-999, None), pl.col("gaps").fill_nan(None))
    assert_frame_equal(sample, cleaned[sample["row"]])
    assert np.histogram(sample["row"], 4, (0, frame.height))[0] == pytest.approx([500] * 4, abs=80)


def test_copied_rows_are_noticed(frame, saved):
    part = frame.select("y", "strong", "noise").head(30_000)
    assert any("About 50% of the rows repeat" in note for note in im.rank(saved(pl.concat([part, part])), "y").notes)


def test_files_of_a_glob_may_differ_in_order_and_type(saved, tmp_path):
    first = pl.DataFrame({"y": [0, 1] * 50, "x": [1, 2] * 50, "list": [[1]] * 100, "none": [None] * 100})
    second = first.with_columns(x=pl.col("x") + 0.5).select("none", "x", "list", "y")
    saved(first, "a.parquet"), saved(first.clear(), "b.parquet"), saved(second, "c.parquet")
    whole = pl.concat([first, second], how="diagonal_relaxed")
    assert_frame_equal(im.rank(tmp_path / "*.parquet", "y").table, im.rank(whole, "y").table)


@pytest.mark.parametrize(
    ("weights", "message"), [([1.5] * 8, "one row has 1.5"), ([0] * 8, "add up to 0"), (["a"] * 8, "must be numbers")]
)
def test_bad_weights(saved, weights, message):
    with pytest.raises(im.InputError, match=message):
        im.rank(saved({"y": [0, 1] * 4, "x": range(8), "w": weights}), "y", weights="w")


def test_a_file_that_changes_is_refused(saved):
    source, _ = open_source(saved({"x": [1, 2, 3], "y": [1, 2, 3]}), {})
    source.joint(["x"])
    saved({"x": [1, 2, 3, 4], "y": [1, 2, 3, 4]})
    with pytest.raises(im.InputError, match="changed while it was being read"):
        source.joint(["y"])
