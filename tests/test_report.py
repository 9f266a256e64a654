"""The report, in a real browser."""

import base64
import os
import re
import shlex
import shutil
import sqlite3
from html import unescape
from xml.etree import ElementTree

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


def bands(result):
    return [unescape(label) for label in re.findall(r'class="band[^"]*"><span title="([^"]*)"', result.html)]


def test_the_findings_give_the_rates_of_the_rarer_class():
    table = {"plan": ["a"] * 200 + ["b"] * 400, "left": ["yes"] * 120 + ["no"] * 440 + ["yes"] * 40}
    found = im.report(table, "left").findings
    assert "left is “yes” in 60% of the rows where plan is “a”, and in 10% where it is “b”." in found


def test_the_floor_names_only_the_columns_that_it_holds_for():
    random = np.random.default_rng(0)
    plan, age = random.integers(2, size=4000), random.normal(size=4000)
    table = {"plan": np.array(["a", "b"])[plan], "age": age, "y": 2 * plan + 0.5 * age + random.normal(size=4000) > 1}
    result = im.report(table, "y")
    assert result.selection.columns == ["plan", "age"]
    assert result.findings[-1].startswith("Any classifier that sees only plan will")


@pytest.mark.parametrize("values", [1_234_560 + np.arange(6), 51.50001 + np.arange(6) / 1e5, np.arange(6) / 8])
def test_bands_are_named_with_digits_enough(values):
    x = np.repeat(values, 50)
    names = bands(im.report({"x": x}, x > values[2]))
    assert [float(name) for name in names] == pytest.approx(values, abs=1e-9)


@pytest.mark.parametrize("code", [-200, 9999])
def test_a_missing_value_code_is_a_band_of_its_own(code):
    x = np.append(np.repeat(np.arange(100, 200), 10), [code] * 30)
    result = im.report({"x": x}, x > 150)
    assert str(code) in bands(result)
    assert f"{code} looks like a code for missing in x" in result.findings[-1]


def test_the_pictures_hold_names_as_text():
    x = np.random.default_rng(0).normal(size=300)
    result = im.report({"年齢 <b>$_$\x01": x, "other": x + x[::-1]}, x > 0)
    pictures = re.findall(r'svg\+xml;base64,([^"]*)', result.html)
    assert len(pictures) == 3
    for picture in pictures:
        assert "年齢 <b>$_$\\x01" in "".join(ElementTree.fromstring(base64.b64decode(picture)).itertext())


def test_the_page_fits_a_phone_and_clips_no_band(page):
    days = np.datetime64("2024-01-01T00:00:00", "us") + np.arange(400) * np.timedelta64(7, "h")
    page.set_viewport_size({"width": 360, "height": 700})
    page.set_content(im.report({"when" * 40: days}, np.arange(400) > 150).html)
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert page.eval_on_selector_all(".band > span", "all => all.every(each => each.scrollWidth <= each.clientWidth)")


def test_the_command_works_for_any_file_name_and_order_of_options(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pl.DataFrame({"x": np.arange(200) % 7, "z": np.arange(200) % 3, "y": np.arange(200) % 7 > 3}).write_csv("-t.csv")
    result = im.report("-t.csv", "y", header=True, na_values=[-200], exclude="z")
    page.set_content(result.html)
    assert run(shlex.split(page.inner_text("#command"))[1:]) == 0
    assert (tmp_path / "report.html").read_text() == result.html


def test_the_call_for_a_database_reproduces_the_page(page):
    connection = sqlite3.connect(":memory:")
    connection.execute("CREATE TABLE t (x REAL, y TEXT)")
    connection.executemany("INSERT INTO t VALUES (?, ?)", [(n % 40, "ab"[n % 40 > 9]) for n in range(400)])
    connection.commit()
    result = im.report(im.database(connection, table="t"), "y")
    page.set_content(result.html)
    assert eval(page.inner_text("#command"), {"infometer": im, "url": connection}).html == result.html
