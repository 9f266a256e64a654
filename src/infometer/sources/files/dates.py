"""Dates and times in their common spellings."""

import re

import polars as pl

from infometer.errors import InputError
from infometer.parallel import thread_map
from infometer.sources.files.options import ReadOptions, option
from infometer.sources.files.strays import accept_strays

_MONTH_NAMES = "january february march april may june july august september october november december"
_MONTHS = {spelling: number for number, name in enumerate(_MONTH_NAMES.split(), 1) for spelling in (name, name[:3])} | {
    "sept": 9
}
_TIME = (
    r"(?<hour>[0-9]{1,2})[:.](?<minute>[0-9]{2})(?:[:.](?<second>[0-9]{2})(?<fraction>[.,][0-9]{1,9})?)?"
    r" ?(?<half>[ap]m)?"
)
_DATE = (
    r"^(?<first>[0-9]{4}|[0-9]{1,2}|[a-z]{3,9})(?<mark>[-/. ]) ?"
    r"(?<middle>[0-9]{1,2}|[a-z]{3,9})(?:st|nd|rd|th)?"
    r"(?:[-/., ] ?(?<last>[0-9]{4}|[0-9]{1,2}))?"
    rf"(?:(?:t|,? +){_TIME} ?(?:z|utc|gmt)?"
    r"(?:(?<zone_sign>[-+])(?<zone_hour>[0-9]{2}):?(?<zone_minute>[0-9]{2})?)?)?$"
)
# What programs write: numbers alone, with a whole year.
_PLAIN = re.compile(
    r"(?:\d{4}(?P<after_year>[-/.])\d\d?(?P=after_year)\d\d?|\d\d?(?P<mark>[-/.])\d\d?(?P=mark)\d{4})"
    r"(?:(?P<gap>[T ])\d\d?:\d\d(?P<second>:\d\d(?:\.(?P<fraction>(?:\d{3}){1,3}))?)?(?P<zone>Z|[-+]\d\d:\d\d)?)?",
    re.ASCII,
)
_CELLS_TRIED_FIRST = 500
# Which parts are the year, the month and the day.
_ORDERS = {
    "dmy": ("last", "middle", "first"),
    "mdy": ("last", "first", "middle"),
    "ymd": ("first", "middle", "last"),
}


def read_dates(values: pl.DataFrame, options: ReadOptions, notes: list[str]) -> dict[str, pl.Series]:
    """The columns of `values` that hold dates or times of day. Missing cells are already null."""
    candidates = {}
    found = thread_map(lambda text: _best_readings(text, options.date_order), values.get_columns())
    for text, readings in zip(values, found, strict=True):
        reading = next(iter(readings.values()))
        if 2 * reading.count() > text.count() and accept_strays(text, reading, "dates or times", notes):
            candidates[text.name] = readings
    proved = {min(readings) for readings in candidates.values() if len(readings) == 1} & {"dmy", "mdy"}
    return {name: _settled(values[name], readings, proved) for name, readings in candidates.items()}


def best_reading(text: pl.Series, options: ReadOptions) -> pl.Series:
    """Null where a cell is no date. Day and month may be swapped, unless the year comes first."""
    return next(iter(_best_readings(text, options.date_order).values()))


def _settled(text: pl.Series, readings: dict[str, pl.Series], proved: set[str]) -> pl.Series:
    if len(readings) == 1:
        return next(iter(readings.values()))
    if len(proved) == 1:
        return readings[min(proved)]
    differing = text.filter(readings["dmy"].ne_missing(readings["mdy"]))
    if differing.is_empty():
        return readings["dmy"]
    raise InputError(
        f"In column {text.name!r}, {differing[0]!r} may have the day or the month first, and no other date "
        f'settles it. Give {option("date_order")} as "dmy" or "mdy".'
    )


def _orders(given: str | None, has_points: bool) -> list[str]:
    return [given] if given else ["dmy"] if has_points else ["dmy", "mdy"]


def _plain_readings(text: pl.Series, order: str | None) -> dict[str, pl.Series]:
    """The readings that fit every cell of a column which is spelled one plain way. They take a tenth of the time."""
    first = text.first(ignore_nulls=True)
    if not isinstance(first, str) or not (found := _PLAIN.fullmatch(first)):
        return {}
    # Polars's parser would also take a short year, or spaces.
    shape = re.sub(r"(?<!:)\b\d\d?(?!\d)", "#", first.replace("T", " "))
    shape = re.sub(r"\d", "[0-9]", re.sub("[-+]", "[-+]", shape)).replace("#", "[0-9]{1,2}").replace(".", r"\.")
    if not text.str.contains(f"^{shape.replace(' ', '[T ]')}$").all():
        return {}
    has_offset = found["zone"] not in (None, "Z")
    clock = f"{found['gap']}%H:%M{':%S' * bool(found['second'])}" if found["gap"] else ""
    clock += f".%{len(found['fraction'])}f" if found["fraction"] else ""
    clock += "%:z" if has_offset else found["zone"] or ""

    def whole_reading(name: str) -> pl.Series | None:
        spelling = (found["after_year"] or found["mark"]).join(f"%{part}" for part in name.replace("y", "Y")) + clock
        for cells in (text.head(_CELLS_TRIED_FIRST), text)[len(text) <= _CELLS_TRIED_FIRST :]:
            reading = cells.str.strptime(pl.Datetime("us") if clock else pl.Date, spelling, strict=False, cache=False)
            if reading.count() < cells.count():
                return None
        return reading.dt.replace_time_zone(None) if has_offset else reading

    names = ["ymd"] if found["after_year"] else _orders(order, found["mark"] == ".")
    return {name: reading for name in names if (reading := whole_reading(name)) is not None}


