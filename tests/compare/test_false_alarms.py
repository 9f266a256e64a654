"""Two random parts of one table seldom differ. `benchmarks/compare.py` makes many more runs."""

import numpy as np
import pytest

from benchmarks.compare import FILES, false_alarms, load
from infometer.jobs.compare import compare


def test_random_parts_of_real_files(shared_data):
    alarms = runs = 0
    for name in FILES:
        data = load(shared_data / name)[:, :60]
        for ratio in (1, 100):
            alarms, runs = alarms + false_alarms(data, ratio, 8), runs + 8
    assert alarms <= 0.07 * runs


@pytest.mark.parametrize("rows", [(300, 300), (3000, 30)])
@pytest.mark.parametrize("law", ["normal", "poisson"])
def test_p_values_are_valid_and_noise_scores_next_to_nothing(rows, law):
    random = np.random.default_rng(0)
    table = compare(*(getattr(random, law)(0.2, size=(n, 1000)) for n in rows)).table
    assert (table["p_value"] < 0.05).mean() < 0.06
    assert (table["p_value"] < 0.005).mean() < 0.012
    assert table["js_bits"].mean() < 0.1 / min(rows)


def test_a_few_rows_cannot_be_surer_than_a_permutation_test():
    assert compare({"x": [1, 2, 3]}, {"x": [4, 5, 6, 7]}).table["p_value"][0] >= 2 / 35
