"""The printed SQL, run on real engines."""

import math

import numpy as np
import polars as pl
import pytest
from cyclopts import App
from scipy import stats
from sklearn.metrics import mutual_info_score

from infometer import FDivergence, InputError
from infometer.api.divergence import divergence
from infometer.api.sql import sql
from infometer.cli import main
from infometer.cli import sql as command
from infometer.jobs.shared_bins import shared_probabilities
from tests.reference import check
from tests.sql.running import measured, reference_queries, run, values_of

SHARED = {"p": "p", "q": "q"}


def test_reference_values(engine):
    for (p, q), queries in reference_queries().items():
        table = engine.create(pl.DataFrame({"p": map(float, p), "q": map(float, q)})).table
        for settings, cases in queries.items():
            names = [case["function"] for case in cases]
            found = values_of(engine.execute(sql(names, dialect=engine.name, table=table, **SHARED, **dict(settings))))
            for case in cases:
                check(case, found[case["function"]])


@pytest.mark.parametrize("order", [0.3, 0.999, 4])
@pytest.mark.parametrize(
    ("p", "q"),
    [([0, 0.25, 0.75], [0, 0.25, 0.75]), ([1, 0, 0], [0, 0.5, 0.5]), ([0.5, 0.5, 0], [0.1, 0.2, 0.7])],
    ids=["equal", "disjoint", "inside"],
)
def test_every_measure_agrees_with_arrays(engine, p, q, order):
    settings = {"order": order, "trials": 2}
    assert measured(engine, "all", p, q, **settings) == pytest.approx(divergence(p, q, "all", **settings), abs=1e-13)


def test_tails_do_not_underflow(engine):
    p, q, settings = [1e-200, 1e-310, 0.4, 0.6], [3e-200, 1e-290, 0.5, 0.5], {"order": 3, "trials": 2}
    expected = divergence(p, q, "all", **settings)
    assert measured(engine, "all", p, q, **settings) == pytest.approx(expected, rel=1e-10)
    assert measured(engine, "kl", [0.5, 0.5], [1e-320, 1]) == {"kl": pytest.approx(160 * math.log(10) - math.log(2))}
    assert measured(engine, "exponential_generator", [-1000, 1], [-900, 0]) == {
        "exponential_generator": pytest.approx(math.e - 2)
    }


def test_whole_numbers_neither_round_nor_overflow(engine):
    a, b = [1, 2_999_999, 4_000_000_000], [2, 5_000_000_000, 1]
    found = values_of(run(engine, "kl", {"p": a, "q": b}, **SHARED, normalize=True, base=2))
    assert found["kl"] == pytest.approx(stats.entropy(a, b, base=2), rel=1e-13)
    found = values_of(run(engine, ["inner_product", "canberra"], {"p": a[::2] * 2, "q": [3, 4 * 10**9] * 2}, **SHARED))
    assert found == pytest.approx({"inner_product": 3.2e19, "canberra": 1})


def test_single_precision_columns_are_computed_in_double(engine):
    p, q = np.float32([0.1, 0.9]), np.float32([0.3, 0.7])
    found = values_of(run(engine, "pearson_chi2", {"p": p, "q": q}, **SHARED))
    assert found["pearson_chi2"] == pytest.approx(((np.float64(p) - q) ** 2 / q).sum(), rel=1e-14)


@pytest.mark.parametrize(
    ("p", "problem"),
    [([1.0, None], "p holds NULL"), ([1.5, -0.5], "p holds"), ([1.0, math.nan], "p holds"), ([1.0, 3.0], "sum to 1")],
)
def test_unusable_input_gives_no_value(engine, p, problem):
    for _, value, is_infinite, _, found in run(engine, "shannon", {"p": p, "q": [0.5, 0.5]}, **SHARED):
        assert (value, is_infinite) == (None, None)
        assert problem in found


def test_empty_table(engine):
    empty = pl.DataFrame(schema={"p": float, "q": float})
    assert run(engine, "gower", empty, **SHARED)[0][1::3] == (None, "The table has no rows")
    assert run(engine, "entropy", empty, x="p")[0][1::3] == (None, "There are no rows to count")


@pytest.mark.parametrize("name", ["sqlite", "mysql"])
def test_text_is_not_read_as_zero(request, name):
    engine, columns = request.getfixturevalue(name), {"p": ["abc", "1"], "q": [0.5, 0.5]}
    assert "p holds" in run(engine, "kl", columns, **SHARED)[0][4]
    assert "holds text" in run(engine, "kl", columns, samples=["p", "q"])[0][4]


@pytest.mark.parametrize("table", ["cells", "it's; \"a` [tablé] --\n x"])
def test_names_stay_text(engine, table):
    first, second = "select", "q\"; DROP `x` ]'é\\ \n  WHEN"
    engine.create(pl.DataFrame({first: [0.5, 0.5], second: [0.25, 0.75]}), table)
    where = {"dialect": engine.name, "table": [table]}
    for statement, expected in (
        (sql("tv", **where, p=first, q=second), 0.25),
        (sql("tv", **where, samples=[first, second], smooth=False), 1),
        (sql("entropy", **where, x=second, given=first, base=2), 1),
    ):
        assert engine.execute(statement)[0][1] == pytest.approx(expected)
    with pytest.raises(Exception, match="absent"):
        engine.execute(sql("entropy", **where, x="absent"))


