"""How cells spell missing values, and a quick look at what else a cell may hold."""

import re

from infometer.sources.files.options import ReadOptions

# What programs write for a missing value.
MISSING_ANYWHERE = frozenset(
    {"NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "<NA>", "NaT", "\\N", "(null)"}
    | {"#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!"}
)
# These can be real categories, so they are missing only among numbers, dates and booleans.
_MISSING_AMONG_VALUES = frozenset(
    spelling
    for word in (
        "na",
        "n.a.",
        "n/a",
        "nan",
        "null",
        "none",
        "nil",
        "missing",
        "?",
        ".",
        "..",
        "-",
        "--",
        "–",
        "—",
    )
    for spelling in (word, word.upper(), word.title())
)

COMMENT_MARKS = ("#", "//", "```")

CURRENCY = r"(?:[A-Z]{0,2}\$|[€£¥₹₩₽₺]|USD|EUR|GBP|CHF)"
_NUMBER_LIKE = re.compile(rf"[-+−(]*(?:{CURRENCY}\s?)?[-−(]?[.,]?\d[\d.,'’\s]*(?:[eE][-+]?\d+|-|[^\d-]\D{{0,7}})?")
_DATE_LIKE = re.compile(
    r"\d+[-/.:]\d+[-/.:]\d|\d+:\d\d|\d{4}-\d\d$|(?:\d+[-/. ]+\w{3,9}|\w{3,9}\.? \d+\w*)[-/., ]+\d\d"
)


def missing_among_values(options: ReadOptions) -> frozenset[str]:
    return (MISSING_ANYWHERE | _MISSING_AMONG_VALUES).difference(options.not_missing).union(options.na_values, [""])


def is_number_like(cell: str) -> bool:
    return _NUMBER_LIKE.fullmatch(cell) is not None


def is_date_like(cell: str) -> bool:
    return _DATE_LIKE.match(cell) is not None


def is_value(cell: str) -> bool:
    """Whether a cell holds a number, date or boolean, and so is unlikely to be a name such as "1st"."""
    if cell.lower() in ("true", "false", "inf", "-inf") or is_date_like(cell):
        return True
    return is_number_like(cell) and not cell[-1].isalpha()
