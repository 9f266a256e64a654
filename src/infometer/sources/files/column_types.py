"""Give each text column the type that its cells have, looking closely only where a plain cast fails."""

import polars as pl

from infometer.sources.files.options import ReadOptions, option
from infometer.sources.files.raw import positions
from infometer.sources.files.spellings import (
    MISSING_ANYWHERE,
    is_date_like,
    is_number_like,
    missing_among_values,
)
from infometer.sources.files.wording import listed

_CELLS_GLANCED = 24
_PADDING = " \t\r\n\0\u00a0\u200b\u202f\u3000\ufeff"
_ANSWERS = ["YES", "NO", "TRUE", "FALSE"]


def assign_types(
    frame: pl.DataFrame, options: ReadOptions, separator: str | None, decimals: set[str], notes: list[str]
) -> pl.DataFrame:
    """`decimals` holds the decimal marks that columns already typed have proved."""
    names = [column.name for column in frame if column.dtype == pl.String]
    if not names:
        return frame
    missing = missing_among_values(options)
    text, has_missing, has_numbers = _cleaned(frame.select(positions(frame.columns, names)), missing)
    numbers, dates, booleans = [], [], []
    for name, cells in _glance(text, has_missing, missing).items():
        if name in options.text_columns:
            continue
        if not cells or all(cell.lower() in ("true", "false") for cell in cells):
            booleans.append(name)
        elif 2 * sum(map(is_date_like, cells)) > len(cells):
            dates.append(name)
            numbers.append(name)
        elif name in has_numbers or 4 * sum(map(is_number_like, cells)) >= len(cells):
            numbers.append(name)

    def values(wanted: list[str]) -> pl.DataFrame:
        column = positions(names, wanted)
        return text.select(pl.when(~column.is_in(list(missing))).then(column))

    typed: dict[str, pl.Series] = {}
    if booleans:
        typed |= _read_booleans(values(booleans))
    if dates:
        from infometer.sources.files.dates import read_dates

        typed |= read_dates(values(dates), options, notes)
    if numbers := [name for name in numbers if name not in typed]:
        from infometer.sources.files.numbers import read_numbers

        typed |= read_numbers(values(numbers), options, separator, decimals, notes)
    typed |= _with_missing(
        [text[name] for name in names if name in has_missing - typed.keys()], options, notes
    )
    columns = text.to_dict() | typed
    return pl.DataFrame([columns.get(column.name, column) for column in frame])


def _cleaned(text: pl.DataFrame, missing: frozenset[str]) -> tuple[pl.DataFrame, set[str], set[str]]:
    """The text without padding, and the columns that hold a missing spelling and that hold a number."""
    cell = pl.all()
    stripped = cell.str.strip_chars(_PADDING)
    size = cell.str.len_bytes()
    questions = [
        (stripped.str.len_bytes() != size) | (cell.str.len_chars() != size) | (size == 0),
        stripped.is_in(list(missing)),
        stripped.cast(pl.Float64, strict=False).is_finite(),
    ]
    untidy, has_missing, has_numbers = (
        {name for name, answer in text.select(question.any()).row(0, named=True).items() if answer}
        for question in questions
    )
    if untidy:
        tidied = positions(text.columns, list(untidy)).str.strip_chars(_PADDING).str.normalize("NFC")
        text = text.with_columns(pl.when(tidied != "").then(tidied))
    return text, has_missing, has_numbers


def _glance(text: pl.DataFrame, has_missing: set[str], missing: frozenset[str]) -> dict[str, set[str]]:
    """A few values from all over each column."""
    spread = text.gather_every(max(1, text.height // _CELLS_GLANCED)).to_dict(as_series=False)
    glances = {name: set(cells) - missing - {None} for name, cells in spread.items()}
    for name, cells in glances.items():
        if len(cells) < 3 and (name in has_missing or text[name].has_nulls()):
            present = text[name].filter(~text[name].is_in(list(missing)))
            cells.update(present.gather_every(max(1, len(present) // _CELLS_GLANCED)))
    return glances


def _read_booleans(values: pl.DataFrame) -> dict[str, pl.Series]:
    lower = pl.all().str.to_lowercase()
    truth = values.select(pl.when(lower.is_in(["true", "false"])).then(lower == "true"))
    return {column.name: column for column in truth if 0 < column.count() == values[column.name].count()}


def _with_missing(columns: list[pl.Series], options: ReadOptions, notes: list[str]) -> dict[str, pl.Series]:
    """Text columns, with nulls for the spellings that can only mean missing."""
    spellings = list(MISSING_ANYWHERE.difference(options.not_missing, options.na_values))
    result = {}
    found_in: dict[str, set[str]] = {}
    codes = []
    for column in columns:
        found = set(column.filter(column.is_in(spellings)).unique())
        if "NA" in found and _holds_codes(column.filter(~column.is_in(spellings))):
            found.remove("NA")
            codes.append(column.name)
        if found:
            found_in[column.name] = found
        result[column.name] = column.set(column.is_in([*found, *options.na_values]).fill_null(False), None)
    if found_in:
        notes.append(
            f"Read {listed(sorted(set().union(*found_in.values())))} as missing in the text of {listed(found_in)}. "
            f"To keep a spelling as a value, give {option('not_missing')}."
        )
    if codes:
        notes.append(
            f"Kept 'NA' as a value in {listed(codes)}, where it looks like one of the codes. "
            f"If it means missing, give {option('na_values')}."
        )
    return result


def _holds_codes(others: pl.Series) -> bool:
    """Whether NA may be Namibia or North America."""
    levels = others.drop_nulls().unique()
    return 2 * (levels.str.contains("^[A-Z]{2,5}$") & ~levels.is_in(_ANSWERS)).sum() > len(levels)
