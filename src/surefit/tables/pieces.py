"""One file as a run of grids, each small enough for memory and each read as a whole file would be."""

import codecs
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from surefit.tables import limits
from surefit.tables.delimited import count_lines, read_delimited
from surefit.tables.frames import as_grid, parquet_errors
from surefit.tables.layout import HEAD_ROWS
from surefit.tables.libsvm import is_libsvm
from surefit.tables.notes import Note
from surefit.tables.options import Dialect, ReadOptions
from surefit.tables.reading import is_text, read_content
from surefit.tables.sources import fetch, is_utf8
from surefit.tables.table import Grid

_SNIFFED_BYTES = 2**18
_LONGEST_CELL = 2**20


def streamed_size(path: Path, options: ReadOptions) -> int | None:
    """The bytes of UTF-8 text, or those of a Parquet file's values; None for what has to be read whole."""
    start = _start(path)
    if options.sheet is not None:
        return None
    if _is_parquet(start):
        with parquet_errors(str(path)):
            rows, columns = _parquet_shape(path)
        return max(8 * rows * columns, path.stat().st_size)
    lines = start[: start.rfind(b"\n") + 1] or start.decode("ascii", "ignore").encode()
    plain = (
        is_text(start) and is_utf8(lines) and b"\0" not in start[:8] and not re.search(rb"\r(?!\n)", lines)
    )
    return path.stat().st_size if plain and (options.sep or not is_libsvm(lines)) else None


def read_pieces(
    path: Path, options: ReadOptions, like: Dialect, notes: list[Note]
) -> Iterator[tuple[Grid, float]]:
    """Each grid, and the share of the file that has then been read."""
    if streamed_size(path, options) is None:
        yield read_content(fetch(path), options, like, notes), 1.0
    elif _is_parquet(_start(path)):
        yield from _parquet_pieces(path, options, notes)
    else:
        yield from _text_pieces(path, options, like, notes)


def _start(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(_SNIFFED_BYTES)
    except OSError as error:
        raise ValueError(f"cannot read {path}: {error.strerror}") from None


def _is_parquet(start: bytes) -> bool:
    return start.startswith(b"PAR1\x15")


def _parquet_shape(path: Path) -> tuple[int, int]:
    scan = pl.scan_parquet(path, glob=False)
    return scan.select(pl.len()).collect().item(), len(scan.collect_schema())


def _parquet_pieces(path: Path, options: ReadOptions, notes: list[Note]) -> Iterator[tuple[Grid, float]]:
    rows, columns = _parquet_shape(path)
    step = 1 + 2 * limits.piece_bytes() // (8 * columns)
    for start in range(0, rows, step):
        with parquet_errors(str(path)):
            frame = pl.scan_parquet(path, glob=False).slice(start, step).collect()
        grid = as_grid(str(path), frame.get_columns(), options, notes)
        yield replace(grid, lines=grid.lines + start), (start + frame.height) / rows


def _text_pieces(
    path: Path, options: ReadOptions, like: Dialect, notes: list[Note]
) -> Iterator[tuple[Grid, float]]:
    """The file's opening lines go before each later piece, so that every piece gets the same layout."""
    size, opening, lines = path.stat().st_size, b"", 0
    with path.open("rb") as file:
        file.seek(len(codecs.BOM_UTF8) * (file.read(3) == codecs.BOM_UTF8))
        last = False
        while not last:
            wanted = limits.piece_bytes()
            last = size - file.tell() < 2 * wanted  # so that a footer is never split
            parts = [opening, file.read(-1 if last else wanted)]
            if not opening:
                parts += [file.readline() for _ in range(2 * HEAD_ROWS + (options.skip or 0))]
            data = b"".join([*parts, file.readline()])
            del parts
            if not (last := file.tell() >= size):
                end = _last_row_end(data, len(opening))
                file.seek(end - len(data), 1)
                data = data[:end]

            known = count_lines(opening) if opening else 0
            _require_utf8(path, data, lines - known)
            footer = options.skip_footer if last else 0
            grid = read_delimited(
                str(path), data, replace(options, skip_footer=footer), like, notes, (known, lines - known)
            )
            fresh = int(np.searchsorted(grid.lines, lines, "right"))
            if footer and opening and fresh == len(grid.lines):
                raise ValueError(f"--skip-footer {footer} is too many rows for a file as large as {path}")
            lines += count_lines(data) - known
            if not opening and not last:
                opening = _before_row(data, grid, HEAD_ROWS)
            yield grid.slice(fresh), file.tell() / size


def _before_row(data: bytes, grid: Grid, row: int) -> bytes:
    line = int(grid.lines[min(row, len(grid.lines) - 1)]) if len(grid.lines) > 1 else count_lines(data) + 1
    return data[: len(data) - len(data.split(b"\n", line - 1)[-1])]


def _last_row_end(data: bytes, least: int) -> int:
    """The last end of a line that is outside quotes. A mark that nothing closes is taken for an inch."""
    if b'"' not in data or np.count_nonzero(np.frombuffer(data, np.uint8) == ord('"')) % 2 == 0:
        return len(data)
    start = max(least, len(data) - _LONGEST_CELL)
    tail = np.frombuffer(data, np.uint8)[start:]
    odd_after = np.logical_xor.accumulate(tail[::-1] == ord('"'))[::-1]
    ends = np.flatnonzero((tail == ord("\n")) & odd_after)
    return start + int(ends[-1]) + 1 if len(ends) else len(data)


def _require_utf8(path: Path, data: bytes, lines_before: int) -> None:
    try:
        data.isascii() or data.decode()
    except UnicodeDecodeError as error:
        line = lines_before + data.count(b"\n", 0, error.start) + 1
        raise ValueError(
            f"{path}, line {line}: the text is not UTF-8, as a large file's must be; save it as UTF-8"
        ) from None
