"""The Barber-Agakov bound from a decoder of x that is scored on folds it was not fitted to."""

import math
from typing import Any

import numpy as np
from scipy.special import ndtri
from scipy.stats import rankdata
from sklearn.base import BaseEstimator, clone, is_regressor
from sklearn.linear_model import LogisticRegression, RidgeCV
from sklearn.multioutput import MultiOutputRegressor
from sklearn.utils import get_tags

from infometer.errors import InputError
from infometer.estimators.multivariate import Multivariate
from infometer.estimators.samples import CONSTANT, Floats, Integers, Sample, common_length
from infometer.estimators.variational import inputs
from infometer.estimators.variational.results import DecoderBound
from infometer.parallel import single_blas_thread

_METHOD = "barber-agakov"
_ESTIMATED = "the entropy of x is estimated, not known"
_ROWS_PER_FOLD = 4
_MOST_CLASSES = 1000
# This much of the class shares is mixed in, so that one confident mistake does not make the bound −∞.
_PRIOR_WEIGHT = 1e-3
_RESOLUTION = 1e-12
# Ranks that earlier columns explain to within this share of their spread hold only rounding and ties.
_LEAST_NEW_RANKS = 1e-3


def decoder_bound(x: Sample, y: Sample, decoder: Any, entropy: float | None, folds: int, seed: int) -> DecoderBound:
    needed = _ROWS_PER_FOLD * max(folds, x.dimensions + 1)
    n = common_length(x, y, None, needed=needed, method=f"Barber-Agakov with {folds} folds")
    if x.labels is not None and x.dimensions:
        raise InputError("x mixes classes and numbers, and a decoder predicts one kind. Swap x and y, or split x.")
    generator = np.random.default_rng(np.random.SeedSequence(seed).spawn(1)[0])
    fold_of = generator.permutation(n) % folds
    with single_blas_thread():
        if decoder is None:
            features = inputs.standardised(y, copula=entropy is None and x.labels is None)
            if x.labels is not None and y.dimensions:  # Normal scores still show the rest where outliers set the scale.
                features = np.hstack([features, inputs.standardised(Sample(y.numbers))])
        else:
            features = inputs.plain(y, "y")
            decoder = _own_decoder(decoder, seed)
        features = features if features.shape[1] else np.zeros((n, 1))
        if x.labels is not None:
            decoded, surprises = _of_classes(x.labels, features, decoder, fold_of)
        else:
            numbers = _with_density(x.numbers, entropy is None, generator)
            decoded = _of_numbers(numbers, features, decoder, fold_of)
            surprises = _surprises(numbers, generator) if entropy is None else np.zeros(n)
    terms = decoded + (surprises if entropy is None else entropy)
    note = CONSTANT if not terms.any() else _ESTIMATED * (entropy is None)
    used = float(surprises.mean()) if entropy is None else entropy
    error = float(terms.std(ddof=1)) / math.sqrt(n)
    return DecoderBound.around(
        float(terms.mean()), error, n, _METHOD, note, entropy=used, entropy_is_estimated=entropy is None
    )


def _own_decoder(given: Any, seed: int) -> Any:
    """A copy that follows `seed` wherever it has no seed of its own."""
    if not isinstance(given, BaseEstimator):
        raise InputError(f"decoder must be a scikit-learn model, such as LogisticRegression(), not {given!r}.")
    unseeded = [name for name, value in given.get_params().items() if name.endswith("random_state") and value is None]
    return clone(given).set_params(**dict.fromkeys(unseeded, int(seed) % 2**32))


def _fitted(decoder: Any, features: Floats, targets: Floats | Integers) -> Any:
    try:
        return clone(decoder).fit(features, targets)
    except ValueError as error:
        reason = str(error).partition("\n")[0]
        raise InputError(f"{decoder!r} cannot be fitted to y ({reason}). Change it, or use the default.") from error


def _of_classes(labels: Integers, features: Floats, decoder: Any, fold_of: Integers) -> tuple[Floats, Floats]:
    """ln q(x | y) and −ln p(x) for each row."""
    _, codes, counts = np.unique(labels, return_inverse=True, return_counts=True)
    if len(counts) > min(_MOST_CLASSES, len(codes) / 2):
        raise InputError(f"x has {len(counts):,} classes in {len(codes):,} rows, too many to predict. Merge rare ones.")
    if decoder is None:
        decoder = LogisticRegression(C=min(1.0, 10 / features.shape[1]), max_iter=1000)
    if not hasattr(decoder, "predict_proba"):
        raise InputError(f"x holds classes, so decoder must be a classifier with predict_proba, not {decoder!r}.")
    shares = counts[codes] / len(codes)
    predicted = shares.copy()
    for fold in np.unique(fold_of):
        held = fold_of == fold
        if len(np.unique(codes[~held])) > 1:
            model = _fitted(decoder, features[~held], codes[~held])
            chances = np.zeros((held.sum(), len(counts)))
            chances[:, model.classes_] = model.predict_proba(features[held])
            predicted[held] = chances[np.arange(len(chances)), codes[held]]
    return np.log(predicted + _PRIOR_WEIGHT * (shares - predicted)), -np.log(shares)


