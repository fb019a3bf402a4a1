"""From any source to a table."""

import re
import warnings
from pathlib import Path
from typing import Any

import polars as pl

from surefit.tables import limits
from surefit.tables.columns import type_columns
from surefit.tables.delimited import read_delimited
from surefit.tables.frames import is_frame, read_frame, read_parquet
from surefit.tables.globs import aligned, joined, like_first, matching_files, merged_notes
from surefit.tables.libsvm import is_libsvm, read_libsvm
from surefit.tables.notes import Note, counted
from surefit.tables.options import Dialect, ReadOptions
from surefit.tables.sources import Content, as_utf8, fetch
from surefit.tables.table import Grid, Table
lazy from surefit.tables.excel import read_excel

_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_OTHER_FORMATS = {
    "a web page or XML": rb"(?i)\s*<(!doctype|html|\?xml)",
    "JSON": rb'\s*(\[\s*)?\{\s*"[^"]*"\s*:',
    "a PDF document": rb"%PDF-",
    "an image": rb"\x89PNG|\xff\xd8\xff|GIF8[79]a",
    "packed with something other than gzip": rb"BZh\d1AY|\xfd7zXZ|\x28\xb5\x2f\xfd|7z\xbc\xaf",
}


def read_table(source: Any, **options: Any) -> pl.DataFrame:
    """Read a table as people save it, and return its values.

    Parameters
    ----------
    source : a path, a pattern such as "sales/*.csv", an http(s) URL, "-" for standard input, an open file,
        or a pandas or Polars frame. A file may be CSV, TSV, Excel, Parquet or in LIBSVM's format, and may
        be gzipped.
    **options : the fields of `ReadOptions`, each of which overrides a guess.

    Whatever needs checking, such as dates left as text because they are ambiguous, is a `UserWarning`.
    `open_table` also gives the guesses.

    Examples
    --------
    >>> import io
    >>> read_table(io.StringIO("Stock list\\n\\nid;price\\n007;1.234,50\\n008;n/a\\n")).rows()
    [('007', 1234.5), ('008', None)]
    """
    table = open_table(source, ReadOptions(**options))
    for note in table.notes:
        if note.warning:
            warnings.warn(note.text, stacklevel=2)
    return table.frame


def open_table(source: Any, options: ReadOptions | None = None, *, like: Dialect | None = None) -> Table:
    """Read a table, keeping the guesses, the line numbers and the cells as typed.

    `like` is the dialect of an earlier table. Columns of the same name get the same type and missing
    marks, and it settles what this file leaves open. A `Table` is returned as it is.
    """
    if isinstance(source, Table):
        return source
    options, like = options or ReadOptions(), like or Dialect()
    notes: list[Note] = []
    if is_frame(source):
        grid, path = read_frame(source, options, notes), None
    elif files := matching_files(source):
        grid, path = _read_files(str(source), files, options, like, notes), Path(source)
    else:
        content = fetch(source)
        grid, path = read_content(content, options, like, notes), content.path
    if grid.frame.is_empty():
        raise ValueError(f"{grid.source} has no rows")
    return type_columns(grid, options, like, notes, path)


def _read_files(
    source: str, files: list[Path], options: ReadOptions, like: Dialect, notes: list[Note]
) -> Grid:
    limits.check_bytes(source, sum(file.stat().st_size for file in files), limits.MAX_FILE_BYTES)
    said: list[Note] = []
    first = read_content(fetch(files[0]), options, like, said)
    like = like_first(first, like)
    grids = [first, *(read_content(fetch(file), options, like, said) for file in files[1:])]
    grids = [grid for grid in grids if grid.frame.height] or [first]
    notes += [Note(f"read {counted(len(files), 'file')}, in order of name"), *merged_notes(said)]
    return joined(source, [aligned(grid, grids[0]) for grid in grids])


def is_text(start: bytes) -> bool:
    """Whether a file's first bytes are those of no other format that is known."""
    known = start.startswith((*_WORKBOOKS, b"\x1f\x8b", b"PAR1\x15"))
    return not known and not any(re.match(mark, start[:1000]) for mark in _OTHER_FORMATS.values())


def read_content(content: Content, options: ReadOptions, like: Dialect, notes: list[Note]) -> Grid:
    """The first bytes tell the format, since a stream has no extension and a file may have the wrong one."""
    name, data = content.name, content.data
    if data.startswith(_WORKBOOKS):
        return read_excel(name, data, options, like, notes)
    if options.sheet is not None:
        raise ValueError(f"--sheet is for workbooks, and {name} is not one")
    if data.startswith(b"PAR1\x15") or data[:4] == data[-4:] == b"PAR1":
        return read_parquet(name, data, options, notes)
    for what, start in _OTHER_FORMATS.items():
        if re.match(start, data[:1000]):
            raise ValueError(f"{name} is {what}, not a table; give a CSV, TSV, Excel, Parquet or LIBSVM file")
    text = as_utf8(content)
    read = read_libsvm if options.sep is None and is_libsvm(text) else read_delimited
    return read(name, text, options, like, notes)
