"""Identities and inequalities that every distribution obeys."""

import math
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from scipy.special import rel_entr
from scipy.stats import entropy

from infometer.api.distribution import Distribution

SLACK = 1e-11
MODERATE = st.just(0.0) | st.floats(1e-6, 1)
ORDERS = [0, 1e-30, 0.3, 0.7, 1 - 1e-12, 1, 1 + 1e-9, 1.4, 2, 50, 1e19, 1e300, math.inf]


def tables(axes, entries=MODERATE):
    shapes = array_shapes(min_dims=axes, max_dims=axes, max_side=4)
    return arrays(float, shapes, elements=entries, fill=st.nothing()).filter(np.any)


def close(value):
    return pytest.approx(value, abs=SLACK)


@given(tables(3))
def test_measures_agree_with_sums_of_entropies(table):
    def h(*axes):
        return entropy(table.sum(tuple({0, 1, 2} - set(axes))).ravel())

    d = Distribution(table)
    assert d.entropy() == close(h(0, 1, 2))
    assert d.entropy(0, given=[1, 2]) == close(h(0, 1, 2) - h(1, 2))
    assert d.mutual_information(0, [1, 2]) == close(h(0) + h(1, 2) - h(0, 1, 2))
    conditional = h(0, 2) + h(1, 2) - h(2) - h(0, 1, 2)
    assert d.mutual_information(0, 1, given=2) == close(conditional)
    assert d.mutual_information([0, 2], [1, 2]) == close(conditional + h(2))
    assert d.mutual_information(0, 0) == close(h(0))
    assert d.interaction_information() == close(conditional - (h(0) + h(1) - h(0, 1)))
    assert d.total_correlation() == close(h(0) + h(1) + h(2) - h(0, 1, 2))
    assert d.dual_total_correlation() == close(h(0, 1) + h(0, 2) + h(1, 2) - 2 * h(0, 1, 2))
    assert d.total_correlation(given=2) == close(conditional)


@given(tables(2, st.floats(0, 1e308)))
def test_bounds_hold_at_any_magnitude(table):
    d = Distribution(table)
    assert 0 <= d.mutual_information() <= min(d.entropy(0), d.entropy(1)) + SLACK
    assert d.mutual_information(0, 1) == close(d.mutual_information(1, 0))
    assert d.entropy(0) <= math.log(table.shape[0]) + SLACK
    assert d.lautum_information() >= 0
    assert 0 <= d.normalized_mutual_information() <= 1
    assert d.marginal(1).probabilities.sum() == close(1)


@given(tables(3))
def test_giving_a_variable_averages_over_giving_its_outcomes(table):
    d = Distribution(table)
    shares = {z: share for z, share in enumerate(d.marginal(2).probabilities) if share}
    for measure in d.entropy, d.mutual_information, d.lautum_information, d.variation_of_information:
        assert measure(given=2) == close(sum(share * measure(given={2: z}) for z, share in shares.items()))


@given(tables(2))
def test_pointwise_and_lautum_follow_their_definitions(table):
    d, p = Distribution(table), table / table.sum()
    independent = np.outer(p.sum(1), p.sum(0))
    assert d.lautum_information() == close(rel_entr(independent, p).sum())
    with np.errstate(all="ignore"):
        np.testing.assert_allclose(d.pointwise_mutual_information(), np.log(p / independent), atol=SLACK)


@given(tables(4), st.permutations([1, 2, 3]))
def test_chain_rule_totals_the_same_in_any_order(table, order):
    d = Distribution(table)
    last = d.chain_rule(0, order, base=None).row(-1, named=True)
    assert last["total_nats"] == close(d.mutual_information(0, [1, 2, 3]))
    assert last["total_nats"] + last["remaining_nats"] == close(entropy(table.sum((1, 2, 3))))


@given(tables(3))
def test_variation_of_information_obeys_the_triangle_inequality(table):
    distance = Distribution(table).variation_of_information
    assert distance(0, 2) <= distance(0, 1) + distance(1, 2) + SLACK
    assert distance(1, 1) == 0


@given(tables(2))
def test_normalizers_are_ordered(table):
    names = ["min", "geometric", "arithmetic", "max", "joint"]
    scores = [Distribution(table).normalized_mutual_information(normalizer=name) for name in names]
    assert all(first >= second - 1e-9 for first, second in pairwise(scores))


@given(tables(2))
def test_renyi_entropy_falls_with_order_and_with_conditioning(table):
    d = Distribution(table)
    plain, conditional = ([d.renyi_entropy(0, order=order, given=z) for order in ORDERS] for z in (None, 1))
    for values in plain, conditional:
        assert all(first >= second - SLACK for first, second in pairwise(values))
    assert all(before >= after - SLACK for before, after in zip(plain, conditional, strict=True))
    assert d.renyi_entropy(0, order=1, given=1) == close(d.entropy(0, given=1))
    assert math.exp(-d.min_entropy(0, given=1)) == close(table.max(0).sum() / table.sum())


@given(tables(2), st.sampled_from([0.3, 0.9, 2, 7]))
def test_conditional_forms_follow_their_definitions(table, order):
    d, p = Distribution(table), table / table.sum()
    arimoto = order / (1 - order) * np.log(((p**order).sum(0) ** (1 / order)).sum())
    assert d.renyi_entropy(0, order=order, given=1) == close(arimoto)
    tsallis = ((p.sum(0) ** order).sum() - (p**order).sum()) / (order - 1)
    assert d.tsallis_entropy(0, order=order, given=1) == close(tsallis)


@given(tables(2))
def test_bayes_error_lies_between_its_bounds(table):
    bounds = Distribution(table).error_bounds(0, given=1)
    assert bounds.bayes_error == close(1 - table.max(0).sum() / table.sum())
    chain = [0, bounds.fano_weak, bounds.fano_tight, bounds.bayes_error, bounds.hellman_raviv]
    assert all(first <= second + 1e-7 for first, second in pairwise(chain))


@given(tables(2), st.data())
def test_processing_never_adds_information(table, data):
    channel = data.draw(arrays(float, (table.shape[1], 3), elements=st.floats(1e-3, 1)))
    result = Distribution(table[:, :, None] * channel / channel.sum(1)[:, None]).data_processing(0, 1, 2)
    assert result.is_markov
    assert result.loss >= -SLACK
    assert result.loss == close(result.information_xy_given_z)