def _with_density(numbers: Floats, as_scores: bool, generator: np.random.Generator) -> Floats:
    """The same information, in columns that a Gaussian can describe."""
    if not np.isfinite(numbers).all():
        raise InputError("x has missing or infinite values, which have no density. Drop those rows, or swap x and y.")
    if as_scores:
        is_new = _new_shares(rankdata(numbers, axis=0)) > _LEAST_NEW_RANKS
        return _normal_scores(numbers[:, is_new] if is_new.any() else numbers[:, :1], generator)
    # Spread over their unit cells, whole numbers have a density whose entropy is that of their probabilities.
    numbers = numbers + (numbers == np.rint(numbers)).all(axis=0) * generator.uniform(-0.5, 0.5, numbers.shape)
    redundant = np.flatnonzero(_new_shares(numbers) ** 2 < _RESOLUTION)
    if len(redundant):
        raise InputError(
            f"Column {redundant[0]} of x is constant or a linear function of earlier ones, so x has no finite entropy. "
            "Drop that column, or leave out entropy."
        )
    return numbers


def _new_shares(columns: Floats) -> Floats:
    """The share of each column's spread that is no linear function of the earlier ones."""
    tiny = np.finfo(float).tiny
    centred = (columns - columns[0]) / np.maximum(np.ptp(columns, axis=0), tiny)
    centred -= centred.mean(axis=0)
    new = np.abs(np.diag(np.asarray(np.linalg.qr(centred, mode="r"))))
    return new / np.maximum(np.linalg.norm(centred, axis=0), tiny)


def _normal_scores(numbers: Floats, generator: np.random.Generator) -> Floats:
    """With ties broken at random, they hold the same information and have known margins."""
    shuffled = generator.permuted(np.broadcast_to(np.arange(len(numbers))[:, None], numbers.shape), axis=0)
    ranks = np.lexsort((shuffled, numbers), axis=0).argsort(axis=0)
    return ndtri((ranks + 0.5) / len(numbers))


def _of_numbers(numbers: Floats, features: Floats, decoder: Any, fold_of: Integers) -> Floats:
    """ln q(x | y) for a Gaussian around the prediction, with the covariance of the other folds' errors."""
    if decoder is None:
        decoder = RidgeCV(alphas=np.logspace(-6, 8, 15))
    if not is_regressor(decoder):
        raise InputError(f"x holds numbers, so decoder must be a scikit-learn regressor, not {decoder!r}.")
    if numbers.shape[1] > 1 and not get_tags(decoder).target_tags.multi_output:
        decoder = MultiOutputRegressor(decoder)
    folds = [fold_of == fold for fold in np.unique(fold_of)]
    errors, densities = np.empty_like(numbers), np.empty(len(numbers))
    targets = numbers[:, 0] if numbers.shape[1] == 1 else numbers
    for held in folds:
        predicted = _fitted(decoder, features[~held], targets[~held]).predict(features[held])
        errors[held] = numbers[held] - predicted.reshape(-1, numbers.shape[1])
    for held in folds:
        densities[held] = _log_density(errors[held], errors[~held])
    return densities


def _log_density(points: Floats, fitted: Floats) -> Floats:
    """Under the Gaussian of mean 0 with the second moments of `fitted`."""
    scales = np.maximum(np.abs(fitted).max(axis=0), np.finfo(float).tiny)
    variances, axes = np.linalg.eigh((fitted / scales).T @ (fitted / scales) / len(fitted))
    variances = np.maximum(variances, _RESOLUTION)
    distances = (np.square(points / scales @ axes) / variances).sum(axis=1)
    return -(distances + np.log(2 * np.pi * variances).sum()) / 2 - np.log(scales).sum()


def _surprises(scores: Floats, generator: np.random.Generator) -> Floats:
    """−ln p(x) for each row. A Gaussian's entropy is the largest, so it is lowered where neighbours show less."""
    surprises = -_log_density(scores, scores)
    if scores.shape[1] == 1:
        return surprises
    # Neighbours have a bias of their own, which a Gaussian sample of the same covariance shares.
    twin = generator.normal(size=scores.shape) @ np.linalg.qr(scores, mode="r")
    twin = _normal_scores(twin, generator)
    excess = Multivariate().entropy(Sample(twin)) - Multivariate().entropy(Sample(scores))
    noise = math.sqrt(scores.shape[1] / len(scores))
    return surprises - excess if 2 * noise < excess < math.inf else surprises
