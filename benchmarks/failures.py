"""The cases in which docs/estimators.md says that an estimator fails."""

import numpy as np

import infometer as im

SHARED_CAUSES = {
    "z²": (1, lambda z: z[:, 0] ** 2),
    "z + w": (2, lambda z: z.sum(1)),
    "z·w": (2, lambda z: z.prod(1)),
    "z·sin 2w": (2, lambda z: z[:, 0] * np.sin(2 * z[:, 1])),
    "the length of (z, w, v)": (3, lambda z: np.linalg.norm(z, axis=1)),
}


def false_alarms_given(random, runs=200, rows=1000):
    for name, (columns, cause) in SHARED_CAUSES.items():
        for noise in (0.5, 0.1):
            found = [
                im.estimate_mutual_information(*(cause(given) + noise * random.normal(size=(2, rows))), given)
                for given in random.normal(size=(runs, rows, columns))
            ]
            alarms, mean = np.mean([(each.p_value < 0.05, each.value) for each in found], axis=0)
            print(f"Binned, both {name} with noise of {noise}: p < 0.05 in {alarms:.0%}, mean {mean:.3f}", flush=True)


def run():
    random = np.random.default_rng(0)
    false_alarms_given(random)
    x, noise, z = random.normal(size=(3, 2000))
    y, outlier = 0.8 * x + 0.6 * noise, np.append(x[1:], 1e6)
    wide, other = random.normal(size=(2, 2000, 25))
    curved = np.column_stack([wide[:, 0] ** 2, other[:, 1:]])
    cases = {
        "KNN, a copy": (x, x, None, "knn"),
        "Gaussian, a copy": (x, x, None, "gaussian"),
        "KNN, standard, one outlier (truth 0.51)": (outlier, np.roll(y, -1), None, im.KNN(marginals="standard")),
        "Gaussian, one outlier (truth 0.51)": (outlier, np.roll(y, -1), None, "gaussian"),
        "auto, one of 25 columns the square of another": (wide, curved),
        "auto, 25 columns that follow z², given z (truth 0)": (wide + z[:, None] ** 2, noise + z**2, z),
    }
    for name, arguments in cases.items():
        print(f"{name}: {im.mutual_information(*arguments):.2f}", flush=True)
