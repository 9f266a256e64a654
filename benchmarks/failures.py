"""The cases in which docs/estimators.md says that an estimator fails."""

import numpy as np

import infometer as im


def false_alarms_given(random, runs=300, rows=1000):
    for name, signal in (("a square", lambda z: z[:, 0] ** 2), ("a product", lambda z: z[:, 0] * z[:, 1])):
        alarms = 0
        for given in random.normal(size=(runs, rows, 1 + (name == "a product"))):
            x, y = signal(given) + 0.1 * random.normal(size=(2, rows))
            alarms += im.estimate_mutual_information(x, y, given).p_value < 0.05
        print(f"Binned, both within 0.1 of {name} of what is given: p < 0.05 in {alarms / runs:.0%}", flush=True)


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
