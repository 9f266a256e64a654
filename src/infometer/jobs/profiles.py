"""How the target varies along a column, from their counts."""

import numpy as np

from infometer.estimators.counting import Tables
from infometer.estimators.panels.coarse import merge_levels
from infometer.jobs.notes import missing_code
from infometer.jobs.target import Target
from infometer.render.canvas import PALETTE
from infometer.render.report import Profile
from infometer.sources.source import Columns
from infometer.sources.table import Table

_GROUPS, _CLASSES_SHOWN, _QUARTERS = 10, len(PALETTE), 4
_SHORT_NUMBER = 8


def _rounded(names: list[str], shown: np.ndarray) -> list[str]:
    """Numbers to the fewest digits, from 4, that keep the `shown` ones apart. A whole part is never rounded."""
    values = [float(names[at]) for at in shown]
    for digits in range(4, 18):
        texts = [
            f"{value:z.0f}" if 10 ** (digits - 1) <= abs(value) < 1e16 else f"{value:z.{digits}g}" for value in values
        ]
        if len(set(map(float, texts))) == len(set(values)):
            break
    short = dict(zip(shown, texts, strict=True))
    return [short.get(at, name) for at, name in enumerate(names)]


def grouping(column: Columns, index: int, sizes: np.ndarray, most: int) -> tuple[np.ndarray, list[str]]:
    """About `most` groups of one column's codes, which occur `sizes` times, and their names. Missing is last."""
    bins, names = int(column.axes["bins"][index]), column.value_names(index)
    if column.kind == "categorical":
        groups = merge_levels(sizes[np.newaxis], np.array([bins]), most, column.identifiers[index : index + 1])[0]
        members = [np.flatnonzero(groups[:bins] == group) for group in range(groups[bins])]
        return groups, [names[each[0]] if len(each) == 1 else f"{len(each):,} others" for each in members] + ["missing"]
    ends = np.cumsum(sizes[:bins])
    parts = (ends - sizes[:bins] / 2) * most // ends[-1] if bins > most else np.arange(bins)
    heavy = sizes[:bins] * most >= ends[-1]
    exact = column.axes["unresolved"][index] == 0
    if column.time_type is None and (code := missing_code(column.profiles[index])):
        # In a band with real values it would hide their range.
        at = 0 if code[0] == column.profiles["lowest"][index] else bins - 1
        heavy[at] |= sizes[at] == code[1]
    starts = np.flatnonzero(np.append(True, (np.diff(parts) > 0) | heavy[1:] | heavy[:-1]))
    if column.time_type is None and not (exact and max(map(len, names)) <= _SHORT_NUMBER):
        names = _rounded(names, np.union1d(starts, np.append(starts[1:], bins) - 1) if exact else starts)
    labels = []
    for start, stop in zip(starts, [*starts[1:], bins], strict=True):
        if stop - start == 1 and (exact or heavy[start]):
            labels.append(names[start])
        elif exact:
            labels.append(f"{names[start]} to {names[stop - 1]}")
        else:
            labels.append(f"{names[start]} and up" if stop == bins else f"{names[start]} to < {names[stop]}")
    return np.append(np.searchsorted(starts, np.arange(bins), "right") - 1, len(starts)), [*labels, "missing"]


def target_grouping(target: Target) -> tuple[np.ndarray, list[tuple[str, int]]]:
    """The group of each of the target's codes, and each group's name and rows."""
    sizes = np.bincount(target.joint.codes[0], target.joint.counts, target.axis["bins"][0] + 1)
    groups, labels = grouping(target.column, 0, sizes, _CLASSES_SHOWN if target.has_classes else _QUARTERS)
    return groups, list(zip(labels[:-1], np.bincount(groups, sizes)[:-1].astype(int).tolist(), strict=True))


def profiles_of(target: Target, names: list[str]) -> list[Profile]:
    classes, outcomes = target_grouping(target)

    def work(columns: Columns, counted: list[Tables]) -> list[Profile]:
        tables, found = counted[0], []
        for index, name in enumerate(columns.names):
            cells = slice(*tables.offsets[index : index + 2])
            x, y, counts = tables.x[cells], tables.y[cells], tables.counts[cells]
            groups, labels = grouping(columns, index, np.bincount(x, counts, columns.axes["bins"][index] + 1), _GROUPS)
            table = np.zeros((len(labels), len(outcomes)), np.int64)
            np.add.at(table, (groups[x], classes[y]), counts)
            bands = [(label, row.tolist()) for label, row in zip(labels, table, strict=True) if row.any()]
            found.append(Profile(name, bands))
        return found

    by_name = {each.column: each for _, found in target.scan(names, [], work) for each in found} if names else {}
    return [by_name[name] for name in names]


def coarse_joint(target: Target, names: list[str]) -> np.ndarray:
    """The counts of these columns and then the target, on few enough groups to be well filled."""
    source, most = target.source, int(np.clip((target.source.rows / 40) ** (1 / 3), 2, 8))
    groups = {}
    for name in [*names, target.name]:
        own = source.joint([name])
        sizes = np.bincount(own.codes[0], own.counts, own.columns[0].axes["bins"][0] + 1)
        exact = own.columns[0].kind == "categorical" or (name == target.name and target.has_classes)
        groups[name] = grouping(own.columns[0], 0, sizes, max(most, 12) if exact else most)[0].astype(np.int64)
    in_memory = isinstance(source, Table)
    joint = (source if in_memory else source.coarsened(groups)).joint(list(groups))
    codes = [own[each] if in_memory else each for own, each in zip(groups.values(), joint.codes, strict=True)]
    table = np.zeros([own[-1] + 1 for own in groups.values()], np.int64)
    np.add.at(table, tuple(codes), joint.counts)
    return table
