"""The commands, as real processes."""

import json
import os
import signal
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
import pytest

EXAMPLE = Path(__file__).parents[1] / "examples" / "breast_cancer.csv"
COMMAND = [sys.executable, "-m", "infometer"]


def run(*arguments, **settings):
    return subprocess.run([*COMMAND, *map(str, arguments)], capture_output=True, text=True, check=False, **settings)


def ranked(path, target, *more):
    done = run("rank", path, "--target", target, "--format", "json", *more)
    assert done.returncode == 0, done.stderr
    found = json.loads(done.stdout)
    return {row["column"]: row for row in found["rows"]}, found, done.stderr


def test_mushrooms(shared_data):
    rows, found, _ = ranked(shared_data / "mushrooms.csv", "type")
    assert found["target_bits"] == pytest.approx(0.999068, abs=1e-6)
    assert next(iter(rows)) == "odor"
    assert rows["odor"]["mi_bits"] == pytest.approx(0.906075, abs=0.002)
    assert rows["veil_type"]["note"] == "constant"


def test_telco(shared_data):
    rows, _, _ = ranked(shared_data / "Telco-Customer-Churn.csv", "Churn")
    assert next(iter(rows)) == "Contract"
    assert rows["Contract"]["mi_bits"] == pytest.approx(0.142038, abs=0.001)
    assert (rows["customerID"]["note"], rows["TotalCharges"]["kind"]) == ("identifier", "numeric")
    assert {name for name, row in rows.items() if row["q_value"] > 0.05} == {"gender", "PhoneService", "customerID"}
    assert rows["MultipleLines"]["p_value"] == pytest.approx(0.0035, abs=0.0005)


def test_bank(shared_data):
    rows, _, notes = ranked(shared_data / "bank-additional.csv", "y")
    assert next(iter(rows)) == "duration"
    assert rows["pdays"]["mi_bits"] == pytest.approx(0.046, abs=0.004)
    assert "line 782" in notes


def test_air_quality(shared_data):
    kept = ranked(shared_data / "AirQualityUCI.csv", "C6H6(GT)")[0]["RH"]
    assert kept["mi_bits"] == pytest.approx(0.30, abs=0.03)
    assert "-200" in kept["note"]
    cleaned = ranked(shared_data / "AirQualityUCI.csv", "C6H6(GT)", "--na-values", "-200")[0]["RH"]
    assert cleaned["mi_bits"] == pytest.approx(0.07, abs=0.015)


def test_genes_in_rows_with_labels_apart(shared_data):
    counts, labels = (shared_data / f"sc_celseq2_5cl_p1.{part}.csv.gz" for part in ("count", "metadata"))
    done = run("select", counts, "--labels", labels, "--target", "cell_line_demuxlet", "--format", "json")
    found = json.loads(done.stdout)
    assert found["n"] == 297
    assert found["rows"][0]["column"].startswith("ENSG")
    assert found["rows"][-1]["share"] > 0.7


def test_standard_input_and_files(tmp_path):
    files = tmp_path / "out.csv", tmp_path / "out.svg"
    done = run("rank", "-", "-t", "diagnosis", "--output", files[0], "--plot", files[1], input=EXAMPLE.read_text())
    assert "Informative" in done.stdout
    assert pl.read_csv(files[0]).height == 30
    assert "<svg" in files[1].read_text()


