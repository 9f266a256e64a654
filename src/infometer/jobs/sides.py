"""What is compared with what: two tables, or the slices of one, as one source with a column that tells them apart."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from infometer.errors import InputError, unknown_name
from infometer.options import Options, as_names
from infometer.render.view import counted, listed
from infometer.sources.opening import open_source
from infometer.sources.source import Joint, Source
from infometer.sources.stacking import stacked

_MOST_SLICES = 200
_ROLES = ("reference", "current")


@dataclass(frozen=True)
class Sides:
    source: Source
    names: list[str]
    joint: Joint
    """Of the column that tells the sides apart."""
    pairs: list[tuple[int | None, int]]
    """Its codes for the reference, or None for all other rows, and for the current rows."""
    labels: list[str]
    """What the current rows of each pair are called."""
    reference_label: str
    subject: str
    sizes: dict[str, int]
    notes: Callable[[], list[str]]
    """Sources add to their notes as they are scanned."""
    has_slices: bool = False
    one_sided: list[tuple[str, str, str]] = field(default_factory=list)
    """Columns, their kinds, and which side has them, in words."""
    type_changes: dict[str, str] = field(default_factory=dict)


def _opened(role: str, data: Any, options: Any) -> tuple[Source, list[str]]:
    try:
        source, names = open_source(data, options)
    except InputError as error:
        raise InputError(f"In the {role} table: {error}") from None
    return source, names["columns"]


def two_tables(reference: Any, current: Any, options: Options) -> Sides:
    reading = {name: value for name, value in options.items() if name not in ("columns", "exclude")}
    (first, first_names), (second, second_names) = map(_opened, _ROLES, (reference, current), (reading, reading))
    old, new = set(first.names), set(second.names)
    chosen, excluded = options.get("columns"), set(as_names(options.get("exclude")))
    for name in [*as_names(chosen), *sorted(excluded)]:
        if name not in old and name not in new:
            raise unknown_name("column", name, dict.fromkeys(first.names + second.names))
    wanted = [
        name for name in as_names(first_names + second_names if chosen is None else chosen) if name not in excluded
    ]
    shared = [name for name in wanted if name in old and name in new]
    if not shared:
        raise InputError(
            f"No column is left that both tables have: the reference has {listed(first_names)} and the current "
            f"table has {listed(second_names)}. Check the names, `columns` and `exclude`."
        )
    one_sided = [
        (name, source.joint([name]).columns[0].kind, f"only in the {role} table")
        for source, role, other in ((first, _ROLES[0], new), (second, _ROLES[1], old))
        for name in wanted
        if name not in other
    ]

    def notes() -> list[str]:
        both = set(first.notes) & set(second.notes)
        return [
            note if note in both else f"In the {role} table: {note}"
            for role, source in zip(_ROLES, (first, second), strict=True)
            for note in source.notes
        ]

    both = stacked(first, second, shared)
    return Sides(
        both.source,
        shared,
        both.source.joint([both.side]),
        pairs=[(0, 1)],
        labels=[_ROLES[1]],
        reference_label=_ROLES[0],
        subject="the current table against the reference",
        sizes=dict(zip(_ROLES, (first.rows, second.rows), strict=True)),
        notes=notes,
        one_sided=one_sided,
        type_changes=both.type_changes,
    )


def _slice_named(baseline: Any, labels: list[str], name: str) -> int:
    spelled = str(baseline).lower() if isinstance(baseline, bool | np.bool_) else str(baseline)
    for spelling in (spelled, spelled.removesuffix(".0")):
        if spelling in labels:
            return labels.index(spelling)
    raise unknown_name(f"slice of {name!r} called", spelled, labels)


def slices_of(data: Any, by: Any, baseline: Any, options: Options) -> Sides:
    source, names = open_source(data, options, by=[by])
    (name,), notes = names["by"], []
    joint = source.joint([name])
    if problem := joint.columns[0].problem:
        raise InputError(f"The column {name!r} {problem}.")
    profile = joint.columns[0].profiles[0]
    if not 2 <= profile["distinct"] <= _MOST_SLICES or joint.columns[0].axes["unresolved"][0]:
        raise InputError(
            f"{name!r} has {counted(int(profile['distinct']), 'distinct value')}, and `by` needs 2 to {_MOST_SLICES} "
            "that repeat. Choose another column, or group its values first, such as dates by month."
        )
    if absent := source.rows - int(profile["present"]):
        notes.append(f"{counted(absent, 'row')} with no {name} {'were' if absent > 1 else 'was'} left out.")
        source = source.where_present(name)
        joint = source.joint([name])
    labels = joint.columns[0].value_names()
    reference = _slice_named(baseline, labels, name) if baseline is not None else 0 if len(labels) == 2 else None
    currents = [code for code in range(len(labels)) if code != reference]
    against = "the rest" if reference is None else labels[reference]
    compared = f"each slice of {name}" if len(currents) > 1 else f"{name} {labels[currents[0]]}"
    return Sides(
        source,
        names["columns"],
        joint,
        pairs=[(reference, code) for code in currents],
        labels=[labels[code] for code in currents],
        reference_label=against,
        subject=f"{compared} against {against}",
        sizes=dict(zip(labels, joint.counts.tolist(), strict=True)),
        notes=lambda: [*source.notes, *notes],
        has_slices=True,
    )
