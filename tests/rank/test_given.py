"""What a column adds beyond known ones."""

import math

import numpy as np
import pytest

import infometer as im

RANDOM = np.random.default_rng(0)
KNOWN, NOISE, OWN = RANDOM.normal(size=(3000, 2)), RANDOM.normal(size=(3000, 200)), RANDOM.normal(size=3000)
SUM = KNOWN.sum(axis=1)


@pytest.mark.parametrize(
    ("cause", "given"), [(KNOWN[:, 0], KNOWN[:, 0]), (SUM, KNOWN), (np.sign(SUM), np.sign(SUM).astype(str))]
)
@pytest.mark.parametrize("as_classes", [False, True])
def test_a_shared_cause_is_not_credited(cause, given, as_classes):
    table, target = cause[:, None] + 0.4 * NOISE, cause + 0.7 * OWN
    target = target > 0 if as_classes else target
    assert im.rank(table, target).table["mi_bits"].min() > 0.2
    beyond = im.rank(table, target, given=given).table
    assert (beyond["p_value"] < 0.05).mean() < 0.1
    assert beyond["mi_bits"].mean() < 0.001


@pytest.mark.parametrize("estimator", ["binned", "knn", "gaussian", "copula"])
def test_the_partial_correlation_is_found(estimator):
    column = SUM + 0.6 * OWN + 0.8 * NOISE[:, 0]
    row = im.rank({"x": column}, SUM + OWN, given=KNOWN, estimator=estimator).table.row(0, named=True)
    assert row["mi_bits"] * math.log(2) == pytest.approx(-0.5 * math.log(0.64), abs=0.05)
    assert row["p_value"] < 1e-4


def test_conditioning_can_raise_information():
    bits = RANDOM.integers(0, 2, (2000, 3))
    table = im.rank(bits, bits[:, 0] ^ bits[:, 1], given="x0").table
    assert table["column"].to_list() == ["x1", "x2"]
    assert table["mi_bits"].to_list() == pytest.approx([1, 0], abs=0.003)


def test_an_identifier_cannot_be_given():
    with pytest.raises(im.InputError, match="no rows can be compared"):
        im.rank(NOISE[:, :2], OWN, given=np.arange(3000).astype(str))


def test_a_rare_class_has_its_own_markers():
    state = np.where(np.arange(3000) < 45, "rare", np.where(np.arange(3000) % 2, "a", "b"))
    table = {"common": OWN + 3 * (state == "a"), "off": NOISE[:, 0] - 4 * (state == "rare"), "noise": NOISE[:, 1]}
    best = im.rank(table, state, per_class=True).table.unique("class", keep="first", maintain_order=True)
    expected = [("a", "common", "up"), ("b", "common", "down"), ("rare", "off", "down")]
    assert best["class", "column", "direction"].rows() == expected


@pytest.mark.parametrize("given", [KNOWN[:, 0], np.round(KNOWN[:, 0] * 20).astype(str)])
def test_a_weak_category_is_found_among_many_strata(given):
    table = (KNOWN[:, :1] + NOISE > 0) * 1 + (NOISE > 1)
    target = KNOWN[:, 0] + OWN + 0.25 * table[:, 0] > 0
    found = im.rank(table.astype(str), target, given=given).table
    assert found.filter(found["q_value"] < 0.01)["column"].to_list() == ["x0"]
    assert (found["p_value"] < 0.05).mean() < 0.09
