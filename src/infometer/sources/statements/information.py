"""Entropy and mutual information of categorical columns, from one GROUP BY."""

from collections.abc import Sequence

from infometer.divergences.elementwise import log, maximum
from infometer.measures.units import Unit
from infometer.sources.statements.steps import Steps
from infometer.sources.statements.symbols import Number


def information_query(
    steps: Steps, x: Sequence[str], y: Sequence[str], given: Sequence[str], drop_missing: bool, unit: Unit
) -> str:
    """I(x; y | given), or H(x | given) if `y` is empty. Each is a group of columns."""
    spelling = steps.spelling
    keys = {name: f"label_{place}" for place, name in enumerate(dict.fromkeys([*x, *y, *given]), 1)}
    labels = {key: spelling.label(spelling.dialect.column(name)) for name, key in keys.items()}
    step = steps.add("labels", labels, f"FROM {steps.relation}", why="Labels are compared byte by byte.")
    complete = [f"WHERE {' AND '.join(f'{key} IS NOT NULL' for key in labels)}"] * drop_missing
    counts = {key: key for key in labels} | {"n": spelling.dialect.double(spelling.count())}
    step = steps.add("joint", counts, f"FROM {step}", *complete, f"GROUP BY {', '.join(labels)}")

    def margin(*names: str) -> str:
        shared = ", ".join(dict.fromkeys(keys[name] for name in names))
        return f"SUM(n) OVER ({f'PARTITION BY {shared}' if shared else ''})"

    margins = {"n": "n", "n_given": margin(*given)}
    if y:
        margins |= {"n_x": margin(*x, *given), "n_y": margin(*y, *given)}
    step = steps.add("margins", margins, f"FROM {step}")
    n, n_given, n_x, n_y = (Number(name, spelling) for name in ("n", "n_given", "n_x", "n_y"))
    cell = n * log(n * n_given / (n_x * n_y) if y else n_given / n)
    mean = Number(f"SUM({cell.text})", spelling) / Number("SUM(n)", spelling)
    step = steps.add("totals", {"nats": mean.text, "row_count": "COALESCE(SUM(n), 0)"}, f"FROM {step}")
    name = ("conditional_" if given else "") + ("mutual_information" if y else "entropy")
    steps.remarks += [
        f"{name}: the plug-in estimate, with no correction for chance.",
        "Rows with a NULL are left out." if drop_missing else "NULL is a label of its own.",
    ]
    answer = {
        "measure": spelling.text(name),
        "value": f"CASE WHEN row_count > 0 THEN {(maximum(Number('nats', spelling), 0.0) / unit.nats).text} END",
        "is_infinite": "0",
        "unit": spelling.text(str(unit.name)),
        "problem": f"CASE WHEN row_count = 0 THEN {spelling.text('There are no rows to count')} END",
    }
    return steps.finish(answer, f"FROM {step}")
