"""On a GPU, results stay there and equal NumPy's, and gradients equal the CPU's."""

import jax
import numpy as np
import pytest
import torch

import infometer as im
from infometer import bounds

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")

RANDOM = np.random.default_rng(0)
ROWS = RANDOM.dirichlet(np.ones(12), 9)
ROWS_WITH_ZEROS = np.array([[0, 0, 0.5, 0.5], [0, 0.25, 0.25, 0.5]])
EMBEDDINGS = RANDOM.normal(size=(2, 5000, 16))
MATRICES = np.array([np.cov(RANDOM.normal(size=(3, 20))) for _ in range(2)])

CALLS = {
    **{
        name: (lambda rows, name=name: im.pairwise(rows[:4], rows[4:], name), ROWS)
        for name in ("kl", "js", "hellinger", "cosine", "chebyshev", "itakura_saito")
    },
    "renyi": (lambda rows: im.divergence(rows[1:], rows[0], "renyi", order=0.5), ROWS),
    "a list beside an array": (lambda rows: im.divergence(rows, ROWS[0].tolist(), "kl"), ROWS),
    "mahalanobis": (lambda rows: im.divergence(rows[1:], rows[0], "mahalanobis_squared", matrix=np.eye(12)), ROWS),
    "weighted js": (lambda rows: im.generalized_jensen_shannon(rows[:2], weights=[1, 3]), ROWS),
    "zeros": (lambda rows: im.divergence(rows[0], rows[1], "js"), ROWS_WITH_ZEROS),
    "logdet": (lambda both: im.divergence(both[0], both[1], "logdet"), MATRICES),
    "von_neumann": (lambda both: im.divergence(both[0], both[1], "von_neumann"), MATRICES),
    "blocked InfoNCE": (lambda both: bounds.info_nce_from_embeddings(both[0], both[1], 2.0), EMBEDDINGS),
    "a NumPy mask": (lambda scores: bounds.lower_bound_info_nce(scores, np.eye(9, 12, 2, dtype=bool)), ROWS),
    "interpolated": (bounds.lower_bound_interpolated, ROWS),
}
each_call = pytest.mark.parametrize(("call", "values"), CALLS.values(), ids=CALLS)


def gradient(call, values, device):
    leaf = torch.tensor(values, device=device, requires_grad=True)
    return torch.autograd.grad(call(leaf).sum(), leaf)[0].cpu()


@each_call
def test_torch(call, values):
    found = call(torch.tensor(values, device="cuda"))
    assert found.is_cuda
    np.testing.assert_allclose(found.cpu(), call(values), atol=1e-12)
    np.testing.assert_allclose(gradient(call, values, "cuda"), gradient(call, values, "cpu"), atol=1e-10)


@each_call
def test_jax(call, values):
    if jax.default_backend() != "gpu":
        pytest.skip("this JAX has no GPU")
    with jax.enable_x64(True):
        found = jax.jit(call)(jax.numpy.asarray(values))
        assert found.device.platform == "gpu"
        np.testing.assert_allclose(found, call(values), atol=1e-12)
