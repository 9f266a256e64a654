"""Numbers as people write them: decimal commas, thousands marks, signs, currencies and units."""

from dataclasses import dataclass

import polars as pl

from infometer.errors import InputError
from infometer.sources.files.options import ReadOptions, option
from infometer.sources.files.spellings import CURRENCY
from infometer.sources.files.strays import accept_strays
from infometer.sources.files.wording import listed

_GROUPED = r"[1-9][0-9]{0,2}(?:(?:G[0-9]{2})*G[0-9]{3}|(?:G[0-9]{3})+|(?:[ '’][0-9]{3})+)"
_DIGITS = rf"^(?:(?:{_GROUPED}|[0-9]+)(?:D[0-9]*)?|D[0-9]+)(?:[eE][-+]?[0-9]+)?$"
_MAYBE_THOUSANDS = r"^[-+]?[1-9][0-9]{0,2}\.[0-9]{3}$"
_LEADING_ZERO = "^0[0-9]+$"
_PROVES_POINT = (pl.all().str.contains(".", literal=True) & ~pl.all().str.contains(_MAYBE_THOUSANDS)).any()
# Without a space only known units count: 12A and 3rd are labels.
_UNIT = rf"[%‰]|{CURRENCY}|°[CF]?|[kmcµμn]?[gml]|m?s| [\p{{L}}°][\p{{L}}/0-9.]{{0,7}}"
_PARTS = (
    rf"^(?<before>[-+(]*)(?<currency>{CURRENCY})? ?(?<inside>[-+(]?)"
    rf"(?<digits>[0-9.,](?:[0-9.,'’ ]*[0-9])?\.?(?:[eE][-+]?[0-9]+)?)(?<unit> ?(?:{_UNIT}))?(?<after>[-)]?)$"
)


@dataclass(frozen=True)
class _Readings:
    """A column under each decimal mark, as plain digits with a point; null where that mark does not fit."""

    text: pl.Series
    by_mark: dict[str, pl.Series]
    units: list[str]

    def proved_marks(self) -> set[str]:
        point, comma = self.by_mark["."], self.by_mark[","]
        fits = {".": point.is_not_null() & comma.is_null(), ",": comma.is_not_null() & point.is_null()}
        return {mark for mark, only in fits.items() if (only & self.text.str.contains("[.,]")).any()}

    def two_way_cells(self) -> pl.Series:
        return self.text.filter(self.by_mark["."] != self.by_mark[","])


def read_numbers(
    values: pl.DataFrame, options: ReadOptions, separator: str | None, decimals: set[str], notes: list[str]
) -> dict[str, pl.Series]:
    """The columns of `values` that hold numbers. Missing cells are already null."""
    cell = pl.all()
    integers = values.select(cell.cast(pl.Int64, strict=False))
    floats = values.select(cell.cast(pl.Float64, strict=False))

    def holds(question: pl.Expr) -> dict[str, bool]:
        return values.select(question).row(0, named=True)

    only_digits = holds(cell.str.contains("^[-+]?[0-9]+$").all())
    leading_zeros = holds(cell.str.contains(_LEADING_ZERO).any())
    proves_point = holds(_PROVES_POINT)
    typed, unsettled, too_long, codes = {}, [], [], []
    decimals = set(decimals)
    for text, integer, number in zip(values, integers, floats, strict=True):
        if leading_zeros[text.name] and not proves_point[text.name] and 2 * integer.count() > text.count():
            codes.append(text.name)
        elif integer.count() == text.count():
            typed[text.name] = integer
        elif only_digits[text.name]:
            too_long.append(text.name)
        elif number.count() == text.count() and proves_point[text.name]:
            typed[text.name] = number
            decimals.add(".")
        else:
            unsettled.append(_read_both_ways(text))
    if codes:
        notes.append(f"The numbers in {listed(codes)} have leading zeros, so they are read as codes.")
    if too_long:
        notes.append(f"The integers in {listed(too_long)} are too long to hold exactly, and are read as text.")
    numeric = [
        readings for readings in unsettled if accept_strays(readings.text, _under(readings, "."), "numbers", notes)
    ]
    # The numeric cells of a sheet or of JSON say nothing about how its text was typed.
    decimals = decimals if separator else set()
    decimals = decimals.union(*(readings.proved_marks() for readings in numeric))
    if len(decimals) > 1:
        notes.append(
            "Some numbers have a decimal point and others a decimal comma; both are read as fractions. "
            f"If a column holds lists such as '1,2', give {option('categorical')}."
        )
    for readings in numeric:
        typed[readings.text.name] = _under(readings, _decimal_mark(readings, options, separator, decimals, notes))
        if readings.units:
            notes.append(f"Column {readings.text.name!r} is read as numbers, without its {listed(readings.units)}.")
    return typed


