"""The commands, and the page generated from the catalogue. Run this module to write that page."""

import json
import math
from pathlib import Path

import pytest

from infometer.api.catalogue import list_measures
from infometer.cli.main import run
from infometer.render.catalogue import catalogue_page

PAGE = Path(__file__).parents[2] / "docs" / "catalogue.md"


def test_the_catalogue_page_is_current():
    assert PAGE.read_text(encoding="utf-8") == catalogue_page(list_measures().table)


def test_measures_lists_formulas_and_families(capsys):
    assert run(["measures", "generalized_i"]) == 0
    printed = capsys.readouterr().out
    assert "p ln(p/q) − p + q" in printed
    assert "exponential family: Poisson" in printed


@pytest.fixture
def values(tmp_path, capsys):
    def of(text, *arguments):
        (tmp_path / "table.csv").write_text(text)
        status = run(["divergence", str(tmp_path / "table.csv"), *arguments, "--format", "json"])
        printed = capsys.readouterr()
        return printed.err if status else {row["measure"]: row["value"] for row in json.loads(printed.out)["rows"]}

    return of


def test_probability_columns(values):
    got = values("face,a,b\nheads,1,0.5\ntails,0,0.5\n")
    assert (got["kullback_leibler"], got["total_variation"], got["psi"]) == (pytest.approx(1), 0.5, None)
    got = values("a,b\n3,1\n1,3\n", "--p", "a", "--q", "b", "--normalize", "-m", "psi", "renyi", "--order", "inf")
    assert got == pytest.approx({"psi": math.log(3), "renyi": math.log2(3)})
    assert "Column 'a' sums to 4" in values("a,b\n3,1\n1,3\n")
    assert "no value in row 2" in values("a,b\n1,0.5\n,0.5\n")


def test_samples_of_different_sizes(values):
    text = "a,b\n" + "x,x\ny,y\n" * 20 + "x,\ny,\n" * 20
    assert values(text, "--samples", "a", "b", "-m", "js") == {"js": 0}


if __name__ == "__main__":
    PAGE.write_text(catalogue_page(list_measures().table), encoding="utf-8")


def test_a_column_against_itself(values):
    assert values("a,b\n0.25,1\n0.75,2\n", "--p", "a", "--q", "a", "-m", "kl") == {"kl": 0}
