"""The compiled paths against whole-array NumPy, and both against 60-digit arithmetic."""

import mpmath
import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist

from infometer import InputError
from infometer.api.divergence import divergence
from infometer.api.pairwise import pairwise
from infometer.divergences import evaluate
from infometer.divergences.catalogue import FAMILIES, select
from infometer.divergences.elementwise import Symbol
from infometer.divergences.generators import Bregman
from infometer.divergences.records import Form, Total

SETTINGS = [(measure.name, {}) for measure in FAMILIES["all"] if measure.parameter is None]
SETTINGS += [("minkowski", {"order": order}) for order in (0.5, 3, 1000)]
SETTINGS += [("renyi", {"order": order}) for order in (0, 0.5, 1 + 1e-9, 3, 1000, np.inf)]
SETTINGS += [(name, {"order": order}) for name in ("alpha", "beta") for order in (-1, 1e-9, 0.7, 3)]
SETTINGS += [("tsallis", {"order": 2}), ("binomial", {"trials": 3})]
each_setting = pytest.mark.parametrize(("name", "settings"), SETTINGS, ids=str)


def rows(count, cells, zeros=0.0, seed=0):
    """Probabilities, of which the first four are equal or nearly so."""
    random = np.random.default_rng(seed)
    values = random.random((count, cells)) ** 3 * (random.random((count, cells)) >= zeros)
    values[:, 0] += 0.01
    values[1:4] = values[0] * (1 + np.array([[0], [1e-4], [1e-9]]) * random.normal(size=cells))
    return values / values.sum(1, keepdims=True)


@pytest.fixture
def plain(monkeypatch):
    def every_pair(p, q, *arguments, **settings):
        with monkeypatch.context() as patch:
            patch.setattr(evaluate, "COMPILE_FROM", np.inf)
            return divergence(p[:, None], q[None], *arguments, **settings)

    return every_pair


@each_setting
def test_dense_and_sparse_pairs_match_plain_evaluation(name, settings, plain):
    at_equal = select(name, settings)[name].at_equal
    for p in (rows(37, 5), rows(35, 101), rows(35, 40, zeros=0.1), rows(21, 40, zeros=0.9)):
        expected = plain(p, p, name, **settings)
        assert not np.isnan(expected).any()
        for got in (pairwise(p, p.copy(), name, **settings), pairwise(sparse.csr_array(p), None, name, **settings)):
            np.testing.assert_allclose(got, expected, rtol=1e-9)
            assert at_equal is None or {*got.diagonal(), got[0, 1]} == {at_equal}


@pytest.mark.parametrize("name", [name for name, settings in SETTINGS if not settings])
def test_many_pairs_match_few(name, plain):
    p, q = rows(300, 6, zeros=0.3), rows(470, 6, zeros=0.3)
    q[:40] = p[:40]
    np.testing.assert_allclose(pairwise(p, q, name)[::7], plain(p[::7], q, name), rtol=1e-9)


@each_setting
def test_extreme_values_give_no_nan_and_the_same_answer(name, settings, plain):
    p = np.array([[tiny, 0.25, 0.75] for tiny in (0, 5e-324, 1e-310, 1e-200, 1e-30)] + [[1, 0, 0], [1, 1e-310, 1e-99]])
    p = np.vstack([p, p[:, ::-1]])
    got = pairwise(p, None, name, **settings)
    assert (got >= (-1 if name == "squared_chord_s" else 0)).all()
    np.testing.assert_allclose(got, plain(p, p, name, **settings), rtol=1e-9, atol=1e-300)


@Symbol.register
class Exact(mpmath.mpf):
    """Runs a textbook term in many digits."""

    def call(self, name, *arguments):
        return Exact(getattr(mpmath, name)(*arguments))


for _operator in ("add", "sub", "mul", "truediv"):
    for _name in (f"__{_operator}__", f"__r{_operator}__"):
        setattr(Exact, _name, lambda self, other, name=_name: Exact(getattr(mpmath.mpf(self), name)(other)))


