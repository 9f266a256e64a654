"""Forked workers, in which Polars hangs if the parent has used it, and threads that read or draw at once."""

import io
import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import matplotlib
import pytest

from infometer.render.canvas import canvas
from infometer.render.export import write_figure
from infometer.sources.files.read import read_file

FORKING = """
import json, multiprocessing, sys
import polars as pl

def attempt(call):
    import infometer as im
    try:
        return eval(call, {"im": im, "pl": pl, "table": table})
    except im.InputError as error:
        return str(error)

table = pl.DataFrame({"y": ["a", "b"] * 500, "copy": ["c", "d"] * 500})
exec(sys.argv[1])
with multiprocessing.get_context("fork").Pool(1) as pool:
    print(json.dumps(pool.map_async(attempt, sys.argv[2:]).get(100)))
"""
ONE_BIT = pytest.approx(1, abs=0.002)


def in_forked_worker(before, calls, folder):
    command = [sys.executable, "-c", FORKING, before, *calls]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=120, check=False)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="there is no fork")
@pytest.mark.parametrize("before", ["", "import infometer; infometer.rank('t.csv', 'y')"], ids=["polars", "infometer"])
def test_a_worker_forked_after_polars_was_used(before, tmp_path):
    calls = [
        "im.rank('t.csv', 'y').table['mi_bits'][0]",
        "im.mutual_information(table['y'], table['copy'], base=2)",
        "im.pairwise(pl.DataFrame({'p': [1.0, 0.0], 'q': [0.0, 1.0]}), measure='total_variation')[0, 1]",
        "im.rank(table, 'z')",
        "im.rank(table.lazy(), 'y')",
    ]
    *values, unknown, lazy = in_forked_worker(f"table.sort('y').write_csv('t.csv'); {before}", calls, tmp_path)
    assert values == [ONE_BIT] * 3
    assert "no column 'z'" in unknown
    assert "spawn" in lazy


@pytest.mark.skipif(not hasattr(os, "fork"), reason="there is no fork")
def test_a_worker_forked_before_polars_was_used_does_its_own_work(tmp_path):
    calls = ["im.rank(table.lazy(), 'y').table['mi_bits'][0]"]
    assert in_forked_worker("from infometer import rank", calls, tmp_path) == [ONE_BIT]


def test_threads_read_long_fields_at_once(tmp_path):
    (path := tmp_path / "t.csv").write_text("n,text\n" + f"1,{'a' * 200_000}\n" * 12)
    with ThreadPoolExecutor(4) as pool:
        assert {table.frame.shape for table in pool.map(read_file, [path] * 12)} == {(12, 2)}


def test_threads_draw_the_same_bytes_and_leave_the_settings_alone():
    def drawn(_):
        ax, figure = canvas(None, 3, 3)
        ax.plot([1, 2])
        write_figure(figure, file := io.BytesIO(), ".svg")
        return file.getvalue()

    before = matplotlib.rcParams["svg.hashsalt"]
    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(drawn, range(8))) == {drawn(0)}
    assert matplotlib.rcParams["svg.hashsalt"] == before