def plain_kind(text: pl.Series) -> str | None:
    """For cells that a cast reads as `read_numbers` would: "whole", "point" if they prove it, or else "unproved"."""
    if text.cast(pl.Float64, strict=False).count() < text.count() or text.str.contains(_LEADING_ZERO).any():
        return None
    if text.cast(pl.Int64, strict=False).count() == text.count():
        return "whole"
    return "point" if text.to_frame().select(_PROVES_POINT).item() else "unproved"


def count_numbers(text: pl.Series) -> int:
    """How many cells can be read as numbers."""
    return _under(_read_both_ways(text), ".").count()


def _read_both_ways(text: pl.Series) -> _Readings:
    cell = pl.col("cell")
    plain = pl.col("digits").str.strip_chars()
    signs = pl.concat_str("before", "inside", "after")
    sign = signs.replace_strict({"": "", "+": "", "-": "-", "()": "-"}, default=None)
    unit = pl.concat_str(pl.col("currency"), pl.col("unit").str.strip_chars(), ignore_nulls=True)
    # NFKC turns full-width digits and no-break spaces into ordinary ones.
    normal = cell.str.normalize("NFKC").str.replace_all("[−–]", "-")
    distinct = text.drop_nulls().unique()
    parts = distinct.to_frame("cell").with_columns(normal.str.extract_groups(_PARTS).struct.unnest())
    parts = parts.with_columns(unit=unit, sign=sign)
    units = parts.filter(pl.col("digits").is_not_null())["unit"].value_counts()
    # 5 kg beside 5 lb are not the same number, so only the commonest unit counts.
    common = units.filter(pl.col("unit") != "").sort("count", "unit", descending=True).head(1)
    kept_units = [name for name, count in common.rows() if 2 * count > units["count"].sum() or not name[0].isalpha()]
    by_mark = {}
    for mark, group in (".,", ",."):
        fits = plain.str.contains(_DIGITS.replace("G", f"[{group}]").replace("D", f"[{mark}]"))
        digits = plain.str.replace_all(f"[{group} '’]", "").str.replace(",", ".", literal=True)
        reading = pl.when(fits & pl.col("unit").is_in(["", *kept_units])).then(pl.col("sign") + digits)
        infinite = pl.when(cell.cast(pl.Float64, strict=False).is_infinite()).then(cell)
        readings = parts.select(pl.coalesce(reading, infinite)).to_series()
        by_mark[mark] = text.replace_strict(distinct, readings, default=None, return_dtype=pl.String)
    return _Readings(text, by_mark, kept_units)


def _under(readings: _Readings, mark: str) -> pl.Series:
    preferred, other = readings.by_mark[mark], readings.by_mark["," if mark == "." else "."]
    digits = preferred.zip_with(preferred.is_not_null(), other)
    integers = digits.cast(pl.Int64, strict=False)
    return integers if integers.count() == digits.count() else digits.cast(pl.Float64, strict=False)


def _decimal_mark(
    readings: _Readings, options: ReadOptions, separator: str | None, decimals: set[str], notes: list[str]
) -> str:
    """The mark for cells such as 1,234: from the option, the column, the file or the separator."""
    two_way = readings.two_way_cells()
    if options.decimal or two_way.is_empty():
        return options.decimal or "."
    own = readings.proved_marks()
    if len(marks := own or decimals) == 1:
        return min(marks)
    example, name = two_way[0], readings.text.name
    if not marks and "," not in example and separator != ";":
        return "."
    if not marks and separator == ",":
        notes.append(
            f"In column {name!r}, the comma in {example!r} is read as a thousands mark. "
            f"If it is a decimal mark, give {option('decimal')}."
        )
        return "."
    raise InputError(
        f"In column {name!r}, {example!r} may have a decimal mark or a thousands mark, and the rest of the "
        f'file does not settle it. Give {option("decimal")} as "." or ",".'
    )
