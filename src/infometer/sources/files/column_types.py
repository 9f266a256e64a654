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
    text, has_missing, has_numbers = cleaned(frame.select(positions(frame.columns, names)), missing)
    numbers, dates, booleans = [], [], []
    for name, cells in _glance(text, missing).items():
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
        typed |= read_booleans(values(booleans))
    if dates:
        from infometer.sources.files.dates import read_dates

        typed |= read_dates(values(dates), options, notes)
    if numbers := [name for name in numbers if name not in typed]:
        from infometer.sources.files.numbers import read_numbers

        typed |= read_numbers(values(numbers), options, separator, decimals, notes)
    if untyped := [name for name in names if name in has_missing and name not in typed]:
        typed |= with_missing(text.select(positions(names, untyped)), options, notes).to_dict()
    columns = text.to_dict() | typed
    return pl.DataFrame([columns.get(column.name, column) for column in frame])


def cleaned(text: pl.DataFrame, missing: frozenset[str]) -> tuple[pl.DataFrame, set[str], set[str]]:
    """The text without padding, and the columns that hold a missing spelling and that hold a number."""
    cell = pl.col("cell")
    stripped = cell.str.strip_chars(_PADDING)
    size = cell.str.len_bytes()
    questions = {
        "untidy": (stripped.str.len_chars() != size) | (size == 0),
        "missing": stripped.is_in(list(missing)),
        "number": stripped.cast(pl.Float64, strict=False).is_finite(),
    }
    # Laid end to end, any number of columns make one small query.
    answers = (
        pl.concat(text.get_columns(), rechunk=False)
        .to_frame("cell")
        .lazy()
        .with_row_index()
        .select(column=pl.col("index") // text.height, **questions)
        .filter(pl.any_horizontal(list(questions)))
        .unique()
        .collect(engine="streaming")
        .rows(named=True)
    )
    names = text.columns
    untidy, has_missing, has_numbers = (
        {names[answer["column"]] for answer in answers if answer[question]} for question in questions
    )
    if untidy:
        tidied = positions(text.columns, list(untidy)).str.strip_chars(_PADDING).str.normalize("NFC")
        text = text.with_columns(pl.when(tidied != "").then(tidied))
    return text, has_missing, has_numbers


def _glance(text: pl.DataFrame, missing: frozenset[str]) -> dict[str, set[str]]:
    """A few values from all over each column."""
    spread = text.gather_every(max(1, text.height // _CELLS_GLANCED)).to_dict(as_series=False)
    glances = {}
    for name, cells in spread.items():
        present = [cell for cell in cells if cell is not None and cell not in missing]
        if len(present) < min(3, len(cells)):
            column = text[name].filter(~text[name].is_in(list(missing)))
            present = column.gather_every(max(1, len(column) // _CELLS_GLANCED)).to_list()
        glances[name] = set(present)
    return glances


def read_booleans(values: pl.DataFrame) -> dict[str, pl.Series]:
    lower = pl.all().str.to_lowercase()
    truth = values.select(pl.when(lower.is_in(["true", "false"])).then(lower == "true"))
    return {column.name: column for column in truth if 0 < column.count() == values[column.name].count()}


def with_missing(text: pl.DataFrame, options: ReadOptions, notes: list[str]) -> pl.DataFrame:
    """Text columns, with nulls for the spellings that can only mean missing."""
    spellings = MISSING_ANYWHERE.difference(options.not_missing, options.na_values)
    cell = pl.all()
    is_missing = cell.is_in(list(spellings))
    found = text.select(cell.filter(is_missing).unique().implode()).row(0, named=True)
    codes = []
    if with_na := [name for name in found if "NA" in found[name]]:
        others = cell.filter(~is_missing).unique()
        # Among such codes NA may be Namibia or North America.
        is_code = others.str.contains("^[A-Z]{2,5}$") & ~others.is_in(_ANSWERS)
        shares = text.select(positions(text.columns, with_na)).select(is_code.mean()).row(0, named=True)
        codes = [name for name, share in shares.items() if share and share > 0.5]
    for name in codes:
        found[name].remove("NA")
    if changed := [name for name in found if found[name]]:
        notes.append(
            f"Read {listed(sorted(set().union(*found.values())))} as missing in {listed(changed)}. "
            f"To keep a spelling as a value, give {option('not_missing')}."
        )
    if codes:
        notes.append(
            f"Kept 'NA' as a value in {listed(codes)}, where it looks like one of the codes. "
            f"If it means missing, give {option('na_values')}."
        )
    plain = list(found.keys() - codes)
    for names, absent in ((plain, spellings), (codes, spellings - {"NA"})):
        if names:
            column = positions(text.columns, names)
            text = text.with_columns(pl.when(~column.is_in([*absent, *options.na_values])).then(column))
    return text
