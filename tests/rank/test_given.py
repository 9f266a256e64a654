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


@pytest.mark.parametrize("blur", [0, 0.01])
@pytest.mark.parametrize("shape", [np.positive, np.square])
def test_a_copy_of_the_given_column_adds_nothing(blur, shape):
    cause = shape(KNOWN[:, 0])
    found = im.rank({"copy": cause + 273}, 1.8 * cause + blur * OWN, given=KNOWN[:, 0]).table
    assert found["mi_bits"][0] < (0.001 if shape is np.positive else 0.05)  # A fold leaves a little within a bin.


def test_numbered_shops_are_matched():
    shop = np.random.default_rng(1).integers(0, 300, 3000)
    assert im.rank({"quarter": shop % 4}, shop % 2, given=shop).table["mi_bits"][0] < 0.003


@pytest.mark.parametrize("rows_per_level", [4, 8, 20])
def test_intervals_allow_for_small_cells(rows_per_level):
    truth, covered = math.log(2) + 0.1 * math.log(0.1) + 0.9 * math.log(0.9), []
    for random in map(np.random.default_rng, range(20)):
        level, bit = random.integers(0, 6000 // rows_per_level, 6000), random.integers(0, 2, 6000)
        flips = random.random(6000) < 0.1
        for arguments in ((level.astype(str), level % 2 ^ flips), (bit, bit ^ flips, level.astype(str))):
            found = im.estimate_mutual_information(*arguments)
            covered.append(found.low <= truth <= found.high)
    assert np.mean(covered) >= 0.9


@pytest.mark.parametrize("cause", [KNOWN[:, 0] * np.sin(2 * KNOWN[:, 1]), KNOWN.prod(axis=1), KNOWN.max(axis=1)])
def test_given_numbers_that_act_together(cause):
    table = cause[:, None] + 0.3 * NOISE[:, :60]
    table[:, 0] = cause + 0.3 * (0.6 * OWN + 0.8 * NOISE[:, 0])
    found = im.rank(table, cause + 0.3 * OWN, given=KNOWN).table
    assert found["column"][0] == "x0"
    assert found["mi_bits"][0] * math.log(2) == pytest.approx(-0.5 * math.log(0.64), abs=0.05)
    assert (found["p_value"][1:] < 0.05).mean() < 0.15
    assert found["mi_bits"][1:].mean() < 0.002
    classes = np.digitize(cause + 0.3 * OWN, [-0.3, 0.3])
    assert (im.rank(table[:, 1:], classes, given=KNOWN).table["p_value"] < 0.05).mean() < 0.15
