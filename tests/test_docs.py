"""Every example in the manual runs, on made-up files and tables that have the names it uses."""

import gzip
import re
import shlex
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import anndata
import numpy as np
import polars as pl
import pytest

from infometer.cli.main import run
from tests.servers import postgres  # noqa: F401

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
SERVER = re.compile(r"postgresql://\S+")


def blocks(page, languages):
    return re.findall(rf"^```(?:{languages})\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


COMMANDS = [
    command
    for page in PAGES
    for code in blocks(page, "sh|console")
    for command in re.findall(r"^(?:\$ )?infometer (.*)", code, re.MULTILINE)
]
RANDOM = np.random.default_rng(0)
KINDS = np.arange(100) % 5
COUNTS = pl.DataFrame(RANDOM.poisson(1 + 9 * np.eye(5)[KINDS]), list("ABCDE"))
VISITS = pl.DataFrame({"age": 20 + np.arange(100) % 50, "churned": np.where(KINDS < 2, "yes", "no")})


def write_files():
    shutil.copytree(ROOT / "examples", "examples")
    cells, kinds = [f"cell{at}" for at in range(len(KINDS))], np.array(list("vwxyz"))[KINDS]
    columns = ["observed", "model", "old", "new", "before", "after"]
    tables = {
        "counts.csv": COUNTS,
        "old.csv": VISITS,
        "new.csv": VISITS.tail(50),
        "cells.csv": COUNTS.with_columns(batch=np.where(KINDS < 2, "first", "second")),
        "table.csv": pl.DataFrame(RANDOM.dirichlet(np.ones(50), len(columns)).T, columns),
        "counts.csv.gz": COUNTS.transpose(include_header=True, header_name="gene", column_names=cells),
        "metadata.csv.gz": pl.DataFrame({"cell": cells, "cell_line": kinds}),
    }
    for name, table in tables.items():
        with (gzip.open if name.endswith(".gz") else open)(name, "wb") as file:
            file.write(table.write_csv().encode())
    VISITS.write_parquet("training.parquet")
    with closing(sqlite3.connect("live.db")) as connection:
        VISITS.to_pandas().to_sql("visits", connection, index=False)
    measured = anndata.AnnData(COUNTS.to_numpy().astype(float), obs={"cell_type": kinds})
    measured.raw = measured
    measured.write_h5ad("pbmc.h5ad")


@pytest.fixture(scope="module")
def server(postgres):  # noqa: F811
    for name, table in {"visits": VISITS, "last_year": VISITS, "this_year": VISITS, "cells": COUNTS}.items():
        postgres.create(table, name)
    postgres.execute("CREATE SCHEMA sales", "ALTER TABLE visits SET SCHEMA sales")
    return postgres


@pytest.fixture(autouse=True)
def _among_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_files()


@pytest.mark.parametrize("command", COMMANDS)
def test_command(command, request):
    if SERVER.search(command):
        command = SERVER.sub(request.getfixturevalue("server").url, command)
    assert run(shlex.split(command, comments=True)) == 0


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_python_and_links(page):
    names = {}
    for code in blocks(page, "python"):
        exec(compile(code, page.name, "exec"), names)
    for path, anchor in re.findall(r'(?:\]\(|src=")([\w./-]*)(?:#([\w-]+))?[)"]', page.read_text()):
        linked = page.parent / path if path else page
        assert linked.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]
