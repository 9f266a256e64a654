"""Measures as SQL, to print or to run."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import polars as pl
from sqlglot import exp

from infometer.api.operands import units_of
from infometer.divergences.catalogue import Choice, select
from infometer.divergences.parameters import refuse_unused
from infometer.divergences.records import Measure
from infometer.errors import InputError, unknown_name
from infometer.measures.units import nats_per_unit, unit_name
from infometer.options import Names, as_list, as_names
from infometer.sources.databases.connection import Database, Session
from infometer.sources.databases.dialects import query_named, table_named
from infometer.sources.statements import cells
from infometer.sources.statements.divergences import check_elementwise, divergence_query
from infometer.sources.statements.information import information_query
from infometer.sources.statements.spelling import spelling_named
from infometer.sources.statements.steps import Steps

if TYPE_CHECKING:
    from infometer.api.catalogue import Values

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
    unit = nats_per_unit(base), unit_name(base)
    return information_query(steps, named["x"], named["y"], named["given"], missing == "drop", unit)


def _between(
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
        from infometer.jobs.shared_bins import checked_bins

        if any(each.domain.high < 1 for each in measures.values()):
            raise InputError("Shares of a sample reach 1, so trials must be 1 or more.")
        found = cells.samples(steps, (first, second), checked_bins(bins), categorical, smooth)
    sizes = units_of(measures, base)
    units = {
        name: (sizes[name], unit_name(None if each.customary_scale else base) if each.logarithmic else None)
        for name, each in measures.items()
    }
    return divergence_query(steps, found, measures, units)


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
    if (table is None) == (query is None):
        raise InputError("Name either a table (--table) or a query (--query) to read from.")
    relation = query_named(str(query), spelling.dialect) if table is None else table_named(table)
    steps, groups = Steps(spelling, relation.sql(spelling.dialect.name)), {"x": x, "y": y, "given": given}
    asked = as_list(measure)
    if counted := [each for each in asked if isinstance(each, str) and each in _INFORMATION]:
        if len(asked) > 1:
            raise InputError(f"{counted[0]} needs a query of its own. Ask for it alone.")
        _refuse(counted[0], p=p, q=q, samples=samples, bins=bins, normalize=normalize, smooth=not smooth)
        refuse_unused([name for name, value in parameters.items() if value is not None], (), counted[0])
        return _information(steps, counted[0], groups, missing, base)
    measures = select(measure, parameters)
    _refuse("a divergence", **groups, missing=missing != "keep")
    binning: dict[str, Any] = {"samples": samples, "bins": bins, "categorical": categorical, "smooth": smooth}
    return _between(steps, measures, (p, q), **binning, normalize=normalize, base=base)


def _hold_text(session: Session, names: Sequence[str]) -> bool:
    """Judged by the first value of each column."""
    dialect = session.dialect
    for column in map(dialect.column, names):
        first = exp.select(exp.Var(this=column)).from_(session.database.relation).limit(1)
        rows = session.rows(first.where(exp.Var(this=f"{column} IS NOT NULL")))
        if rows and isinstance(rows[0][0], str | bytes | bool):
            return True
    return False


def in_database(
    database: Database, columns: Any, measures: Mapping[str, Measure], **how: Any
) -> tuple[list[str], dict[str, tuple[float, str | None]]]:
    """Run the query of `sql`. Returns the two columns, and each measure's value and unit."""
    steps = Steps(spelling_named(database.dialect.name), database.relation.sql(database.dialect.name))
    samples, columns = how.get("samples"), [name for name in as_list(columns) if name is not None]
    with database.session() as session:
        known = [name for name, _ in session.described()]
        if not columns and samples is None and len(known) == 2:
            columns = known
        if samples is not None and not how.get("categorical"):
            how["categorical"] = _hold_text(session, [name for name in as_list(samples) if name in known])
        statement, names = _between(steps, measures, columns, **how), columns or as_list(samples)
        for name in names:
            if name not in known:
                raise unknown_name("column", name, known)
        rows = session.rows(statement)
    if problem := rows[0][4]:
        side, _, rest = problem.partition(" ")
        raise InputError(f"Column {names[side == 'q']!r} {rest}." if side in ("p", "q") else f"{problem}.")
    values = {}
    for name, (_, value, is_infinite, unit, _) in zip(measures, rows, strict=True):
        if not is_infinite and (value is None or math.isnan(value)):
            raise InputError(f"{name} overflows in the engine's arithmetic. Rescale the columns.")
        values[name] = math.inf if is_infinite else float(value), unit
    return names, values


def table_of_values(
    database: Database, columns: Sequence[str | None], measures: Sequence[str], parameters: dict[str, Any], **how: Any
) -> "Values":
    """What `infometer divergence` shows for a database."""
    from infometer.api.catalogue import USUAL_MEASURES, Values
    from infometer.jobs.shared_bins import checked_bins, smoothing_note

    chosen = select(measures or USUAL_MEASURES, parameters)
    if not any(each.logarithmic for each in chosen.values()):
        how["base"] = None
    (first, second), found = in_database(database, columns, chosen, **how)
    rows = [
        {"measure": name, "value": value, "unit": unit, "is_infinite": math.isinf(value)}
        | {"kind": str(chosen[name].kind), "formula": chosen[name].formula}
        for name, (value, unit) in found.items()
    ]
    notes = [smoothing_note(checked_bins(how.get("bins")))] if how.get("samples") else []
    return Values(pl.DataFrame(rows, schema_overrides={"unit": pl.String}), notes, f"p = {first}, q = {second}")