@pytest.mark.parametrize(
    ("values", "axis"),
    [
        (pl.Series([*range(19_000, 19_080), *[2_932_896] * 20]).cast(pl.Date), "year"),  # 9999-12-31
        (pl.Series(np.arange(100) * 0.75).cast(pl.Int32).cast(pl.Date), "Feb"),
        (pl.Series(np.linspace(0, 1.7e308, 100)), "in units of 1e308"),
        (pl.Series(np.arange(100) * 5e-324), "in units of 1e-321"),
    ],
    ids=["never", "eleven weeks", "huge", "tiny"],
)
def test_a_comparison_of_awkward_values_is_drawn(values, axis, tmp_path):
    pl.DataFrame({"v": values, "side": ["a", "b"] * 50}).write_parquet(tmp_path / "t.parquet")
    done = run("compare", "t.parquet", "--by", "side", "--plot", "out.svg", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert "Warning" not in done.stderr
    assert f">{axis}<" in (tmp_path / "out.svg").read_text()


def test_durations_are_written_beside_their_clusters(tmp_path):
    frame = pl.DataFrame({"v": [1.5, 2.5, 8.5, 9.5], "wait": pl.Series([1000, -2000] * 2).cast(pl.Duration("ms"))})
    frame.write_parquet(tmp_path / "t.parquet")
    done = run("cluster", "t.parquet", "-k", 2, "--labels-output", "out.csv", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert pl.read_csv(tmp_path / "out.csv")["wait"].to_list() == ["PT1S", "-PT2S"] * 2


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["rank", EXAMPLE, "-t", "diagnoses"], "Did you mean 'diagnosis'"),
        (["rank", "absent.csv", "-t", "y"], "absent.csv"),
        (["rank", EXAMPLE], "--target"),
        (["rank", EXAMPLE, "-t", "diagnosis", "-o", "out.docx"], ".csv"),
        (["rank", EXAMPLE, "-t", "diagnosis", "-o", EXAMPLE], "also read"),
        (["rank", EXAMPLE, "-t", "diagnosis", "--top", 10**30], "--top"),
        (["rank", EXAMPLE, "-t", "diagnosis", "--na-values", "\udcff"], "Unicode"),
        (["rank", EXAMPLE, "-t", "diagnosis", "-o", "x" * 300 + "/out.csv"], "Cannot write"),
    ],
)
def test_bad_input_is_one_line_and_status_2(arguments, message, tmp_path):
    done = run(*arguments, cwd=tmp_path)
    assert (done.returncode, done.stdout, len(done.stderr.splitlines())) == (2, "", 1)
    assert message in done.stderr
    assert not list(tmp_path.iterdir())


def test_help_loads_nothing_heavy():
    code = "import sys, infometer.cli.main as m; m.run(['--help']); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert "infometer" in loaded
    assert not {"numba", "scipy", "polars", "matplotlib"} & set(loaded)


def test_a_divergence_between_two_short_columns_does_not_load_numba(tmp_path):
    (table := tmp_path / "t.csv").write_text("p,q\n0.5,0.25\n0.5,0.75\n")
    code = "import sys, infometer.cli.main as m; assert m.run(sys.argv[1:]) == 0 and 'numba' not in sys.modules"
    assert subprocess.run([sys.executable, "-c", code, "divergence", table], check=False).returncode == 0


def test_ctrl_c_stops_promptly_and_writes_nothing(tmp_path):
    pl.DataFrame(np.random.default_rng(0).normal(size=(100_000, 40))).write_parquet(table := tmp_path / "t.parquet")
    arguments = ["rank", table, "-t", "column_0", "--estimator", "knn", "-o", tmp_path / "out.csv"]
    # A job in the background inherits an order to ignore Ctrl-C.
    listening = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen([*COMMAND, *arguments], stderr=subprocess.PIPE, text=True, preexec_fn=listening) as process:
        time.sleep(3)
        process.send_signal(signal.SIGINT)
        assert process.wait(3) == 130
        assert "Traceback" not in process.stderr.read()
    assert list(tmp_path.iterdir()) == [table]


def test_a_first_run_says_so_and_needs_no_writable_folder():
    # Numba takes a folder that it cannot make for one that is read-only.
    blocked = {"NUMBA_CACHE_LOCATOR_CLASSES": "UserProvidedCacheLocator", "NUMBA_CACHE_DIR": os.devnull + "/cache"}
    done = run("rank", EXAMPLE, "-t", "diagnosis", env=os.environ | blocked)
    assert done.returncode == 0
    assert "compiling" in done.stderr


def test_the_labels_file_is_never_overwritten(tmp_path):
    (labels := tmp_path / "labels.csv").write_text("kept")
    assert "also read" in run("rank", EXAMPLE, "-t", "y", "--labels", labels, "-o", labels).stderr
    assert labels.read_text() == "kept"


def test_an_unforeseen_failure_is_one_line_and_status_1():
    command = [sys.executable, "-c", "import infometer.cli.main as m; m.run = lambda _: 1 / 0; m.main()"]
    for setting, traceback in (("", False), ("1", True)):
        environment = os.environ | {"INFOMETER_TRACEBACK": setting}
        done = subprocess.run(command, capture_output=True, text=True, env=environment, check=False)
        assert (done.returncode, "Traceback" in done.stderr) == (1, traceback)
        assert "ZeroDivisionError" in done.stderr


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="there is no /dev/full")
def test_a_full_disk():
    with open("/dev/full", "w") as full:
        done = subprocess.run([*COMMAND, "measures"], stdout=full, stderr=subprocess.PIPE, text=True, check=False)
    assert (done.returncode, len(done.stderr.splitlines())) == (1, 1)
    assert "No space left" in done.stderr