def test_samples_have_the_bins_of_a_file(engine):
    random = np.random.default_rng(1)
    a = [*np.round(random.normal(0, 1, 400), 1), *[0.0] * 96, *[None] * 7]
    b = [*np.round(random.normal(1, 2, 501), 1), None, math.nan]
    labels = [[f"v{each}" for each in random.zipf(power, 503)] for power in (1.5, 2)]
    for columns, categorical in (((a, b), False), (labels, True)):
        p, q, _ = shared_probabilities(*(pl.Series(each) for each in columns), 6)
        rows = run(
            engine,
            ["kl", "gower"],
            dict(zip("ab", columns, strict=True)),
            samples=("a", "b"),
            bins=6,
            categorical=categorical,
        )
        assert values_of(rows) == pytest.approx({"kl": stats.entropy(p, q), "gower": abs(p - q).mean()})


def test_an_empty_bin_is_kept(engine):
    rows = run(engine, ["kl", "tv"], {"a": [1, 1, 2, 3], "b": [1, 1, 2, 2]}, samples=("a", "b"), smooth=False)
    assert values_of(rows) == {"kl": math.inf, "tv": 0.25}


def test_information(engine):
    random, spellings = np.random.default_rng(0), np.array(["a", "A", "á", "a ", None])
    z, x = random.integers(3, size=400), random.integers(5, size=400)
    y = (x + z * random.integers(2, size=400)) % 4
    table = engine.create(pl.DataFrame({"x": spellings[x].tolist(), "y": y, "z": z})).table

    def value(measure, **roles):
        return engine.execute(sql(measure, dialect=engine.name, table=table, **roles))[0][1]

    assert value("entropy", x="x", base=2) == pytest.approx(stats.entropy(np.bincount(x), base=2))
    assert value("entropy", x="x", missing="drop") == pytest.approx(stats.entropy(np.bincount(x)[:4]))
    assert value("mi", x=["x", "z"], y="y") == pytest.approx(mutual_info_score(x * 3 + z, y))
    within = sum((z == each).mean() * mutual_info_score(x[z == each], y[z == each]) for each in range(3))
    assert value("mutual_information", x="x", y="y", given="z") == pytest.approx(within)


def test_own_f_divergence(engine):
    own = FDivergence(lambda t: t * np.log(t), name="it's mine")
    assert measured(engine, own, [0, 0.5, 0.5], [0.5, 0.25, 0.25]) == {"it's mine": pytest.approx(math.log(2))}


@pytest.mark.parametrize(
    ("measure", "settings", "message"),
    [
        ("logdet", SHARED, "no sum over cells"),
        ("kl", {"p": "p"}, "Name two columns"),
        ("kl", {**SHARED, "bins": 4}, "bins does not apply"),
        ("kl", {**SHARED, "samples": ("a", "b")}, "not both"),
        ("kl", {**SHARED, "dialect": "oracle"}, "no dialect 'oracle'"),
        ("kl", {**SHARED, "table": None, "query": "SELECT 1; SELECT 2"}, "one SELECT"),
        ("cmi", {"x": "a", "y": "b"}, "needs given"),
        ("entropy", {"x": "a", "y": "b"}, "y does not apply"),
        (
            FDivergence(lambda t: np.cosh(t - 1) - 1, at_zero=0.5, slope_at_infinity=math.inf),
            SHARED,
            "cannot be written",
        ),
    ],
)
def test_refusals(measure, settings, message):
    with pytest.raises(InputError, match=message):
        sql(measure, **{"dialect": "duckdb", "table": "t", **settings})


def test_divergence_runs_the_query(engine):
    data = engine.create(pl.DataFrame({"before": [2, 2, 0], "after": [1, 1, 2]}))
    assert divergence(data, normalize=True, base=2) == pytest.approx(1)
    assert divergence(data, ("after", "before"), ["kl", "tv"], normalize=True) == {"kl": math.inf, "tv": 0.5}
    assert divergence(data, samples=("before", "after"), measure="tv", smooth=False) == pytest.approx(2 / 3)
    with pytest.raises(InputError, match="Column 'before' does not sum to 1"):
        divergence(data)
    with pytest.raises(InputError, match="Did you mean 'after'"):
        divergence(data, ("before", "aftre"))


def test_commands(engine, capfd):
    table = engine.create(pl.DataFrame({"p": [0.5, 0.5], "q": [0.0, 1.0], "a": ["u", "U"], "b": ["u", "u"]})).table
    app = App(result_action="return_value")
    app.command(command.sql)
    app(["sql", "kl,tv", "--dialect", engine.name, "--table", table, "--p", "p", "--q", "q"])
    assert values_of(engine.execute(capfd.readouterr().out)) == {"kl": math.inf, "tv": 0.5}
    arguments = ["divergence", engine.url, "--table", table, "--samples", "a", "b", "-m", "tv", "--format", "csv"]
    assert main.run(arguments) == 0
    assert pl.read_csv(capfd.readouterr().out.encode())["value"][0] == pytest.approx(1 / 3)


@pytest.mark.parametrize(
    "options",
    [["--transpose"], ["--layer", "raw"], ["--labels", "other.csv"]],
)
def test_the_divergence_command_names_an_option_that_does_not_apply(tmp_path, capfd, options):
    pl.DataFrame({"p": [0.5, 0.5], "q": [0.25, 0.75]}).write_csv(tmp_path / "cells.csv")
    assert main.run(["divergence", str(tmp_path / "cells.csv"), *options]) == 2
    assert options[0] in capfd.readouterr().err


def test_a_url_as_the_dialect_gives_its_scheme_and_never_its_password():
    assert sql("kl", dialect="postgresql://me:secret@127.0.0.1/db", table="t", **SHARED) == sql(
        "kl", dialect="postgres", table="t", **SHARED
    )
    with pytest.raises(InputError, match="no dialect 'oracle'") as raised:
        sql("kl", dialect="oracle://me:secret@127.0.0.1/db", table="t", **SHARED)
    assert "secret" not in str(raised.value)
