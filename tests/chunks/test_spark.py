"""Real Spark on loopback, with two executor processes."""

import importlib.util
import os
import shutil
import sys
import time
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import infometer as im
from infometer.sources.chunks import spark as spark_chunks
from infometer.sources.chunks.merging import Sum, merge_each
from infometer.sources.opening import open_source
from tests.chunks.tables import assert_close_rankings, counted, plainly_counted

pytestmark = pytest.mark.filterwarnings("ignore:PySpark does not yet fully support")


@pytest.fixture(scope="module")
def spark(tmp_path_factory):
    found = importlib.util.find_spec("pyspark")
    if absent := "PySpark" if not found else "" if shutil.which("java") or os.getenv("JAVA_HOME") else "Java":
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{absent} is not installed")
    from pyspark.sql import SparkSession

    # Workers keep their logs under the Spark folder, so they get a folder of links to it.
    home, installed = tmp_path_factory.mktemp("spark"), found.submodule_search_locations[0]
    for name in ("bin", "jars", "python"):
        (home / name).symlink_to(os.path.join(installed, name))
    (home / "RELEASE").touch()
    settings = {
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.sql.adaptive.enabled": "false",
        "spark.sql.warehouse.dir": str(home / "warehouse"),
        "spark.executor.extraJavaOptions": "-XX:TieredStopAtLevel=1",
        "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1",
    }
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPARK_HOME", str(home))
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        patch.setenv("SPARK_LOCAL_HOSTNAME", "localhost")
        patch.setenv("PYSPARK_PYTHON", sys.executable)
        session = SparkSession.builder.master("local-cluster[2,1,1024]").config(map=settings).getOrCreate()
        yield session
        gateway = session.sparkContext._gateway
        session.stop()
        gateway.shutdown()
        gateway.proc.stdin.close()
        gateway.proc.wait(30)


@pytest.fixture(scope="module")
def table(spark, frame, tmp_path_factory):
    folder = tmp_path_factory.mktemp("parts")
    for number, part in enumerate(frame.iter_slices(50_000)):
        part.write_parquet(folder / f"{number}.parquet")
    return spark.read.parquet(str(folder))


def test_two_executor_processes_do_the_work(spark, tmp_path):
    def meet(chunk):
        """Each task waits for the other, so no one process can do both."""
        (tmp_path / str(chunk.place[0])).touch()
        deadline = time.monotonic() + 120
        while len(list(tmp_path.iterdir())) < 2 and time.monotonic() < deadline:
            time.sleep(0.05)
        return {"rows": Sum(chunk.rows), "parents": Sum([os.getppid()])}

    found = spark_chunks.SparkChunks(spark.range(0, 10, numPartitions=2)).fold(["id"], meet, merge_each)
    assert found["rows"].value == 10
    assert len(set(found["parents"].value) - {os.getpid()}) == 2


def test_counts_are_exact_on_the_edges_found(frame, table):
    names = [name for name in frame.columns if name not in ("y", "huge")]
    for name, (columns, cells) in counted(table, "y", names).items():
        assert cells == plainly_counted(frame, "y", columns), name


def test_rank_agrees_with_memory(frame, table):
    assert_close_rankings(im.rank(table, "y"), im.rank(frame, "y"))


def test_weights_options_and_a_target_with_gaps(frame, table):
    options = {"weights": "weight", "missing": "drop", "na_values": ["-999"], "categorical": ["count"]}
    options["columns"] = ["gaps", "coded", "count"]
    assert_close_rankings(im.rank(table, "flag", **options), im.rank(frame, "flag", **options))


def test_what_comes_back_does_not_grow_with_the_rows(spark, monkeypatch):
    sizes, unpacked = [], spark_chunks._unpacked
    table = spark.range(0, 1_000_000, numPartitions=2).selectExpr("id % 2 AS side", "sin(id) + id % 2 AS x")
    monkeypatch.setattr(spark_chunks, "_unpacked", lambda packed: sizes.append(len(packed)) or unpacked(packed))
    (row,) = im.compare(table, by="side").table.rows(named=True)
    assert row["column"] == "x" and row["p_value"] < 1e-6
    assert len(sizes) == 3 and sum(sizes) < 400_000  # The two columns take 16 MB.


def test_text_that_is_numbers_is_read_as_in_memory(spark):
    y = np.arange(400) % 2
    frame = pl.DataFrame(
        {"y": y, "price": ["NA" if row % 50 == 0 else f"{row % 9 + 4 * y[row]}.5" for row in range(400)]}
    )
    ours, expected = im.rank(spark.createDataFrame(frame.to_arrow()), "y"), im.rank(frame, "y")
    assert_close_rankings(ours, expected, 1e-12)
    assert ours.notes == expected.notes


def test_bad_input_gets_a_plain_message(spark, table):
    with pytest.raises(im.InputError, match=r"^The weights, 'strong', must be whole numbers"):
        im.rank(table, "y", weights="strong")
    with pytest.raises(im.InputError, match="has no rows"):
        im.rank(table.limit(0), "y")
    with pytest.raises(im.InputError, match="2 columns are named 'y'"):
        im.rank(table.select("y", "y"), "y")
    with pytest.raises(im.InputError, match="not fetched from Spark"):
        open_source(table, {})[0].loaded("KNN")


def test_rows_that_differ_between_passes_are_refused(spark):
    unsteady = spark.range(0, 40, numPartitions=1).selectExpr("id % 2 AS y", "concat('t', current_timestamp()) AS x")
    with pytest.raises(im.InputError, match="changed between two passes"):
        open_source(unsteady, {})[0].joint(["x", "y"])


def test_the_example_in_the_manual(spark, tmp_path):
    month = np.arange(600) % 3
    events = {"year": np.repeat([2025, 2026], 300), "month": month, "churned": month == 0}
    pl.DataFrame(events).write_parquet(tmp_path / "events")
    example = (Path(__file__).parents[2] / "docs" / "large-data.md").read_text().split("```text\n")[1].split("```")[0]
    names = {"spark": spark, "im": im}
    exec(example.replace('"events"', repr(str(tmp_path / "events"))), names)
    assert names["frame"].count() == 300
