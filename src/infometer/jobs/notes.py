"""What is worth saying about a column, from its profile alone."""

import re

import numpy as np

from infometer.render.view import listed
from infometer.sources.source import Columns, Source

EMPTY = "empty"
CONSTANT = "constant"
IDENTIFIER = "identifier"
ROW_NUMBER = "likely a row number"
LEAK = "nearly determines the target: a likely leak"
SET_ASIDE = (EMPTY, CONSTANT, IDENTIFIER, "holds ")

_FEWEST_FOR_PATTERN = 20
_COLUMNS_COMPARED = 40
# Runs of nines, perhaps ending in 7 or 8 as in surveys; repeated 7s or 8s; round negative numbers; -1.
_CODE = re.compile(r"-?9+[78]?(\.9+)?|-?(77+|88+)|-[1-9]00+|-1|255|65535|-?3276[78]|-?214748364[78]")


def missing_code(profile: np.void) -> tuple[float, int] | None:
    """A suspicious-looking extreme that is repeated and stands apart from the other values, and its rows."""
    if profile["distinct"] <= 2:
        return None
    for end, far in (("lowest", "highest"), ("highest", "lowest")):
        value, rows = float(profile[end]), int(profile[f"rows_at_{end}"])
        neighbour = float(profile[f"second_{end}"])
        # A small count can be 9 or 99 a few times by chance.
        if rows < (2 if abs(value) > 100 or value < 0 else max(5, profile["present"] / 200)) or not _CODE.fullmatch(
            f"{value:.12g}" if abs(value) > 1e3 else f"{value:g}"
        ):
            continue
        gap, spread = abs(value - neighbour), abs(float(profile[f"second_{far}"]) - neighbour)
        apart = gap > 0.1 * spread and gap > 3 * spread / max(profile["distinct"] - 3, 1) and gap > 2
        lone_negative = value < 0 <= neighbour and profile["distinct"] > 10
        if (apart and value != -1) or lone_negative:
            return value, rows
    return None


def _code_note(profile: np.void) -> str:
    if not (code := missing_code(profile)):
        return ""
    value, rows = code
    share = rows / profile["present"]
    return f"{value:.10g} in {f'{share:.0%} of' if share >= 0.01 else rows} rows: a likely missing-value code"


def code_notes(columns: Columns) -> np.ndarray:
    """For each column, a note on any likely missing-value code, or an empty one."""
    profiles, notes = columns.profiles, np.full(len(columns.names), "", object)
    if columns.kind == "numeric" and columns.time_type is None:
        repeated = np.maximum(profiles["rows_at_lowest"], profiles["rows_at_highest"]) > 1
        below = (profiles["lowest"] < 0) & (profiles["second_lowest"] >= np.minimum(profiles["lowest"] + 2, 0))
        plausible = below | (profiles["highest"] > profiles["second_highest"] + 2)
        for index in np.flatnonzero(repeated & plausible):
            notes[index] = _code_note(profiles[index])
    return notes


def warning_of_codes(scanned: list[Columns]) -> list[str]:
    """For a job whose table has no row for each column."""
    found = [each.names[at] for each in scanned for at in np.flatnonzero(code_notes(each) != "")]
    if not found:
        return []
    example = next(note for each in scanned for note in code_notes(each) if note)
    return [f"{found[0]!r} has {example}. Such values count as data in {listed(found)} until `na_values` names them."]


def column_notes(columns: Columns, rows: int) -> list[str]:
    """One note for each column, or an empty one."""
    profiles, notes = columns.profiles, code_notes(columns)
    present, distinct = profiles["present"], profiles["distinct"]
    if columns.kind == "numeric" and columns.time_type is None:
        with np.errstate(invalid="ignore", over="ignore"):
            whole = sum(profiles[end] % 1 for end in ("lowest", "second_lowest", "second_highest", "highest")) == 0
            dense = profiles["highest"] - profiles["lowest"] < 1.5 * present
        notes[whole & dense & (distinct == present) & (present >= _FEWEST_FOR_PATTERN)] = ROW_NUMBER
    notes[columns.identifiers] = IDENTIFIER
    notes[(distinct == 1) & (present == rows)] = CONSTANT
    notes[present == 0] = columns.problem or EMPTY
    return notes.tolist()


def _repeated_rows(source: Source, names: list[str], profiles: np.ndarray) -> list[str]:
    """Copies of rows are suspicious only where the columns are too varied to repeat by chance."""
    order = sorted(range(len(names)), key=lambda at: (-profiles["distinct"][at], names[at]))[:_COLUMNS_COMPARED]
    distinct = np.maximum(profiles["distinct"][order], 1)
    varied = 0.1 * source.rows <= distinct[0] <= 0.95 * source.rows
    if not varied or np.log(distinct).sum() < np.log(1000.0 * source.rows):
        return []
    share = source.repeated_share([names[at] for at in order])
    if share < 0.05:
        return []
    return [
        f"About {share:.0%} of the rows repeat another row. They were all counted; if they are copies, "
        "remove them, or the intervals will be too narrow and noise will look informative."
    ]


def table_notes(source: Source, scanned: list[Columns]) -> list[str]:
    """What was set aside or assumed in reading the table, and what is suspicious about it as a whole."""
    names, profiles = [name for each in scanned for name in each.names], [each.profiles for each in scanned]
    repeats = _repeated_rows(source, names, np.concatenate(profiles))
    return [*dict.fromkeys(source.notes), *repeats]
