"""The report, in a real browser."""

import os
import shlex
import shutil

import numpy as np
import polars as pl
import pytest
from playwright.sync_api import sync_playwright
from scipy import sparse

import infometer as im
from infometer.cli.main import run

HOSTILE = '<img src=x onerror="document.title=1"></td>{{ 7*7 }} $a_$'


@pytest.fixture(scope="module")
def page():
    if not (chromium := shutil.which("chromium")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not installed")
    with sync_playwright() as playwright:
        quiet = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
        yield playwright.chromium.launch(executable_path=chromium, args=quiet).new_page(offline=True)


def test_the_page_sorts_keeps_text_as_text_and_reproduces_itself(page, tmp_path, monkeypatch):
    random = np.random.default_rng(0)
    a, b, noise = random.normal(size=(3, 900))
    frame = pl.DataFrame({HOSTILE: a, "b": np.where(b > 0, "<b>up", "down"), "a noise": noise})
    frame = frame.with_columns(state=np.where(2 * a + b + random.normal(size=900) > 0, "</span>", "off"))
    monkeypatch.chdir(tmp_path)
    frame.write_csv("my table.csv")
    im.report("my table.csv", "state", na_values=-200).save("first.html")

    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto((tmp_path / "first.html").as_uri())
    assert [url for url in requests if not url.startswith("data:")] == [page.url]
    assert page.title() == "What each column tells about state"
    assert f"{HOSTILE} tells the most" in page.inner_text("#findings")
    assert page.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True] * 3
    names = page.locator("#ranking tbody td:first-child")
    assert names.all_inner_texts() == [HOSTILE, "b", "a noise"]
    page.get_by_role("button", name="bits").click()
    assert names.all_inner_texts() == ["a noise", "b", HOSTILE]
    bands = page.locator("section", has_text="<b>up").locator(".number").all_inner_texts()
    assert bands == [str((b > 0).sum()), str((b <= 0).sum())]

    assert run(shlex.split(page.inner_text("#command"))[1:]) == 0
    assert (tmp_path / "report.html").read_text() == (tmp_path / "first.html").read_text()


def test_a_wide_table_gives_a_small_page():
    table = sparse.random_array((300, 20_000), density=0.1, rng=0, format="csc")
    result = im.report(table, np.arange(300) % 2)
    assert result.findings == ["No single column tells more about target than noise would."]
    assert len(result.html) < 300_000
