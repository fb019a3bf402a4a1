"""The sizes past which a table is streamed, or refused."""

import os

MAX_FILE_BYTES = 16 * 2**30
#: For a gzip file or a workbook once unpacked, a download and standard input.
MAX_UNPACKED_BYTES = 2 * 2**30
MAX_COLUMNS = 10_000
#: Rows times columns, of a table or of its encoded matrix.
MAX_CELLS = 10**9
MAX_FEATURES = 20_000
#: Distinct values in a column that is used as a category.
MAX_CATEGORIES = 10_000
MAX_CLASSES = 200


def large_bytes() -> int:
    """From this size on, a table is streamed. It ignores the machine, so that results do too."""
    given = os.environ.get("SUREFIT_LARGE_BYTES", "750000000")
    if not given.isdecimal():
        raise ValueError(f"SUREFIT_LARGE_BYTES must be a whole number of bytes, not {given!r}")
    return int(given)


def piece_bytes() -> int:
    return min(max(large_bytes() // 8, 2**12), 2**24)


def check_shape(source: str, rows: int, columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise ValueError(f"{source} has {columns:,} columns; the limit is {MAX_COLUMNS:,}")
    check_cells(source, rows, columns)


def check_cells(source: str, rows: int, columns: int) -> None:
    if rows * columns > MAX_CELLS:
        raise ValueError(f"{source} has {rows:,} x {columns:,} cells; the limit is {MAX_CELLS:,}")


def check_bytes(source: str, size: int, limit: int) -> None:
    if size > limit:
        raise ValueError(f"{source} holds more than the limit of {limit / 2**30:g} GiB; use a part of it")
