"""Labels with their spellings merged: `Yes`, `yes ` and `YES.` are one, and so are 1, +1 and 1.0."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from surefit.compute.arrays import IntArray

#: The key of a missing label.
MISSING = ""


def label_key(text: pl.Expr) -> pl.Expr:
    """What all the spellings of a label have in common."""
    folded = text.str.normalize("NFKC").str.to_lowercase().str.replace_all(r"\s+", " ").str.strip_chars()
    return folded.str.replace(r"([^.])\.$", "$1").str.replace(r"^(?:\+|(-))?0*(\d+)(?:\.0+)?$", "$1$2")


@dataclass(frozen=True, eq=False)
class Labels:
    """A column as codes into its distinct labels, which are in order of key."""

    codes: IntArray
    keys: tuple[str, ...]
    #: The commonest spelling of each.
    names: tuple[str, ...]
    #: The other spellings.
    variants: tuple[str, ...]


def find_labels(column: pl.Series) -> Labels:
    """
    >>> labels = find_labels(pl.Series(["Yes", "no", "YES.", None, "Yes"]))
    >>> labels.names, labels.codes.tolist()
    (('(missing)', 'no', 'Yes'), [2, 1, 2, 0, 2])
    """
    values = column.alias("value")
    text = pl.col("value").cast(pl.String)
    if column.dtype.is_float():
        text = text.str.strip_suffix(".0")
    spellings = (
        values.value_counts()
        .with_columns(name=text.fill_null("(missing)"), key=label_key(text).fill_null(MISSING))
        .sort("key", "count", "name", descending=[False, True, False])
        .with_columns(first=pl.col("key").is_first_distinct(), code=pl.col("key").rle_id().cast(pl.Int32))
    )
    known = spellings.drop_nulls("value")
    # The key of a missing label sorts first, so its code is 0.
    codes = values.replace_strict(known["value"], known["code"], default=0, return_dtype=pl.Int32)
    chosen, others = spellings.filter("first"), spellings.filter(~pl.col("first"))
    return Labels(
        np.asarray(codes.to_numpy()), tuple(chosen["key"]), tuple(chosen["name"]), tuple(others["name"])
    )
