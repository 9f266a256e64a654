import math
from functools import partial

import jax
import numpy as np
import pytest
import torch

from infometer import InputError, bounds
from tests.reference import cases, check, each_case

LIBRARIES = {"numpy": np.asarray, "torch": lambda values: torch.tensor(np.asarray(values)), "jax": jax.numpy.asarray}
BOUNDS = {
    **{name: getattr(bounds, name) for name in bounds.__all__ if "_bound_" in name and "barber" not in name},
    "lower_bound_mine": lambda *given, **named: bounds.lower_bound_mine(*given, **named)[0],
    "lower_bound_smile": partial(bounds.lower_bound_smile, gradient="exact"),
}
SCORES = np.random.default_rng(0).normal(size=(2, 4, 5))
each_library = pytest.mark.parametrize("library", LIBRARIES)
each_bound = pytest.mark.parametrize("bound", BOUNDS.values(), ids=BOUNDS)


@pytest.fixture(autouse=True, scope="module")
def doubles_and_quick_compiles():
    jax.config.update("jax_disable_most_optimizations", True)
    with jax.enable_x64(True):
        yield
    jax.config.update("jax_disable_most_optimizations", False)


def gradient(function, values, library):
    if library == "jax":
        return np.asarray(jax.jit(jax.grad(lambda array: function(array).sum()))(values))
    leaf = torch.tensor(values, requires_grad=True)
    return torch.autograd.grad(function(leaf).sum(), leaf)[0].numpy()


@each_library
@pytest.mark.parametrize(
    "case", [c for c in cases("variational") if not {"rho", "recipe"} & set(c["input"])], ids=lambda c: c["id"]
)
def test_reference_cases(case, library):
    name = case["function"].removeprefix("lower_bound_").removesuffix("_upper")
    bound = getattr(bounds, f"lower_bound_{name}", None) or getattr(bounds, f"upper_bound_{name}")
    (_, scores), *rest = case["input"].items()
    function = partial(bound, **dict(rest))
    value = function(LIBRARIES[library](scores)).tolist()
    if not isinstance(case["expected"], dict):
        check(case, value)
    elif library == "numpy":
        check({**case, "expected": case["expected"]["value"]}, value)
    else:
        check(case, {"value": value, "gradient": gradient(function, np.array(scores), library)})


@each_library
@each_case("variational/recipe", "variational/acceptance", "variational/lower_bound_barber_agakov/documented")
def test_gaussian_pairs(case, library):
    rows, dimensions = case["input"].get("samples", 1000), case["input"].get("dim", 1)
    y, noise = np.random.RandomState(7).standard_normal((2, rows, dimensions))
    x, array = 0.8 * y + 0.6 * noise, LIBRARIES[library]

    def density(errors, variance):
        return -(errors**2 / variance + math.log(2 * math.pi * variance)).sum(-1) / 2

    entropy = dimensions * math.log(2 * math.pi * math.e) / 2
    got = {"barber_agakov": bounds.lower_bound_barber_agakov(array(density(x - 0.8 * y, 0.36)), entropy)}
    if rows == 1000:
        ratios = array(density(x[:, None] - 0.8 * y, 0.36) - density(x, 1)[:, None])
        got["info_nce"] = bounds.lower_bound_info_nce(ratios)
        got["nwj"] = bounds.lower_bound_nguyen_wainwright_jordan(1 + ratios)
    if "recipe" in case["input"]:
        check(case, {**got, "js": bounds.lower_bound_jensen_shannon(ratios)})
    else:
        for value in got.values():
            check(case, value)


@each_bound
def test_masks_batches_and_gradients(bound):
    order = [3, 0, 4, 1, 2]
    masked = partial(bound, joint_sample_mask=np.eye(4, 5)[:, order])
    np.testing.assert_allclose(masked(SCORES[..., order]), [bound(each) for each in SCORES])
    assert torch.autograd.gradcheck(masked, torch.tensor(SCORES, requires_grad=True))
    np.testing.assert_allclose(gradient(masked, SCORES, "jax"), gradient(masked, SCORES, "torch"), atol=1e-12)


