"""Closed forms for Gaussians, against determinants and SciPy."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.stats import multivariate_normal

from infometer.api import gaussian
from infometer.errors import InputError

COVARIANCES = arrays(float, (4, 4), elements=st.floats(-2, 2)).map(lambda a: a @ a.T + 0.1 * np.eye(4))
# Two independent variables and their sum.
WITH_SUM = np.array([[1, 0, 1], [0, 1, 1], [1, 1, 2]])


def close(value):
    return pytest.approx(value, rel=1e-9, abs=1e-10)


@given(COVARIANCES, arrays(float, 4, elements=st.integers(-100, 100)))
def test_entropy_and_information(covariance, exponents):
    def h(*rows):
        return multivariate_normal(cov=covariance[np.ix_(rows, rows)]).entropy()

    assert gaussian.entropy(covariance) == close(h(0, 1, 2, 3))
    assert gaussian.entropy(covariance, 0, given=[2, 3]) == close(h(0, 2, 3) - h(2, 3))
    rescaled = covariance * np.outer(10**exponents, 10**exponents)
    assert gaussian.mutual_information(rescaled, [0, 1], [2, 3]) == close(h(0, 1) + h(2, 3) - h(0, 1, 2, 3))
    conditional = h(0, 3) + h(1, 2, 3) - h(3) - h(0, 1, 2, 3)
    assert gaussian.mutual_information(rescaled, 0, [1, 2], given=3, base=2) == close(conditional / math.log(2))


@given(COVARIANCES, COVARIANCES, arrays(float, 4, elements=st.floats(-3, 3)))
def test_kullback_leibler(p, q, mean):
    ratio = np.linalg.solve(q, p)
    expected = (np.trace(ratio) - 4 + mean @ np.linalg.solve(q, mean) - np.linalg.slogdet(ratio)[1]) / 2
    assert gaussian.kullback_leibler(p, q, p_mean=mean + 1, q_mean=1) == close(expected)


@given(COVARIANCES)
def test_information_and_lautum_are_the_two_directions_of_kl(covariance):
    apart = covariance * np.kron(np.eye(2), np.ones((2, 2)))
    assert gaussian.mutual_information(covariance, [0, 1], [2, 3]) == close(
        gaussian.kullback_leibler(covariance, apart)
    )
    assert gaussian.lautum_information(covariance, [0, 1], [2, 3]) == close(
        gaussian.kullback_leibler(apart, covariance)
    )


def test_kullback_leibler_keeps_its_digits_near_and_far():
    assert gaussian.kullback_leibler(1 + 2**-24, 1) == pytest.approx(2**-48 / 4, 1e-6, 0)
    assert gaussian.kullback_leibler(np.diag([1e-40, 1]), np.eye(2)) == close((40 * math.log(10) - 1) / 2)


def test_singular_matrices_take_their_limits():
    assert gaussian.entropy(WITH_SUM) == gaussian.entropy(0) == -math.inf
    assert gaussian.entropy(WITH_SUM, 2, given=[0, 1]) == -math.inf
    assert gaussian.mutual_information(WITH_SUM, [0, 1], 2) == math.inf
    assert gaussian.mutual_information(WITH_SUM, given=2) == math.inf
    assert gaussian.lautum_information([[1, 1], [1, 1]]) == math.inf
    assert gaussian.mutual_information(WITH_SUM, 2, 2, given=[0, 1]) == 0
    assert gaussian.mutual_information([[0, 0], [0, 1]]) == gaussian.mutual_information(np.zeros((2, 2))) == 0
    twice = WITH_SUM[np.ix_([0, 0, 2], [0, 0, 2])]
    assert gaussian.mutual_information(twice, [0, 1], 2, base=2) == close(0.5)
    assert gaussian.kullback_leibler(WITH_SUM, np.eye(3)) == math.inf
    assert gaussian.kullback_leibler(np.eye(3), WITH_SUM) == math.inf
    assert gaussian.kullback_leibler(WITH_SUM, WITH_SUM, p_mean=[0, 0, 1]) == math.inf
    assert gaussian.kullback_leibler(2 * WITH_SUM, WITH_SUM, p_mean=[1, 0, 1]) == close(1.5 - math.log(2))
    assert gaussian.kullback_leibler(0, 0) == 0


def test_exact_linear_dependence_is_infinite_despite_rounding():
    for seed in range(50):
        random = np.random.default_rng(seed)
        sources = random.normal(size=(3, 8))
        variables = np.vstack([sources, random.normal(size=3) @ sources])
        covariance = variables @ variables.T
        assert gaussian.mutual_information(covariance, [0, 1, 2], 3) == math.inf
        assert gaussian.entropy(covariance, 3, given=[0, 1, 2]) == -math.inf


def test_to_and_from_correlation():
    correlations = np.array([0, 1e-9, -0.6, math.sqrt(0.75), 1])
    bits = gaussian.mutual_information_from_correlation(correlations, base=2)
    np.testing.assert_allclose(bits, [0, 5e-19 / math.log(2), math.log2(1.25), 1, math.inf])
    np.testing.assert_allclose(gaussian.correlation_from_mutual_information(bits, base=2), abs(correlations))
    assert repr(gaussian.mutual_information_from_correlation(0)) == "0.0"


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: gaussian.entropy([]), "square"),
        (lambda: gaussian.entropy([1, 2]), "square"),
        (lambda: gaussian.entropy(np.ones((2, 2, 2))), "square"),
        (lambda: gaussian.entropy(-1), "negative"),
        (lambda: gaussian.entropy([[1, np.nan], [np.nan, 1]]), "finite"),
        (lambda: gaussian.entropy([[1, 0.5], [0.2, 1]]), "symmetric"),
        (lambda: gaussian.entropy([[1, 2], [2, 1]]), "semi-definite"),
        (lambda: gaussian.entropy([[0, 1e-9], [1e-9, 1]]), "variance 0"),
        (lambda: gaussian.mutual_information(np.eye(3)), "both x and y"),
        (lambda: gaussian.mutual_information(np.eye(2), 0, 2), "no axis 2"),
        (lambda: gaussian.kullback_leibler(np.eye(2), np.eye(3)), "must match"),
        (lambda: gaussian.kullback_leibler(1, 1, q_mean=[1, 2]), "q_mean"),
        (lambda: gaussian.mutual_information_from_correlation(1.1), "is 1.1"),
        (lambda: gaussian.mutual_information_from_correlation([0, np.nan]), "between -1 and 1"),
        (lambda: gaussian.correlation_from_mutual_information(-0.1), "0 or more"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(InputError, match=message):
        call()


@pytest.mark.parametrize("size", [15, 20, 25])
def test_a_singular_covariance_with_large_pivots_has_no_entropy(size):
    """Each variable is a little new noise less all the earlier noise, and the last has none of its own."""
    for weight in np.linspace(0.2, 1, 41):  # Which of them round upwards depends on the machine.
        mixing = 0.3 * np.eye(size, size - 1) - weight * np.tri(size, size - 1, -1)
        assert gaussian.entropy(mixing @ mixing.T) == -math.inf
