"""Labels with their spellings merged: `Yes`, `yes ` and `YES.` are one, and so are 1, +1 and 1.0."""

from dataclasses import dataclass
from functools import cached_property

import polars as pl

from surefit.compute.arrays import IntArray

#: The key of a missing label.
MISSING = ""


def label_key(text: pl.Expr) -> pl.Expr:
    """What all the spellings of a label have in common."""
    folded = text.str.normalize("NFKC").str.to_lowercase().str.replace_all(r"\s+", " ").str.strip_chars()
    folded = folded.str.replace_many(["’", "‘", "“", "”", "–"], ["'", "'", '"', '"', "-"])
    return folded.str.replace(r"([^.])\.$", "$1").str.replace(r"^(?:\+|(-))?0*(\d+)(?:\.0+)?$", "$1$2")


@dataclass(frozen=True, eq=False)
class Labels:
    """A column as codes into its distinct labels, which are in order of key."""

    keys: tuple[str, ...]
    #: The commonest spelling of each.
    names: tuple[str, ...]
    #: The other spellings.
    variants: tuple[str, ...]
    column: pl.Series
    #: Each distinct "value" of the column, and its "code".
    lookup: pl.DataFrame
    #: The codes, where `column` is only some rows of a larger one.
    spooled: IntArray | None = None

    @cached_property
    def codes(self) -> IntArray:
        if self.spooled is not None:
            return self.spooled
        # The key of a missing label sorts first, so its code is 0.
        values, codes = self.lookup.drop_nulls().get_columns()
        return self.column.replace_strict(values, codes, default=0, return_dtype=pl.Int32).to_numpy()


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
    chosen, others = spellings.filter("first"), spellings.filter(~pl.col("first"))
    return Labels(
        tuple(chosen["key"]), tuple(chosen["name"]), tuple(others["name"]), values, spellings["value", "code"]
    )