def _best_readings(text: pl.Series, order: str | None) -> dict[str, pl.Series]:
    """The reading that fits most cells; two of them if day and month can swap."""
    if plain := _plain_readings(text, order):
        return plain
    cell = pl.first().str.to_lowercase()
    parts = text.to_frame().select(cell.str.extract_groups(_DATE).struct.unnest())
    # 2024.01.31 must not pass for proof that the file's other dates have the day first.
    orders = _orders(order, (parts["mark"] == ".").all() and (parts["first"].str.len_bytes() <= 2).any())
    readings = {name: _dates(parts, name).alias(text.name) for name in orders}
    most = max(reading.count() for reading in readings.values())
    if most < text.count():
        clock = text.to_frame().select(cell.str.extract_groups(f"^{_TIME}$").struct.unnest())
        times = clock.select(_clock().str.to_time("%H:%M:%S%.f", strict=False).alias(text.name)).to_series()
        # 12.30 alone is a number, and a stopwatch's 45:10 is no time of day.
        plausible = text.str.contains(r":|^[0-9]{2}\.[0-9]{2}\.[0-9]{2}$").all()
        if plausible and most < times.count() == clock["hour"].count():
            return {"time": times}
    return {name: reading for name, reading in readings.items() if reading.count() == most}


def _number(part: str) -> pl.Expr:
    return pl.col(part).cast(pl.Int32, strict=False)


def _clock() -> pl.Expr:
    hour = _number("hour").fill_null(0)
    hour = pl.when(pl.col("half").is_null()).then(hour).otherwise(hour % 12 + 12 * (pl.col("half") == "pm"))
    fraction = pl.col("fraction").str.replace(",", ".", literal=True).fill_null("")
    return pl.format("{}:{}:{}{}", hour, pl.col("minute"), pl.col("second").fill_null("00"), fraction)


def _dates(parts: pl.DataFrame, order: str) -> pl.Series:
    """A four-digit year or a month's name fixes a cell's order; `order` serves the rest."""
    size = {part: pl.col(part).str.len_bytes() for part in ("first", "middle", "last")}
    is_named = {part: pl.col(part).is_in(list(_MONTHS)) for part in ("first", "middle")}

    def component(index: int) -> pl.Expr:
        return (
            pl.when(is_named["first"])
            .then(_ORDERS["mdy"][index])
            .when(size["first"] == 4)
            .then(_ORDERS["ymd"][index])
            .when(is_named["middle"])
            .then(_ORDERS["dmy"][index])
            .otherwise(_ORDERS[order][index])
        )

    is_year_and_month = (size["first"] == 4) & (size["middle"] == 2) & (pl.col("mark") == "-")
    # A version such as 1.2.10 is no date.
    is_version = (pl.col("mark") == ".") & (size["last"] < 4) & (size["first"] + size["middle"] < 4)
    parts = parts.with_columns(
        year=pl.when(~is_version.fill_null(False)).then(component(0)),
        month=component(1).replace({name: str(number) for name, number in _MONTHS.items()}),
        day=component(2).fill_null(pl.when(is_year_and_month).then(pl.lit("1"))),
    )
    digits, year = pl.col("year").str.len_bytes(), _number("year")
    year = pl.when(digits == 4).then(year).when(digits == 2).then(year + 1900 + 100 * (year < 69))
    date = pl.format("{}-{}-{}", year, _number("month"), _number("day"))
    if not parts["hour"].count():
        return parts.select(date.str.to_date("%Y-%m-%d", strict=False)).to_series()
    written = pl.format("{} {}", date, _clock().fill_null("0:00:00"))
    moment = written.str.to_datetime("%Y-%m-%d %H:%M:%S%.f", time_unit="us", strict=False)
    offset = (60 * _number("zone_hour") + _number("zone_minute").fill_null(0)).fill_null(0)
    offset = pl.when(pl.col("zone_sign") == "-").then(-offset).otherwise(offset)
    return parts.select(moment - pl.duration(minutes=offset)).to_series()
