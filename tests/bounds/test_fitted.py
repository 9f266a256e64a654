import math
import subprocess
import sys

import numpy as np
import pytest
import torch
from sklearn.linear_model import BayesianRidge
from sklearn.naive_bayes import GaussianNB
from sklearn.tree import ExtraTreeRegressor

import infometer as im
from benchmarks.beyond_normal import draw
from infometer.api.variational import Variational, barber_agakov
from infometer.estimators.variational.settings import BOUNDS

Y, NOISE, OTHER = np.random.default_rng(3).normal(size=(3, 4000))
X, TRUTH = 0.8 * Y + 0.6 * NOISE, -math.log(0.6)


class Bilinear(torch.nn.Module):
    def __init__(self, x_columns, y_columns):
        super().__init__()
        self.x, self.y = (torch.nn.Linear(2 * columns, 4) for columns in (x_columns, y_columns))

    def forward(self, x, y):
        return self.x(torch.cat([x, x * x], 1)) @ self.y(torch.cat([y, y * y], 1)).T


@pytest.mark.parametrize(
    "settings", [*({"bound": bound} for bound in BOUNDS), {"critic": Bilinear, "learning_rate": 0.03}]
)
def test_gaussian_pair(settings):
    fit = Variational(**settings).fit(X, Y)
    assert fit.value == pytest.approx(TRUTH, abs=0.08)
    assert fit.standard_error == pytest.approx(0.8 / math.sqrt(1200), rel=0.4)  # The log ratio's deviation is ρ.


def test_many_dimensions_by_name():
    x, y, truth = draw("2pair-25", 10_000, np.random.default_rng(0))
    assert im.mutual_information(x, y, estimator="variational") == pytest.approx(truth, abs=0.07)


def test_independence_conditions_and_labels():
    fit = Variational().fit(X, OTHER)
    assert fit.value <= 2 * fit.standard_error
    assert abs(Variational().fit(X, Y + OTHER, given=Y).value) < 0.04
    assert Variational().fit(np.where(Y > 0, "a", "b"), Y).value == pytest.approx(math.log(2), abs=0.06)
    assert Variational().fit(X, np.ones(len(X))).note == "constant"


def test_torch_is_left_as_found():
    state, threads = torch.get_rng_state(), torch.get_num_threads()
    with torch.inference_mode():
        first = Variational(max_steps=30).fit(X, Y, threads=1)
    assert torch.equal(state, torch.get_rng_state()) and torch.get_num_threads() == threads
    assert first.value == Variational(max_steps=30).fit(X, Y, threads=2).value
    assert list(first.plot().axes[0].lines[1].get_xdata()) == [0, 25, 30]


def test_ceiling_warns():
    with pytest.warns(UserWarning, match="ceiling"):
        assert Variational(batch_size=16, max_steps=25).fit(Y + NOISE / 100, Y).value <= math.log(16)


def test_without_torch():
    code = "import sys; sys.modules.update(torch=None, jax=None); import infometer.bounds, infometer as im; "
    code += "im.mutual_information([1, 2], [1, 2], estimator='variational')"
    assert (
        'pip install "infometer[torch]"'
        in subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stderr
    )


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_fit_on_a_gpu():
    fit = Variational().fit(X, Y)
    assert next(fit.critic.parameters()).is_cuda and fit.value == pytest.approx(TRUTH, abs=0.08)


def test_decoder_of_numbers():
    known = barber_agakov(X, Y, entropy=math.log(2 * math.pi * math.e) / 2)
    estimated = barber_agakov(np.exp(X), Y)
    assert not known.entropy_is_estimated and estimated.entropy_is_estimated and "estimated" in estimated.note
    assert known.standard_error == pytest.approx(math.sqrt(0.5 / len(X)), rel=0.1)
    for found in (known, estimated):
        assert found.value == pytest.approx(TRUTH, abs=3 * found.standard_error)
    x, y, truth = draw("dense-5", 4000, np.random.default_rng(0))
    assert barber_agakov(x, y).value == pytest.approx(truth, abs=0.05)


@pytest.mark.parametrize("decoder", [None, GaussianNB()])
def test_decoder_of_classes(decoder):
    classes = np.where(Y > 0, "up", "down")
    assert barber_agakov(classes, 20 * (Y > 0) + NOISE, decoder, base=2).value == pytest.approx(1, abs=0.01)
    assert barber_agakov(classes, OTHER, decoder).value < 0.002


@pytest.mark.parametrize("copy", [X, -np.exp(X), X.round(6)])
def test_a_repeated_column_adds_nothing(copy):
    assert barber_agakov(np.column_stack([X, copy]), Y).value == pytest.approx(TRUTH, abs=0.04)


def test_whole_numbers_share_no_more_than_their_entropy():
    counts, entropy = np.rint(30 * X), math.log(2 * math.pi * math.e * 900) / 2
    gaussian_for_uniform = math.log(2 * math.pi * math.e / 12) / 2
    found = barber_agakov(counts, counts, entropy=entropy)
    assert found.value == pytest.approx(entropy - gaussian_for_uniform, abs=0.03)


def test_one_outlier_does_not_hide_classes():
    assert barber_agakov(Y > 0, np.append(Y[:-1], 1e9)).value == pytest.approx(math.log(2), abs=0.1)


def test_own_regressors():
    assert barber_agakov(np.column_stack([X, OTHER]), Y, BayesianRidge()).value == pytest.approx(TRUTH, abs=0.04)
    assert barber_agakov(X, Y, ExtraTreeRegressor()) == barber_agakov(X, Y, ExtraTreeRegressor())


def test_refusals():
    with pytest.raises(im.InputError, match="Column 1 of x"):
        barber_agakov(np.column_stack([X, X]), OTHER, entropy=1.4)
    with pytest.raises(im.InputError, match="NaN"):
        barber_agakov(X, np.where(Y > 1, np.nan, Y), BayesianRidge())
    with pytest.raises(im.InputError, match="scikit-learn model"):
        barber_agakov(Y > 0, X, GaussianNB)
    with pytest.raises(im.InputError, match="column counts"):
        Variational(critic=lambda x, y: x @ y.T).fit(X, Y)
    with pytest.raises(im.InputError, match="at least 100 rows"):
        Variational().fit(X[:50], Y[:50])
    with pytest.raises(im.InputError, match="every x against every y"):
        Variational(critic=torch.nn.Bilinear(1, 1, 1)).fit(X, Y)
    with pytest.raises(im.InputError, match="regressor"):
        barber_agakov(X, Y, GaussianNB())


def test_copies_of_a_record_are_not_information():
    x, y = np.random.default_rng(0).normal(size=(2, 500, 2)).repeat(10, axis=1)
    assert im.mutual_information(x, y, estimator="variational") < 0.05