@each_bound
@each_library
def test_half_precision(bound, library):
    scores = (np.eye(300) * 60_000 + 9).astype(np.float16)
    got = bound(LIBRARIES[library](scores))
    assert "float16" in str(got.dtype)
    assert float(got) == pytest.approx(bound(scores.astype(float)), rel=2e-3)


def test_borrowed_gradients():
    scores = SCORES[0, :, :4]
    smile, jensen_shannon = (
        gradient(f, scores, "torch") for f in (bounds.lower_bound_smile, bounds.lower_bound_jensen_shannon)
    )
    np.testing.assert_allclose(smile, jensen_shannon)
    negatives = np.exp(scores) * (1 - np.eye(4)) / 12
    average = 0.9 * 3 + 0.1 * negatives.sum()
    mine = partial(bounds.lower_bound_mine, log_average=math.log(3), decay=0.9)
    assert mine(scores)[1] == pytest.approx(math.log(average))
    np.testing.assert_allclose(gradient(lambda s: mine(s)[0], scores, "jax"), np.eye(4) / 4 - negatives / average)


@each_library
@pytest.mark.parametrize(
    ("shape", "mask", "message"),
    [
        ((3,), None, "shape"),
        ((1, 1), None, "no negatives"),
        ((3, 2), None, "own y"),
        ((3, 3), np.eye(2), "shape"),
        ((3, 3), np.ones((3, 3)), "exactly one"),
    ],
)
def test_bad_input(library, shape, mask, message):
    with pytest.raises(InputError, match=message):
        bounds.lower_bound_info_nce(LIBRARIES[library](np.zeros(shape)), mask)


def test_traced_bad_mask_gives_nan():
    assert np.isnan(jax.jit(bounds.lower_bound_info_nce)(SCORES[0], np.ones((4, 5), bool)))


@each_library
def test_embeddings_match_the_matrix(library):
    def blocked(both):
        return bounds.info_nce_from_embeddings(both[:, :7], both[:, 7:], 0.5, block_size=4)

    def full(both):
        return bounds.lower_bound_info_nce(both[:, :7] @ both[:, 7:].mT / 0.5)

    both = np.random.default_rng(1).normal(size=(2, 16, 3))
    np.testing.assert_allclose(blocked(LIBRARIES[library](both)), full(both))
    if library != "numpy":
        np.testing.assert_allclose(gradient(blocked, both, library), gradient(full, both, library), atol=1e-12)


@each_library
@pytest.mark.parametrize("block_size", [1, 24, 1024])
def test_large_embeddings_reach_the_ceiling_exactly(library, block_size):
    x = LIBRARIES[library](1000 * np.random.default_rng(0).normal(size=(32, 64)).astype(np.float32))
    assert float(bounds.info_nce_from_embeddings(x, x, 0.07, block_size=block_size)) == pytest.approx(math.log(32))


def test_numpy_companions():
    scores, mask = torch.tensor(SCORES[0]), np.eye(4, 5)[::-1]
    expected = bounds.lower_bound_info_nce(SCORES[0, ::-1])
    assert float(bounds.lower_bound_info_nce(scores, mask)) == pytest.approx(expected)
    compiled = torch.compile(bounds.lower_bound_info_nce, fullgraph=True, backend="eager")
    assert float(compiled(scores, mask.copy())) == pytest.approx(expected)
    with pytest.raises(InputError, match="masked"):
        bounds.lower_bound_barber_agakov(np.ma.masked_greater([1.0, 99.0], 9), 0)
    with pytest.raises(InputError, match="real numbers"):
        bounds.lower_bound_tuba(scores, np.array(["a"] * 4))


def test_torch_compile():
    def total(scores):
        return sum(bound(scores).sum() for bound in BOUNDS.values()) + bounds.info_nce_from_embeddings(*scores)

    compiled = torch.compile(total, fullgraph=True, backend="aot_eager")
    np.testing.assert_allclose(gradient(compiled, SCORES, "torch"), gradient(total, SCORES, "torch"), atol=1e-12)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_on_a_gpu():
    scores = torch.tensor(SCORES, device="cuda")
    for bound in [*BOUNDS.values(), lambda both: bounds.info_nce_from_embeddings(*both)]:
        assert bound(scores).is_cuda
        np.testing.assert_allclose(bound(scores).cpu(), bound(SCORES))
