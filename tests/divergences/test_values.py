"""Known values, declared properties, and the faults of other tools."""

import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from infometer import InputError
from infometer.api.divergence import divergence, generalized_jensen_shannon
from infometer.api.pairwise import pairwise
from infometer.divergences import generators
from infometer.divergences.catalogue import FAMILIES, select
from infometer.divergences.csiszar import FDivergence
from infometer.divergences.records import Kind
from tests.divergences.test_pairwise import each_setting
from tests.reference import cases, check

KEYWORDS = {"alpha": "order", "beta": "order", "A": "matrix"}
BASES = {"bits": 2, "base10": 10}
P, Q = [0.1, 0.2, 0.7], [0.3, 0.3, 0.4]


@pytest.mark.parametrize("group", ["cha/", "philentropy/", "parametric/", "bregman/"])
def test_reference_values(group):
    for case in cases(group):
        name, base = case["function"], BASES.get(case.get("unit"))
        if name == "generalized_jensen_shannon":
            check(case, generalized_jensen_shannon(**case["input"], base=base))
        elif not name.endswith(("entropy", "information")):
            (_, p), (_, q), *rest = case["input"].items()
            settings = {KEYWORDS.get(key, key): value for key, value in rest}
            check(case, divergence(p, q, name, base=base, **settings))
            check(case, pairwise([p] * 8, [q] * 8, name, base=base, **settings)[3, 5])


@st.composite
def distributions(draw):
    cells = draw(st.integers(3, 6))
    row = st.lists(st.integers(0, 9), min_size=cells, max_size=cells).filter(any)
    counts = np.array([draw(row) for _ in range(3)])
    return counts / counts.sum(1, keepdims=True)


@given(distributions(), st.sampled_from([0.3, 0.5, 1, 2, 7]))
def test_declared_properties(rows, order):
    settings, p, q = {"order": order, "trials": 3}, rows[:, None], rows[None]
    found = divergence(p, q, "all", **settings)
    merged = np.column_stack([rows[:, :-2], rows[:, -2:].sum(1)])
    coarse = divergence(merged[:, None], merged[None], "f_divergences", order=order)
    for name, measure in select("all", settings).items():
        d, equal = found[name], (p == q).all(-1)
        assert (d <= measure.at_most).all(), name
        assert measure.at_equal is None or (d[equal] == measure.at_equal).all(), name
        assert not measure.symmetric or np.allclose(d, d.T, rtol=1e-12), name
        assert measure.infinite_at_zero or name.startswith(("kulczynski", "bhatta", "renyi")) or np.isfinite(d).all()
        if measure.kind not in (Kind.SIMILARITY, Kind.DISSIMILARITY):
            assert (d[~equal] > 0).all(), name
        if measure.kind in (Kind.METRIC, Kind.SQUARED_METRIC):
            metric = d if measure.kind is Kind.METRIC else np.sqrt(d)
            assert (metric[:, None, :] <= metric[:, :, None] + metric[None] + 1e-12).all(), name
        assert not measure.f_divergence or (coarse[name] <= d * (1 + 1e-12) + 1e-15).all(), name


@pytest.mark.parametrize("name", [measure.name for measure in FAMILIES["bregman"]])
def test_bregman_members_follow_their_generators(name):
    matrix = np.eye(3) + 0.2
    needs = {"beta_divergence": {"order": 0.3}, "binomial": {"trials": 2}, "mahalanobis_squared": {"matrix": matrix}}
    generator = generators.generator_for(name, **needs.get(name, {}))
    x, y = generator.mapped(np.array([P, Q]))
    expected = (generator.phi(x) - generator.phi(y) - generator.gradient(y) * (x - y)).sum()
    assert divergence(P, Q, name, **needs.get(name, {})) == pytest.approx(expected, rel=1e-12)
    assert divergence(P, Q, generator) == pytest.approx(expected, rel=1e-12)
    np.testing.assert_allclose(generator.inverse_gradient(generator.gradient(x)), x)


def test_faults_of_other_tools():
    assert 0 <= divergence(P, 3 * np.array(P), "js", normalize=True) < 1e-30
    assert divergence([0.5, 0.5], [1, 0], "kl") == math.inf
    assert divergence([0.5], [1e-310], "generalized_i") + 0.5 == pytest.approx(356.554116)
    for scale in (1e-290, 1e-9, 1e290):
        assert divergence([scale, 4 * scale], [2 * scale, scale], "itakura_saito") == pytest.approx(1.806853)
    assert divergence([1, 4], [2, 1], "beta", order=1 + 1e-13) == pytest.approx(4 * math.log(4) - math.log(2) - 2)
    assert divergence(pd.Series(P, list("abc")), pd.Series(P, list("abc"))[::-1]) == 0
    assert divergence({"a": 1}, {"b": 0.5, "a": 0.5}, base=2) == pytest.approx(1)


def test_own_f_finds_its_limits():
    own, p, q = FDivergence(lambda t: t * np.log(t)), [0, 0.5, 0.5], [0.5, 0.25, 0.25]
    np.testing.assert_allclose(pairwise([p, q], measure=own), [[0, math.log(2)], [math.inf, 0]])
    with pytest.raises(InputError, match="not convex"):
        FDivergence(np.log)


def test_singular_matrices():
    flat, full = np.ones((2, 2)), 2 * np.eye(2)
    np.testing.assert_allclose(pairwise([flat, full], measure="von_neumann"), [[0, 2], [math.inf, 0]])
    with pytest.raises(InputError, match="not positive definite"):
        divergence(flat, full, "logdet")


@pytest.mark.parametrize(
    ("arguments", "settings", "message"),
    [
        (([1, 3], [0.5, 0.5]), {}, "p sums to 4.*normalize=True"),
        (([-1, -3], [1, 1]), {"normalize": True}, r"p holds -1 at \[0\]"),
        (({"a": 1}, {"a": math.nan}), {}, r"q holds nan at \['a'\]"),
        ((P, [0.5, 0.5]), {}, "3 cells but q has 2"),
        ((P, Q, "kullback"), {}, "Did you mean"),
        ((P, Q, "renyi"), {}, "needs order"),
        ((P, Q, "kl"), {"order": 2}, "no parameter 'order'"),
        ((P, Q, "euclidean"), {"base": 2}, "base does not apply"),
        (([1e-200], [1], "cosine"), {}, "too large or too small"),
    ],
)
def test_refusals(arguments, settings, message):
    with pytest.raises(InputError, match=message):
        divergence(*arguments, **settings)


@each_setting
def test_torch_keeps_type_and_gradients(name, settings):
    torch = pytest.importorskip("torch")
    p, q = (torch.tensor(side, dtype=torch.float64, requires_grad=True) for side in (P, [0.3, 0.25, 0.45]))
    assert torch.autograd.gradcheck(lambda a, b: divergence(a, b, name, normalize=True, **settings), (p, q))
    edges = torch.tensor([[0, 0, 0.5, 0.5], [0, 0.25, 0.25, 0.5]], requires_grad=True)
    got = pairwise(edges, None, name, **settings)
    assert got.dtype == torch.float32
    np.testing.assert_allclose(got.detach(), pairwise(edges.tolist(), None, name, **settings), rtol=1e-4)
    assert torch.autograd.grad(got[got.isfinite()].sum(), edges)[0].isfinite().all()


def test_jax_traces_and_has_the_textbook_gradient():
    jax = pytest.importorskip("jax")
    slope = jax.jit(jax.grad(lambda p: divergence(p, Q, "kl")))(jax.numpy.array(P))
    np.testing.assert_allclose(slope, np.log(np.divide(P, Q)) + 1, rtol=1e-4)
