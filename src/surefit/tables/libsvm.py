"""LIBSVM's format: a label, then `index:value` for each feature that is not zero."""

import re

import numpy as np
import polars as pl

from surefit.tables.limits import check_shape
from surefit.tables.notes import Note, quoted
from surefit.tables.options import Dialect, ReadOptions
from surefit.tables.table import Grid

_START = re.compile(
    rb"(\s*#.*\n)*(\s*[-+\d.eE]+[ \t]*\r?\n)*\s*[-+\d.eE]+([ \t]+(qid|\d+):[-+\d.eE]+)+\s*(#|$|\n)"
)
_TIMESTAMP = re.compile(rb"\s*\d+-\d+-\d+|\s*\d+\.\d+\.\d+")


def is_libsvm(data: bytes) -> bool:
    head = data[: 2**20]
    if len(head) < len(data):
        head = head[: max(head.rfind(b" "), 0)]
    return _START.match(head) is not None and not _TIMESTAMP.match(head)


def read_libsvm(source: str, data: bytes, options: ReadOptions, like: Dialect, notes: list[Note]) -> Grid:
    """The columns are "label", then "x1", "x2" and so on, at least as many as `like` has."""
    rows = (
        pl.read_lines(data, name="text", row_index_name="line", row_index_offset=1)
        .select("line", words=pl.col("text").str.replace("#.*", "").str.extract_all(r"\S+"))
        .filter(pl.col("words").list.len() > 0)
    )
    parts = pl.col("word").str.splitn(":", 2).struct
    pairs = (
        rows.with_row_index("row")
        .select("row", "line", word=pl.col("words").list.slice(1))
        .explode("word")
        .filter(~pl.col("word").str.starts_with("qid:"))
        .with_columns(
            index=parts[0].cast(pl.UInt32, strict=False), value=parts[1].cast(pl.Float64, strict=False)
        )
    )
    for fault in pairs.filter(pl.col("index").is_null() | pl.col("value").is_null()).head(1).to_dicts():
        raise ValueError(f"{source}, line {fault['line']}: {quoted(fault['word'])} is not index:value")

    seen = [int(name[1:]) for name in like.names if re.fullmatch(r"x\d+", name)]
    indices = pairs["index"].to_numpy().astype(np.int64)
    low = min(int(indices.min(initial=1)), *seen, 1)
    high = max(int(indices.max(initial=1)), *seen, len(options.names) + low - 2)
    check_shape(source, rows.height, high - low + 2)
    names = list(options.names) or ["label", *(f"x{index}" for index in range(low, high + 1))]
    if len(set(names)) != high - low + 2:
        raise ValueError(f"--names needs {high - low + 2} different names for {source}, the label's first")

    values = np.zeros((high - low + 1, rows.height))
    values[indices - low, pairs["row"].to_numpy()] = pairs["value"].to_numpy()
    frame = pl.DataFrame(dict(zip(names, [rows["words"].list.first(), *values], strict=True)))
    notes.append(Note(f"LIBSVM format: the columns are {names[0]}, then {names[1]} to {names[-1]} (--names)"))
    return Grid(source, frame, rows["line"].to_numpy(), unit="line")
