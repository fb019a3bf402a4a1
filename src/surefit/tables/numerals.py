"""Numbers as people type them: 1,234.5 and 1.234,5 and 1 234,5 and $12 and 15% and (3.50)."""

import polars as pl

_CURRENCY = r"[$€£¥₹]"


def _pattern(decimal: str, group: str) -> str:
    grouped = rf"[1-9]\d{{0,2}}(?:[{group} '’]\d{{3}})+|[1-9]\d?(?:[{group}]\d\d)+[{group}]\d{{3}}"
    mantissa = rf"(?:\d+|{grouped})(?:[{decimal}]\d*)?|[{decimal}]\d+"
    return rf"^[-+]?(?:(?:{mantissa})(?:[eE][-+]?\d+)?|(?i:inf(?:inity)?))$"


_PATTERNS = {".": _pattern(".", ","), ",": _pattern(",", ".")}


def without_unit(cells: pl.Series) -> pl.Series:
    """The cells less a unit such as " mm", if every one ends in the same."""
    units = cells.drop_nulls().head(1).str.extract(r"\d( [\p{L}°][\p{L}/²³]{0,7})$").drop_nulls()
    shared = len(units) and cells.str.ends_with(units[0]).all()
    return cells.str.strip_suffix(units[0]) if shared else cells


def undecorated(cells: pl.Expr) -> pl.Expr:
    """Without currency and percent signs, and with a plain minus. 15% is 15."""
    return (
        cells.str.normalize("NFKC")
        .str.replace(r"^\((.*)\)$", "-$1")
        .str.replace("^[−–]", "-")
        .str.replace(rf"^([-+]?){_CURRENCY} ?", "$1")
        .str.replace(rf" ?(?:%|{_CURRENCY})$", "")
        .str.replace(r"^(\d+[.,][\d.,]+|\d+)-$", "-$1")
    )


def digits(cells: pl.Expr, decimal: str) -> pl.Expr:
    """Undecorated cells in the form that Polars casts, or null where they are not numbers."""
    group = "," if decimal == "." else "."
    bare = cells.str.replace_many([group, " ", "'", "’", decimal], ["", "", "", "", "."])
    return pl.when(cells.str.contains(_PATTERNS[decimal])).then(bare)


def cast_numbers(plain: pl.Series) -> pl.Series:
    """Int64 if every number is written as a whole one, else Float64; null for what is no number."""
    reals = plain.cast(pl.Float64, strict=False)
    wholes = plain.cast(pl.Int64, strict=False)
    return wholes if wholes.null_count() == reals.null_count() else reals


def is_code(cells: pl.Series) -> bool:
    """Whether these are digits that a number would not keep: 007, or too many for 64 bits."""
    return (
        cells.head(200).str.contains(r"^(?:0\d+|\d{20,})$").any()
        and not cells.str.contains(r"[.,]\d|^-").any()
    )


def other_unit(cells: pl.Series, values: pl.Series) -> int | None:
    """The first row to bring a second currency, or to mix 15% with 0.15."""
    units = cells.str.extract(f"(%|{_CURRENCY})")
    if (units == "%").any():
        units = units.fill_null("").set(values.fill_null(0) == 0, None)
    changes = (units != units.forward_fill().shift()).arg_true()
    return int(changes[0]) if len(changes) else None
