"""Splitting the first lines of a text file, and finding the character that separates its cells."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice

from surefit.tables.layout import HEAD_ROWS, Row, is_value

SEPARATOR_NAMES = {"\t": "tabs", ";": "semicolons", ",": "commas", "|": "bars", " ": "spaces"}

_OTHER_SEPARATOR = re.compile(r"[\t;|]|,(?! )")
_COMMA_NUMBER = re.compile(r"[-+]?[\d.]+,\d+")


def split_rows(text: str, sep: str) -> Iterator[tuple[int, int, Row]]:
    """Each row's first line (from 0), the line after its last, and its cells."""
    lines = io.StringIO(text)
    reader = csv.reader(
        (line.replace("\t", " ").strip() + "\n" for line in lines) if sep == " " else lines,
        delimiter=sep,
        skipinitialspace=sep == " " or f'{sep} "' in text,
    )
    start = 0
    try:
        for row in reader:
            yield start, reader.line_num, row
            start = reader.line_num
    except csv.Error:  # a cell past the module's limit of 128 kB
        raise OpenQuoteError(start) from None


class OpenQuoteError(Exception):
    """A quotation mark on the line `args[0]`, from 0, opens a cell that never ends."""


def find_separator(text: str) -> str:
    """The separator that gives the most rows of one width, with the fewest other separators left in them."""
    scores = {sep: _score(_head(text, sep), sep) for sep in SEPARATOR_NAMES}
    best = max(scores, key=scores.__getitem__)
    rows = _head(text, best)
    # One name over cells such as 1,5 is one column with decimal commas.
    if best == "," and len(rows[0]) == 1 and all(_is_one_number(row) for row in rows[1:]):
        return ";"
    return best if scores[best] > 0 else ","


def _is_one_number(row: Row) -> bool:
    return _COMMA_NUMBER.fullmatch(",".join(row)) is not None or (len(row) == 1 and is_value(row[0]))


def _head(text: str, sep: str) -> list[Row]:
    try:
        return [row for *_, row in islice(split_rows(text, sep), HEAD_ROWS // 2) if "".join(row).strip()]
    except OpenQuoteError:
        return []


def _score(rows: list[Row], sep: str) -> float:
    widths = Counter(len(row) for row in rows if len(row) > 1)
    if not widths:
        return 0.0
    width, count = max(widths.items(), key=lambda item: item[::-1])
    regular = [row for row in rows if len(row) == width]
    cells = [cell.strip() for row in regular[-10:] for cell in row[:50]]
    if sep == " ":  # words and timestamps hold spaces too, so only plain numbers speak for them
        numbers = sum(re.fullmatch(r"[-+]?\d*[.,]?\d+([eE][-+]?\d+)?\.?", cell) is not None for cell in cells)
        headed = len(rows[0]) > 1 or numbers == len(cells)
        return 0.9 * count / len(rows) * numbers / len(cells) if 3 * numbers >= len(cells) and headed else 0.0
    clean = sum(
        not _OTHER_SEPARATOR.search(cell) or (_COMMA_NUMBER.search(cell) is not None and is_value(cell))
        for cell in cells
    )
    # Rows that leave off their last, empty cells still speak for the separator, at half weight.
    share = (count + widths.total()) / 2 / len(rows)
    return share * (0.25 + clean / len(cells)) if share > 0.3 else 0.0
