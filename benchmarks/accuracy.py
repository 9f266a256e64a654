"""The default estimator's error beside scikit-learn's, and the coverage and width of its intervals."""

import math
import warnings

import numpy as np
from sklearn.feature_selection import mutual_info_classif, mutual_info_regression

import infometer as im
from benchmarks.families import FAMILIES
from infometer.parallel import thread_map

TRIALS = {300: 200, 3000: 100, 30_000: 40}


def ours(family, x, y):
    """The value and interval that `rank` gives, in nats."""
    found = im.estimate_mutual_information(x.astype(int).astype(str) if family.levels else x, y)
    return found.value, found.low, found.high


def trial(family, rows, seed):
    x, y = family.draw(np.random.default_rng([rows, seed]), rows)
    peer = mutual_info_classif if family.classes else mutual_info_regression
    return *ours(family, x, y), peer(x[:, None], y, discrete_features=family.discrete, random_state=seed)[0]


def run():
    warnings.filterwarnings("ignore", ".*sklearn.utils.parallel")
    print(f"{'':<22}{'bits':>6}   RMSE over scikit-learn's   coverage of 95%    width over 3.92 RMSE")
    ratios, coverages, widths = [], [], []
    for name, family in FAMILIES.items():
        truth, line = family.truth, []
        for rows, trials in TRIALS.items():
            value, low, high, theirs = np.array(list(thread_map(lambda s: trial(family, rows, s), range(trials)))).T
            error, their_error = (np.sqrt(np.mean((each - truth) ** 2)) for each in (value, theirs))
            covered = np.mean((low <= truth + 1e-9) & (truth <= high))
            line.append(
                (error / their_error, covered, np.mean(high - low) / (3.92 * error) if truth > 1e-6 else np.nan)
            )
        ratios += [each[0] for each in line]
        if truth <= math.log(2):
            coverages += [each[1] for each in line]
            widths += [each[2] for each in line]
        cells = ("".join(f"{each:7.2f}" for each in figures) for figures in zip(*line, strict=True))
        print(f"{name:<22}{truth / math.log(2):6.3f} {'    '.join(cells)}", flush=True)
    print(f"At {', '.join(f'{rows:,}' for rows in TRIALS)} rows:")
    print(f"  RMSE ratio: geometric mean {np.exp(np.mean(np.log(ratios))):.2f}, largest {max(ratios):.2f}")
    print(f"  up to 1 bit: coverage {np.mean(coverages):.1%} on average, {min(coverages):.1%} at worst")
    print(f"  up to 1 bit: median width {np.nanmedian(widths):.2f} times that of an interval that knew the error")
