"""How well the panels of each criterion, and of the peers, classify, with selection inside the folds."""

import importlib.util
import warnings

import numpy as np
import pandas as pd
from scipy.io import loadmat
from sklearn.datasets import load_breast_cancer, load_digits
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.feature_selection import f_classif, mutual_info_classif
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import RepeatedStratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import infometer as im
from benchmarks.timing import CORES, SHARED_DATA
from infometer.estimators.panels.criteria import CRITERIA


def tables():
    yield "breast cancer, 4", *load_breast_cancer(return_X_y=True), 4
    yield "digits, 10", *load_digits(return_X_y=True), 10
    if SHARED_DATA.is_dir():
        import anndata

        cells = anndata.read_h5ad(SHARED_DATA / "10x_pbmc68k_reduced.h5ad")
        yield "pbmc68k, 10", cells.X, cells.obs["bulk_labels"].cat.codes.to_numpy(), 10
        for name, size in (("madelon", 10), ("BASEHOCK", 20)):
            stored = loadmat(SHARED_DATA / f"{name}.mat")
            yield f"{name}, {size}", stored["X"], stored["Y"].ravel(), size


def ours(criterion):
    return lambda x, y, k: [int(name[1:]) for name in im.select(x, y, k, criterion).columns]


def top(score):
    return lambda x, y, k: np.argsort(-np.nan_to_num(score(x, y)))[:k]


def mrmr_selection(x, y, k):
    from mrmr import mrmr_classif

    return mrmr_classif(pd.DataFrame(x), pd.Series(y), k, show_progress=False, n_jobs=1)


def fast_select(x, y, k):
    from fast_select import mRMR

    # It takes discrete columns.
    ranks = pd.DataFrame(x).rank(pct=True).to_numpy()
    return np.flatnonzero(np.isin(np.arange(x.shape[1]), mRMR(k).fit((ranks * 4.999).astype(int), y).top_features_))


def accuracy(choose, x, y, k, repeats):
    """Of a logistic regression and of a forest."""
    scores = []
    for train, test in RepeatedStratifiedKFold(n_splits=5, n_repeats=repeats, random_state=0).split(x, y):
        panel = x[:, choose(x[train], y[train], k)]
        models = make_pipeline(StandardScaler(), LogisticRegression()), ExtraTreesClassifier(60, random_state=0)
        scores.append([model.fit(panel[train], y[train]).score(panel[test], y[test]) for model in models])
    return np.mean(scores, axis=0)


def run():
    warnings.simplefilter("ignore")
    peers = {
        "scikit-learn, MI": top(lambda x, y: mutual_info_classif(x, y, random_state=0, n_jobs=CORES)),
        "scikit-learn, F": top(lambda x, y: f_classif(x, y)[0]),
    }
    for name, module, peer in (("mrmr-selection", "mrmr", mrmr_selection), ("fast-select", "fast_select", fast_select)):
        if importlib.util.find_spec(module):
            peers[name] = peer
    data = list(tables())
    print(f"{'logistic / forest':<18}" + "".join(f"{name:>18}" for name, *_ in data) + f"{'mean':>8}")
    for name, choose in ({each: ours(each) for each in CRITERIA} | peers).items():
        chosen = [each for each in data if name in CRITERIA or "pbmc" in each[0]]
        scores = {label: accuracy(choose, x, y, k, 3 if "pbmc" in label else 1) for label, x, y, k in chosen}
        cells = ("{:.3f} / {:.3f}".format(*scores[label]) if label in scores else "" for label, *_ in data)
        mean = f"{np.mean(list(scores.values())):8.3f}" if name in CRITERIA else ""
        print(f"{name:<18}" + "".join(f"{cell:>18}" for cell in cells) + mean, flush=True)
