"""Mixtures with known labels, for tests and benchmarks."""

import numpy as np
from sklearn.metrics import normalized_mutual_info_score

from infometer.sklearn.mixture import BregmanMixture

FAMILIES = ("Gaussian", "Poisson", "multinomial", "exponential", "gamma", "Bernoulli", "binomial")


def draw(family, seed, rows=400, columns=8, clusters=3):
    """Rows, their labels, and the settings of the divergence that belongs to the family."""
    random = np.random.default_rng(seed)
    labels = random.integers(clusters, size=rows)
    shares = random.uniform(0.1, 0.9, (clusters, columns))[labels]
    means = np.exp(4 * shares)
    values, divergence = {
        "Gaussian": lambda: (random.normal(20 * shares + 10, 3), "squared_euclidean"),
        "Poisson": lambda: (random.poisson(means / 3), "generalized_i"),
        "multinomial": lambda: (
            random.multinomial(random.integers(10, 100, rows), means / means.sum(1, keepdims=True)),
            "kullback_leibler",
        ),
        "exponential": lambda: (random.exponential(means**1.5), "itakura_saito"),
        "gamma": lambda: (random.gamma(4, means / 4), "itakura_saito"),
        "Bernoulli": lambda: (random.binomial(1, np.round(shares) * 0.8 + 0.1), "logistic"),
        "binomial": lambda: (random.binomial(10, shares), "binomial"),
    }[family]()
    return (
        values,
        labels,
        {"divergence": divergence, "divergence_params": {"trials": 10} if family == "binomial" else None},
    )


def banerjee(data, trials, samples=1000):
    """The mean NMI of soft clustering under each divergence, on the one-column mixtures of Banerjee et al."""
    random, found = np.random.default_rng(0), {"gaussian": [], "poisson": [], "binomial": []}
    for _ in range(trials):
        labels = random.integers(3, size=samples)
        means = np.array([10.0, 20.0, 40.0])[labels]
        draws = {"gaussian": random.normal(means, 5), "poisson": random.poisson(means)}
        values = (draws.get(data) if data in draws else random.binomial(100, means / 100)).astype(float)[:, None]
        for name, seen, settings in (
            ("gaussian", values, {"divergence": "squared_euclidean", "sharpness": 1 / 50}),
            ("poisson", values.clip(0, 100), {"divergence": "generalized_i"}),
            ("binomial", values.clip(0, 100), {"divergence": "binomial", "divergence_params": {"trials": 100}}),
        ):
            start = np.quantile(seen, [1 / 6, 1 / 2, 5 / 6])[:, None]
            guess = BregmanMixture(3, means_init=start, **settings).fit_predict(seen)
            found[name].append(normalized_mutual_info_score(labels, guess, average_method="geometric"))
    return {name: float(np.mean(scores)) for name, scores in found.items()}
