"""The exact measures against the reference file."""

import dataclasses
import re
from functools import cache

import numpy as np
from scipy.stats import norm

from infometer.api import gaussian
from infometer.api.distribution import Distribution
from infometer.measures.chance import expected_mutual_information
from tests.reference import check, each_case

MEANS = ["min", "geometric", "arithmetic", "max"]


@each_case("joint/table_summary", "biomarker/table_summary")
def test_table_summary(case):
    d = Distribution(case["input"]["joint"], names=["X", "Y"])
    got = {
        "H_X": d.entropy("X", base=2),
        "H_Y": d.entropy("Y", base=2),
        "H_XY": d.entropy(["X", "Y"], base=2),
        "H_Y_given_X": d.entropy("Y", given="X", base=2),
        "H_X_given_Y": d.entropy("X", given="Y", base=2),
        "mutual_information": d.mutual_information("X", "Y", base=2),
        "lautum": d.lautum_information("X", "Y", base=2),
        "variation_of_information": d.variation_of_information("X", "Y", base=2),
    }
    got |= {f"nmi_{name}": d.normalized_mutual_information(normalizer=name) for name in [*MEANS, "joint"]}
    check(case, got)
    assert d.normalized_mutual_information() == got["nmi_min"]


@each_case("joint/error_bounds")
def test_error_bounds(case):
    d = Distribution(case["input"]["joint"], names=["X", "Y"])
    check(case, dataclasses.asdict(d.error_bounds("Y", given="X")))
    one_by_one = {
        "fano_weak": d.fano_bound("Y", given="X", tight=False),
        "fano_tight": d.fano_bound("Y", given="X"),
        "hellman_raviv": d.hellman_raviv_bound("Y", given="X"),
        "bayes_error": d.bayes_error("Y", given="X"),
    }
    check(case, one_by_one)


@each_case("joint/three_way_summary")
def test_three_way_summary(case):
    d = Distribution(case["input"]["joint"], names=["X", "Y", "Z"])
    got = {
        "I_X_Y": d.mutual_information("X", "Y", base=2),
        "I_X_Y_given_Z": d.mutual_information("X", "Y", given="Z", base=2),
        "interaction_information": d.interaction_information(base=2),
        "co_information": d.co_information(base=2),
        "total_correlation": d.total_correlation(base=2),
        "dual_total_correlation": d.dual_total_correlation(base=2),
    }
    check(case, got)


@each_case("joint/adjusted_mutual_information")
def test_adjusted_mutual_information(case):
    counts = np.array(case["input"]["counts"])
    got = {f"ami_{name}": Distribution(counts).adjusted_mutual_information(normalizer=name) for name in MEANS}
    check(case, got | {"expected_mi": expected_mutual_information(counts.sum(1), counts.sum(0)) / np.log(2)})


@each_case("joint/bivariate_gaussian")
def test_bivariate_gaussian(case):
    rho = case["input"]["rho"]
    covariance = [[4, 6 * rho], [6 * rho, 9]]
    lautum = gaussian.lautum_information(covariance)
    for information in (
        gaussian.mutual_information(covariance),
        gaussian.mutual_information_from_correlation(rho),
    ):
        check(case, {"mutual_information": information, "lautum": lautum, "club": information + lautum})


@each_case("philentropy/entropy/")
def test_shannon_entropy(case):
    check(case, Distribution(case["input"]["p"]).entropy(base=2))


@each_case("parametric/renyi_entropy", "parametric/tsallis_entropy")
def test_entropies_with_an_order(case):
    check(case, getattr(Distribution(case["input"]["p"]), case["function"])(order=case["input"]["alpha"]))


@each_case("biomarker/counts_summary")
def test_counts_summary(case):
    d = Distribution(case["input"]["counts"], names=["state", "bin"])
    got = {
        "mutual_information": d.mutual_information(base=2),
        "H_state_given_bin": d.entropy("state", given="bin", base=2),
    }
    check(case, got | dataclasses.asdict(d.error_bounds("state", given="bin")))


@each_case("biomarker/population_mi")
def test_population_information_on_a_fine_grid(case):
    priors, means, sd = (np.array(case["input"][key]) for key in ("class_probabilities", "means", "sd"))
    density = priors[:, None] * norm.pdf(np.linspace(-25, 35, 3001), means[:, None], sd)
    check(case, Distribution(density).mutual_information(base=2))


def binned(values, edges):
    return np.digitize(values, np.linspace(values.min(), values.max(), edges)) - 1


@cache
def threshold_recipe():
    random = np.random.RandomState(42)
    state = random.choice(3, 10000, p=[0.4, 0.35, 0.25])
    y = random.normal(np.array([2, 5, 8])[state], 1.5)
    return Distribution.from_samples({"state": state, "y": binned(y, 20), "high": y > 4.5})


@cache
def markers_recipe(edges):
    random = np.random.RandomState(42)
    columns = {"state": random.choice(4, 5000, p=[0.35, 0.30, 0.20, 0.15])}
    for name, means, sd in [("m1", [1, 4, 7, 10], 0.8), ("m2", [2, 4, 5, 7], 1.5), ("m3", [3, 4, 4.5, 5], 2)]:
        columns[name] = binned(random.normal(np.array(means)[columns["state"]], sd), edges)
    return Distribution.from_samples(columns)


@cache
def shapes_recipe():
    random = np.random.RandomState(42)
    pairs = {}
    x = random.randn(500)
    pairs["linear"] = x, 0.8 * x + 0.3 * random.randn(500)
    x = random.randn(500)
    pairs["quadratic"] = x, x**2 + 0.3 * random.randn(500)
    angle = random.uniform(0, 2 * np.pi, 500)
    pairs["circular"] = np.cos(angle) + 0.1 * random.randn(500), np.sin(angle) + 0.1 * random.randn(500)
    pairs["independent"] = random.randn(500), random.randn(500)
    return pairs


def marker_statistic(marker, statistic):
    d = markers_recipe(15)
    return {
        "mi": d.mutual_information("state", marker, base=2),
        "cond": d.entropy("state", given=marker, base=2),
        "fano": d.fano_bound("state", given=marker, tight=False),
        "err": d.bayes_error("state", given=marker),
    }[statistic]


@each_case("biomarker/recipe_statistic")
def test_worked_example(case):
    name = case["id"].rpartition("/")[2]
    if name.startswith("shape_"):
        x, y = shapes_recipe()[case["input"]["pair"]]
        information = Distribution(np.histogram2d(x, y, bins=15)[0]).mutual_information(base=2)
        got = {"pearson_r": np.corrcoef(x, y)[0, 1], "binned_mi": information}
    elif name.startswith("dpi_"):
        result = threshold_recipe().data_processing("state", "y", "high", base=2)
        got = {"dpi_xy": result.information_xy, "dpi_xz": result.information_xz, "dpi_loss": result.loss}[name]
    elif re.match(r"m\d_", name):
        got = marker_statistic(*name.split("_"))
    else:
        d = markers_recipe(12)
        first, second = d.chain_rule("state", ["m1", "m2"]).rows(named=True)
        got = {
            "H": d.entropy("state", base=2),
            "c1": first["gain_bits"],
            "c2": second["alone_bits"],
            "c2g1": second["gain_bits"],
            "c12": second["total_bits"],
        }[name]
    check(case, got)
