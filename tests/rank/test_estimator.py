"""The default estimator's parts against plain twins, and a quick look at its calibration."""

import itertools
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import special, stats

import infometer as im
from benchmarks.families import FAMILIES
from infometer.estimators.counting import AXIS, count_tables
from infometer.estimators.encoding import encode, prepare_numbers
from infometer.estimators.ladder.chance import describe_cell, split_entropy
from infometer.estimators.ladder.tails import log_gamma_tail
from infometer.estimators.significance import q_values


@given(st.lists(st.floats(width=32), min_size=1, max_size=30), st.integers(1, 3000), st.booleans())
def test_the_grid_is_a_search_among_its_edges(pool, rows, spread):
    random = np.random.default_rng(rows)
    values = np.where(spread & (random.random(rows) < 0.7), random.standard_cauchy(rows), random.choice(pool, rows))
    encoded = encode(prepare_numbers(values[None]))
    bins, codes, present = encoded.axes["bins"][0], encoded.codes[0], ~np.isnan(values)
    expected = np.searchsorted(encoded.edges[0, :bins], values, "right") - 1
    assert np.array_equal(codes, np.where(present, expected, bins))
    for value, count in zip(*np.unique(values[present], return_counts=True), strict=True):
        if count >= present.sum() / 16:
            assert (values[codes == codes[values == value][0]] == value).all()


@pytest.mark.parametrize(("rows", "levels"), [(50, 40), (3000, 7), (40_001, 3)])
def test_counts_equal_numpy(rows, levels):
    random = np.random.default_rng(0)
    x, y = random.integers(-1, levels, (2, rows)).astype(np.int8), random.integers(0, 3, rows).astype(np.uint8)
    axes = np.zeros(3, AXIS)
    axes["bins"] = levels, levels, 3
    tables = count_tables(x, axes[:2], y, axes[2:], lowest=-1)
    counted, expected = np.zeros((2, 2, levels + 1, 3), int)
    np.add.at(counted, (tables.table_of_cell, tables.x, tables.y), tables.counts)
    np.add.at(expected, (np.arange(2)[:, None], x + 1, y), 1)
    assert np.array_equal(counted, expected)


@pytest.mark.parametrize(("left", "right", "rows"), [(5, 5, 1), (8, 8, 3), (3, 200, 17), (40, 60, 20), (2, 3, 4)])
def test_chance_is_the_hypergeometric_mean(left, right, rows, monkeypatch):
    def entropy(a, b):
        return sum(count * (special.digamma(a + b) - special.digamma(count)) for count in (a, b) if count)

    from infometer.estimators.ladder import chance

    monkeypatch.setattr(chance, "digamma", chance.digamma.py_func)
    monkeypatch.setattr(chance, "split_entropy", split_entropy.py_func)
    law = stats.hypergeom(left + right, left, rows)
    expected = rows * entropy(left, right) / (left + right)
    expected -= sum(law.pmf(count) * entropy(count, rows - count) for count in range(rows + 1))
    assert describe_cell.py_func(left, right, rows)[0] == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize(("shape", "ratio"), [*itertools.product([0.5, 3.7, 200, 50_000], [0.3, 1, 1.02, 1.5])])
def test_the_gamma_tail_equals_scipy(shape, ratio):
    if np.isfinite(expected := stats.gamma(shape).logsf(shape * ratio)):
        assert log_gamma_tail.py_func(shape, shape * ratio) == pytest.approx(expected, rel=1e-4, abs=1e-6)
    else:
        assert log_gamma_tail.py_func(shape, shape * ratio) < -700


@given(st.lists(st.floats(0, 1), min_size=1, max_size=40))
def test_q_values_equal_scipy(p_values):
    assert q_values(np.array(p_values)) == pytest.approx(stats.false_discovery_control(p_values))


@pytest.mark.parametrize(
    "name", ["strong shift", "spread only", "zero-inflated", "correlation 0.5", "ring", "8 levels"]
)
def test_known_information_is_found_and_covered(name):
    family, random = FAMILIES[name], np.random.default_rng(0)
    draws = [family.draw(random, 3000) for _ in range(60)]
    found = [im.estimate_mutual_information(x.astype(str) if family.levels else x, y) for x, y in draws]
    assert np.mean([each.value for each in found]) == pytest.approx(family.truth, abs=0.004 + 0.03 * family.truth)
    assert np.mean([each.low <= family.truth <= each.high for each in found]) >= 0.9


def test_very_strong_dependence():
    family = FAMILIES["correlation 0.99"]
    assert im.mutual_information(*family.draw(np.random.default_rng(0), 30_000)) == pytest.approx(
        -0.5 * math.log(1 - 0.99**2), abs=0.02
    )


@pytest.mark.parametrize(
    ("rows", "draw", "target"),
    [
        (40, "normal", lambda rows: np.arange(rows) % 2),
        (40, "normal", lambda rows: np.arange(rows) / 3),
        (300, "normal", lambda rows: np.arange(rows) < 6),
        (300, "tied", lambda rows: np.arange(rows) < 6),
        (2000, "rare", lambda rows: np.arange(rows) < 40),
    ],
)
def test_noise_raises_few_alarms(rows, draw, target):
    random, shape = np.random.default_rng(0), (rows, 10_000)
    table = {"normal": random.normal, "tied": lambda size: random.poisson(0.3, size)}.get(
        draw, lambda size: (random.random(size) < 0.05).astype(np.int8)
    )(size=shape)
    p_values = im.rank(table, target(rows)).table["p_value"]
    assert (p_values < 0.05).mean() <= 0.065
    assert (p_values < 0.001).mean() <= 0.002