@each_setting
def test_terms_keep_their_digits_on_nearly_equal_rows(name, settings):
    form, p = select(name, settings)[name].form, rows(9, 6)
    assert isinstance(form, Form)
    with np.errstate(over="ignore"):
        totals = evaluate.array_totals(p[:1], p, form.terms)
    for term in (term for term in form.terms if term.plain and term.total is Total.SUM):
        with mpmath.workdps(60):
            exact = [
                float(sum(term.plain(Exact(a), Exact(b), Exact(term.parameter)) for a, b in zip(p[0], q, strict=True)))
                for q in p
            ]
        np.testing.assert_allclose(totals[term.name], exact, rtol=1e-12, atol=1e-45)


def test_all_56_in_one_compiled_pass(plain):
    p, q = rows(40, 21, zeros=0.1), rows(30, 21, seed=1)
    expected = plain(p, q, "cha")
    assert len(expected) == 56
    for name, got in divergence(p[:, None], q, "cha").items():
        np.testing.assert_allclose(got, expected[name], rtol=1e-12, err_msg=name)


@pytest.mark.parametrize(
    ("ours", "theirs", "convert"),
    [
        ("euclidean", "euclidean", lambda d: d),
        ("manhattan", "cityblock", lambda d: d),
        ("cosine", "cosine", lambda d: 1 - d),
        ("js", "jensenshannon", np.square),
    ],
)
def test_many_blocks_on_any_number_of_threads(ours, theirs, convert):
    p, q = rows(600, 33), rows(300, 33, seed=1)
    got = pairwise(p, q, ours, threads=1)
    np.testing.assert_allclose(got, convert(cdist(p, q, theirs)), rtol=1e-9)
    np.testing.assert_array_equal(got, pairwise(p, q, ours, threads=3))
    np.testing.assert_allclose(pairwise(p, q[0], ours), got[:, :1], rtol=1e-9)
    square = pairwise(p, measure=ours)
    np.testing.assert_array_equal(square, square.T)
    np.testing.assert_allclose(square, pairwise(p, p.copy(), ours), rtol=1e-9)


def test_sparse_rows_over_many_blocks_are_left_as_they_were():
    counts = sparse.random_array((300, 900), density=0.1, rng=0, format="csr")
    before = counts.copy()
    expected = pairwise(counts.toarray(), measure="js", normalize=True)
    np.testing.assert_allclose(pairwise(counts, counts.toarray(), "js", normalize=True), expected, rtol=1e-9)
    np.testing.assert_allclose(divergence(counts, counts[[0]], "js", normalize=True), expected[0], rtol=1e-9)
    assert not (counts != before).nnz


def test_rows_far_from_the_origin_do_not_cancel():
    p = 1e8 + np.random.default_rng(0).normal(size=(20, 40))
    np.testing.assert_allclose(pairwise(p, measure="euclidean"), cdist(p, p), rtol=1e-12)
    matrix = np.eye(40) + 0.1
    got = pairwise(p, measure="mahalanobis_squared", matrix=matrix)
    np.testing.assert_allclose(got, cdist(p, p, "mahalanobis", VI=matrix) ** 2, rtol=1e-9)


def test_own_generator_by_matrix_product():
    p = rows(12, 7)[[0, 1, 2, 5, 6, 7]]
    own = Bregman(lambda x: x * np.log(x), lambda x: np.log(x) + 1, domain=(0, np.inf))
    for stored in (p, sparse.csr_array(p)):
        np.testing.assert_allclose(pairwise(stored, measure=own), pairwise(p, measure="kl"), rtol=1e-9)


@pytest.mark.parametrize("name", ["frobenius_squared", "von_neumann", "logdet"])
def test_stacks_of_matrices(name):
    roots = np.random.default_rng(0).normal(size=(6, 3, 5))
    stack = roots @ roots.mT
    got = pairwise(stack, measure=name)
    np.testing.assert_allclose(got, divergence(stack[:, None], stack, name), rtol=1e-9)
    assert not got.diagonal().any()


def test_labelled_rows_and_refusals():
    assert pairwise([{"a": 1}, {"b": 0.5, "a": 0.5}], measure="tv").tolist() == [[0, 0.5], [0.5, 0]]
    with pytest.raises(InputError, match="measure='js'"):
        pairwise(np.eye(2), "js")
    with pytest.raises(InputError, match="Row 1 of P sums to 2"):
        pairwise(sparse.diags_array([1.0, 2.0]), measure="js")
    with pytest.raises(InputError, match=r"P holds -2 at \[1, 1\]"):
        pairwise(sparse.diags_array([1.0, -2.0]), measure="js")
