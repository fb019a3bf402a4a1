"""Dates and times of day as people type them. Spellings may be mixed within a column."""

import polars as pl

_MONTHS = (
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
)
_MONTH_NUMBERS = {
    name[:length]: f"{number}" for number, name in enumerate(_MONTHS, 1) for length in (3, 4, 9)
}
_MONTH = f"(?:{'|'.join(_MONTH_NUMBERS)})"
_CLOCK = r"(?<hour>\d\d?)[:.](?<minute>[0-5]\d)(?:[:.](?<second>[0-5]\d(?:\.\d+)?))? ?(?<half>[ap]m)?"
_DATE = (
    r"^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
    rf"(?<a>\d{{1,4}}|{_MONTH})(?:st|nd|rd|th)?(?<mark>[-/. ]) ?"
    rf"(?<b>\d\d?|{_MONTH})(?:st|nd|rd|th)?[-/., ] ?(?<c>\d{{1,4}})"
    rf"(?:(?:t|,? +){_CLOCK} ?(?:z|utc|gmt)?"
    r"(?:(?<sign>[-+])(?<zone_hour>\d\d):?(?<zone_minute>\d\d)?)?)?$"
)
_ISO_FORMATS = ("%Y-%m-%d", "%Y-%m-%d %H:%M:%S%.f", "%Y-%m-%dT%H:%M:%S%.f", "%Y-%m-%dT%H:%M:%S%.fZ")
_MOMENT = pl.Datetime("us")


def _field(name: str) -> pl.Expr:
    return pl.col(name).cast(pl.Float64, strict=False).fill_null(0)


def _seconds() -> pl.Expr:
    """Since midnight, from the groups of `_CLOCK`; null for an hour that no day has."""
    hour, half = _field("hour"), pl.col("half")
    on_dial = pl.when(half.is_null()).then(hour).otherwise(hour % 12 + 12 * (half == "pm"))
    return pl.when(hour < 24).then(3600 * on_dial + 60 * _field("minute") + _field("second"))


def _groups(cells: pl.Series, pattern: str) -> pl.DataFrame:
    return cells.str.extract_groups(pattern).struct.unnest()


def parse_times(cells: pl.Series) -> pl.Series:
    """18:00, 6:00 PM and 18.00.00 as times of day; null for anything else, such as 18.00."""
    clocks = cells.str.to_lowercase().str.replace(r"^\d+\.\d+$", "")
    nanoseconds = (_seconds() * 1e9).round().cast(pl.Int64)
    times = pl.when(pl.col("hour").is_not_null()).then(nanoseconds).cast(pl.Time)
    return _groups(clocks, f"^{_CLOCK}$").select(times).to_series()


def parse_pattern(cells: pl.Series, pattern: str) -> pl.Series:
    try:
        return cells.str.to_datetime(pattern, strict=False, time_unit="us").dt.replace_time_zone(None)
    except pl.exceptions.PolarsError as error:
        raise ValueError(f"--date-format {pattern} cannot be used: {str(error).splitlines()[0]}") from None


def parse_dates(cells: pl.Series, orders: tuple[str, ...]) -> dict[str, pl.Series]:
    """The moments that `cells` name under each order of day, month and year; null where they name none.

    The order matters only for dates that are all digits and do not start with a four-digit year.
    A moment with a time zone is given in UTC. Two-digit years run from 1969 to 2068.
    """
    if cells.str.contains(r"^\d{4}-").all():
        for pattern in _ISO_FORMATS:
            if parse_pattern(cells.head(1), pattern).count():
                moments = parse_pattern(cells, pattern)
                if moments.null_count() == cells.null_count():
                    return dict.fromkeys(orders, moments)
    whole_months = (
        cells.str.normalize("NFKC")
        .str.to_lowercase()
        .str.replace(r"^((?:19|20)\d\d-\d\d)$", "${1}-01")
        .str.replace(rf"^({_MONTH}[ -]\d{{4}})$", "1 $1")
    )
    groups = _groups(whole_months, _DATE)
    return {order: groups.select(_moment(order)).to_series() for order in orders}


def _moment(order: str) -> pl.Expr:
    a, b, c = pl.col("a"), pl.col("b"), pl.col("c")

    def iso(letters: str) -> pl.Expr:
        year, month, day = ((a, b, c)[letters.index(letter)] for letter in "ymd")
        century = pl.when(year.str.len_bytes() == 4).then(pl.lit("")).when(year.str.len_bytes() == 2)
        century_digits = century.then(pl.when(year < "69").then(pl.lit("20")).otherwise(pl.lit("19")))
        return pl.concat_str(century_digits + year, month.replace(_MONTH_NUMBERS), day, separator="-")

    # 1.2.10 is a version and 1 2 10 is three numbers.
    unlike_date = (pl.col("mark") == " ") | ((pl.col("mark") == ".") & ((a + b + c).str.len_bytes() < 6))
    day = (
        pl.when(a.str.contains("^[a-z]")).then(iso("mdy"))
        .when(a.str.len_bytes() == 4).then(iso("ymd"))
        .when(b.str.contains("^[a-z]")).then(iso("dmy"))
        .when(~unlike_date).then(iso(order))
    )  # fmt: skip
    east = (3600 * _field("zone_hour") + 60 * _field("zone_minute")) * (
        1 - 2 * pl.col("sign").eq_missing("-")
    )
    since_midnight = pl.duration(microseconds=((_seconds() - east) * 1e6).round().cast(pl.Int64))
    return day.str.to_date("%Y-%m-%d", strict=False).cast(_MOMENT) + since_midnight


def narrowed(moments: pl.Series) -> pl.Series:
    """Dates, if no moment has a time of day."""
    return moments.dt.date() if (moments == moments.dt.truncate("1d")).all() else moments
