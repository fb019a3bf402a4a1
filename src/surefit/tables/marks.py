"""The marks that people and programs put for a missing value."""

import polars as pl

_SPREADSHEET_ERRORS = ("#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!")

#: Missing among words, spelled just so: "None" and "Na" can be real answers.
AMONG_WORDS = ("NA", "N/A", "n/a", "<NA>", "NULL", "null", "NaN", "nan", "?", "\\N", *_SPREADSHEET_ERRORS)

#: Missing among numbers or dates, in any case.
AMONG_VALUES = (
    *sorted({mark.lower() for mark in AMONG_WORDS}),
    *(
        "n.a.",
        "n.a",
        "none",
        "nil",
        "nat",
        "missing",
        "unknown",
        "-",
        "--",
        "---",
        "–",
        "—",
        ".",
        "..",
        "...",
    ),
)


def is_code_list(values: pl.Series) -> bool:
    """Whether NA would be at home among these distinct values, as Namibia or North America."""
    others = values.filter(~values.is_in([*AMONG_WORDS, "NO", "OK"]))
    pairs = others.str.contains(r"^[A-Z]{2}$").sum()
    regions = others.is_in(["EMEA", "APAC", "LATAM"]).any()
    return regions or (pairs > 0 and 4 * pairs >= len(others))
