"""Measures as the text of a stand-alone query."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from infometer.api.operands import named_units
from infometer.divergences.catalogue import Choice, select
from infometer.divergences.parameters import refuse_unused
from infometer.divergences.records import Measure
from infometer.errors import InputError
from infometer.measures.units import Unit, nats_per_unit, unit_name
from infometer.options import Names, as_list, as_names
from infometer.sources.databases.dialects import relation_named
from infometer.sources.statements import cells
from infometer.sources.statements.divergences import check_elementwise, divergence_query
from infometer.sources.statements.information import information_query
from infometer.sources.statements.spelling import spelling_named
from infometer.sources.statements.steps import Steps

# The groups of columns that each needs.
_INFORMATION = {
    "entropy": "x",
    "conditional_entropy": "x given",
    "mutual_information": "x y",
    "mi": "x y",
    "conditional_mutual_information": "x y given",
    "cmi": "x y given",
}


def _refuse(what: str, **unwanted: Any) -> None:
    for name, value in unwanted.items():
        if value is not None and value is not False:
            raise InputError(f"{name} does not apply to {what}. Leave it out.")


def _checked_names(names: Iterable[Any]) -> list[str]:
    for name in (names := list(names)):
        if not isinstance(name, str) or not name or "\0" in name:
            raise InputError(f"{name!r} is not a column's name.")
    return names


def _information(steps: Steps, name: str, groups: dict[str, Any], missing: str, base: float | None) -> str:
    needed = _INFORMATION[name].split()
    named = {role: _checked_names(as_names(group)) for role, group in groups.items()}
    if absent := [role for role in needed if not named[role]]:
        raise InputError(f"{name} needs {absent[0]} (--{absent[0]}): one categorical column, or several.")
    _refuse(name, y=None if "y" in needed else groups["y"])
    if missing not in ("keep", "drop"):
        raise InputError(f'missing must be "keep" or "drop", not {missing!r}.')
    unit = Unit(nats_per_unit(base), unit_name(base))
    return information_query(steps, named["x"], named["y"], named["given"], missing == "drop", unit)


def between_columns(
    steps: Steps,
    measures: Mapping[str, Measure],
    columns: Sequence[Any],
    *,
    samples: Sequence[str] | None = None,
    bins: int | None = None,
    categorical: bool = False,
    smooth: bool = True,
    normalize: bool = False,
    base: float | None = None,
) -> str:
    """The query for divergences between `columns` of probabilities, or between `samples`."""
    check_elementwise(measures)
    if samples is not None and any(columns):
        raise InputError("Give p and q for probabilities, or samples for raw values, but not both.")
    names = list(columns) if samples is None else as_list(samples)
    if len(names) != 2 or None in names:
        raise InputError("Name two columns: of probabilities with p and q (--p, --q), or of raw values with samples.")
    first, second = _checked_names(names)
    if samples is None:
        _refuse("probabilities", bins=bins, categorical=categorical, smooth=not smooth)
        found = cells.probabilities(steps, (first, second), measures.values(), normalize)
    else:
        from infometer.jobs.shared_bins import FEWEST_EXPECTED, checked_bins

        if any(each.domain.high < 1 for each in measures.values()):
            raise InputError("Shares of a sample reach 1, so trials must be 1 or more.")
        found = cells.samples(steps, (first, second), checked_bins(bins), FEWEST_EXPECTED, categorical, smooth)
    return divergence_query(steps, found, measures, named_units(measures, base))


def sql(
    measure: Choice | Iterable[Choice],
    *,
    dialect: str,
    table: str | Sequence[str] | None = None,
    query: str | None = None,
    p: str | None = None,
    q: str | None = None,
    samples: Sequence[str] | None = None,
    bins: int | None = None,
    categorical: bool = False,
    smooth: bool = True,
    normalize: bool = False,
    x: Names | None = None,
    y: Names | None = None,
    given: Names | None = None,
    missing: str = "keep",
    base: float | None = None,
    **parameters: Any,
) -> str:
    """One stand-alone SELECT that gives `measure`, `value`, `is_infinite`, `unit` and `problem` for each measure.

    Parameters
    ----------
    measure
        A measure, a family or a list, as in `divergence`; or "entropy" or "mutual_information".
    dialect
        "duckdb", "sqlite", "postgres", "mysql" (also MariaDB), "tsql" or "spark".
    table, query
        "table" or "schema.table"; or one SELECT statement in that dialect.
    p, q, normalize
        Two columns of probabilities, with a row for each cell; with `normalize`, of counts or weights.
    samples, bins, categorical, smooth
        Instead, two columns of raw values: numbers, which go into about `bins` shared quantile bins, or with
        `categorical` labels. `smooth` adds half a row to each count.
    x, y, given, missing
        For entropy and mutual information: categorical columns, and whether to "keep" or "drop" rows with NULL.
    base
        2 for bits. The default is nats.
    **parameters
        `order` or `trials`, for the measures that take one.
    """
    spelling = spelling_named(dialect)
    steps, groups = Steps(spelling, relation_named(table, query, spelling.dialect)), {"x": x, "y": y, "given": given}
    asked = as_list(measure)
    if counted := [each for each in asked if isinstance(each, str) and each in _INFORMATION]:
        if len(asked) > 1:
            raise InputError(f"{counted[0]} needs a query of its own. Ask for it alone.")
        _refuse(counted[0], p=p, q=q, normalize=normalize)
        _refuse(counted[0], samples=samples, bins=bins, smooth=not smooth)
        refuse_unused([name for name, value in parameters.items() if value is not None], (), counted[0])
        return _information(steps, counted[0], groups, missing, base)
    measures = select(measure, parameters)
    _refuse("a divergence", **groups, missing=missing != "keep")
    binning: dict[str, Any] = {"samples": samples, "bins": bins, "categorical": categorical, "smooth": smooth}
    return between_columns(steps, measures, (p, q), **binning, normalize=normalize, base=base)
