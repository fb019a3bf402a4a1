"""Where a table starts among the first rows of a file or sheet, and whether it has a header."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from surefit.tables.limits import check_shape
from surefit.tables.marks import AMONG_VALUES
from surefit.tables.names import Names, distinct_names, unnamed
from surefit.tables.notes import Note, counted, quoted
from surefit.tables.options import Dialect, ReadOptions

type Row = list[str]

#: How many rows the layout is judged on.
HEAD_ROWS = 200

_VALUE = re.compile(
    r"[-+−(]?[$€£¥]? ?-?[.,]?\d[\d.,:/'’\s-]*(e[-+]?\d+|t[\d:.+-]+z?|[ap]m|z)? ?[%$€£)]?"
    r"|(\d\d?[ -])?(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*[ -]\d[\d ,:]*|[-+]?inf",
    re.IGNORECASE,
)
_BRACKETED = re.compile(r"[(\[].*[)\]]")


@dataclass(frozen=True)
class Layout:
    names: list[str]
    #: The index of the first row of data.
    body: int
    header: bool


def is_value(cell: str) -> bool:
    """Whether a cell looks like a number, a date or a time."""
    return len(cell) < 50 and _VALUE.fullmatch(cell) is not None


def _is_word(cell: str) -> bool:
    return bool(cell) and not is_value(cell) and cell.lower() not in AMONG_VALUES


def find_layout(
    source: str, head: list[Row], options: ReadOptions, like: Dialect, notes: list[Note]
) -> Layout:
    """Judge `head`, the first rows after any that `--skip` left out."""
    rows = [[cell.strip() for cell in row] for row in head]
    if not any(map(any, rows)):
        raise ValueError(f"{source} is empty" + (f" after --skip {options.skip}" if options.skip else ""))
    check_shape(source, 0, max(map(len, rows)))
    shape = _Shape(rows)
    start = shape.next_filled(0)
    known = Names([*like.names, *options.names])
    named = (i for i, row in enumerate(rows[:40]) if _repeats_names(row, known))
    named_row = next(named, None) if known.names else None
    if options.skip is None:
        start = shape.first_row() if named_row is None else named_row

    header = options.header
    if header is None:
        header = start == named_row or shape.is_header(start, unless_shown=like.header and not options.names)
    while not header and options.skip is None and start > 0 and shape.may_be_data(start - 1):
        start -= 1
    if title := next((cell for row in rows[:start] for cell in row if cell), None):
        notes.append(Note(f"skipped {counted(start, 'row')} above the table, from {quoted(title)} (--skip)"))
    body = shape.next_filled(start + header)
    if header and options.header is None and body < len(rows) and shape.is_units(body):
        text = quoted(", ".join(filter(None, rows[body])))
        notes.append(Note(f"skipped the row under the header, {text}, as units (--header keeps it)", True))
        body = shape.next_filled(body + 1)
    if body == len(rows):
        raise ValueError(f"{source} has a header but no rows; pass --no-header if its one row is data")

    cells = rows[start] if header else []
    width = max(len(cells), shape.width)
    if (
        header
        and len(cells) == width - 1
        and all(len(row) == width and row[-1] for row in rows[body:] if row)
    ):
        notes.append(Note("the header is one name short, so the first column is taken as row names", True))
        cells = ["", *cells]
    if options.names:
        if not shape.extent <= len(options.names) <= width:
            raise ValueError(f"--names gives {len(options.names)} names, but {source} has {width} columns")
        cells = list(options.names)
    elif not header:
        cells = _inherited_names(like, width) or _inherited_names(like, shape.extent)
        names = "as in the table fitted on" if cells else f"{unnamed(0)} to {unnamed(width - 1)}"
        doubtful = bool(cells) and like.header and options.header is None
        notes.append(Note(f"no header: the columns are named {names} (--names, --header)", doubtful))
    elif options.header is None and start != named_row and not shape.names_values(start):
        notes.append(Note("the first row is taken as the header (--no-header)"))
    return Layout(distinct_names(cells + [""] * (width - len(cells)), notes), body, header)


def _repeats_names(row: Row, known: Names) -> bool:
    matches = sum(known.match(cell) is not None for cell in row if cell)
    return 2 * matches > min(len(known.names), max(len(row), 2))


def _inherited_names(like: Dialect, width: int) -> list[str]:
    without_target = [name for name in like.names if name != like.target]
    return next((names for names in (like.names, without_target) if len(names) == width), [])


class _Shape:
    """What the lower rows, which are surely data, say about the upper ones."""

    def __init__(self, rows: list[Row]) -> None:
        self.rows = rows
        filled = [row for row in rows if any(row)]
        lower = filled[len(filled) // 3 + 1 :] or filled[-1:]
        self.width = max(Counter(map(len, lower)).items(), key=lambda item: item[::-1])[0]
        lower = [row for row in lower if 2 * len(row) > self.width][-30:]
        columns = [[row[j] for row in lower if j < len(row) and row[j]] for j in range(self.width)]
        self.used = sum(map(bool, columns))
        self.extent = max((j + 1 for j, column in enumerate(columns) if column), default=0)
        self.valued = [
            j for j, column in enumerate(columns) if sum(map(is_value, column)) > sum(map(_is_word, column))
        ]

    def next_filled(self, index: int) -> int:
        return next((i for i in range(index, len(self.rows)) if any(self.rows[i])), len(self.rows))

    def first_row(self) -> int:
        """The header or, with none, the first row of data: what lies above is titles."""
        rows = self.rows
        start = next((i for i, row in enumerate(rows) if self._is_full(i)), self.next_filled(0))
        # Details of an export can be as wide as a narrow table, but a gap and the header follow them.
        for i in range(start + 1, min(start + 15, len(rows) - 1)):
            if not any(rows[i - 1]) and self._is_complete(i) and not self._recurs(i):
                words = self._words(i)
                if (
                    words
                    and words == len(self.valued)
                    and not (self._is_complete(start) and self._words(start))
                ):
                    return i
        # Names of groups, with gaps or repeats, above the names of the columns.
        below = start + 1
        if below < len(rows) - 1 and not self._is_complete(start) and self._is_complete(below):
            groups = sum(map(bool, rows[start])) < self.used - 1 or self._words(start) > 0
            if groups and self._words(below) == len(self.valued) > 1 and not self.is_bracketed(below):
                return below
        # A title looks as full as rows that fill one column, but the header under it is fuller.
        if below < len(rows) - 1 and rows[start][0] and not any(rows[start][1:]) and any(rows[below][1:]):
            return (
                below
                if self._words(below) == len(self.valued) > 0 and not self.is_bracketed(below)
                else start
            )
        return start

    def is_header(self, index: int, unless_shown: bool) -> bool:
        """Whether a row holds names; where nothing shows either way, `unless_shown`."""
        if self.names_values(index):
            return True
        if self.valued:
            return (self._words(index) > 0 and self._is_complete(index)) or self._is_numbered(index)
        return unless_shown and 2 * self._recurs(index) < self.used

    def names_values(self, index: int) -> bool:
        """Whether words stand over most of the columns of numbers and dates."""
        return 2 * self._words(index) >= len(self.valued) > 0

    def may_be_data(self, index: int) -> bool:
        row = self.rows[index]
        return len(row) == self.width > 1 and any(row) and not self._words(index)

    def is_bracketed(self, index: int) -> bool:
        return all(_BRACKETED.fullmatch(cell) and not is_value(cell) for cell in self.rows[index] if cell)

    def is_units(self, index: int) -> bool:
        row, words = self.rows[index], self._words(index)
        values = any(is_value(cell) for cell in row)
        labels_only = not values and not self._recurs(index) and index + 1 < len(self.rows)
        dashes = all(re.fullmatch("[-:= ]*", cell) for cell in row)
        # A name and then "absent" in every column is a row of data.
        one_excuse = len(set(self._cells(index, self.valued))) == 1 and sum(map(_is_word, row)) > words
        return labels_only and (
            dashes or (words > 0 and self.is_bracketed(index)) or (words > 1 and not one_excuse)
        )

    def _cells(self, index: int, columns: Sequence[int]) -> list[str]:
        return [self.rows[index][j] for j in columns if j < len(self.rows[index])]

    def _words(self, index: int) -> int:
        return sum(map(_is_word, self._cells(index, self.valued)))

    def _is_full(self, index: int) -> bool:
        row = self.rows[index]
        filled = sum(map(bool, row))
        if 2 * len(row) <= self.extent or (row and row[0].startswith("#") and len(row) != self.width):
            return False
        # A row of data with many gaps still has a value in a column of values, and no label before it.
        sparse_data = any(map(is_value, self._cells(index, self.valued))) and not self._words(index)
        sparse_data = sparse_data and not any(
            self._is_complete(i) and self._words(i) for i in self._after(index)
        )
        return 2 * filled > self.used or sparse_data or (filled > 0 and not row[0] and self.used == 2)

    def _after(self, index: int) -> range:
        return range(index + 1, min(index + 15, len(self.rows)))

    def _is_complete(self, index: int) -> bool:
        return len(set(filter(None, self.rows[index]))) >= self.used

    def _recurs(self, index: int) -> int:
        """How many words of this row come again lower in their columns, as data does and names do not."""
        row = self.rows[index]
        lower = [other for other in self.rows[index + 1 :] if other != row]
        return sum(
            _is_word(cell) and any([cell] == other[j : j + 1] for other in lower)
            for j, cell in enumerate(row)
        )

    def _is_numbered(self, index: int) -> bool:
        """Whether the columns are headed by years, or by 0, 1, 2 as pandas numbers them."""

        def steps(i: int) -> list[int]:
            cells = self._cells(i, self.valued) if i < len(self.rows) else []
            numbers = [int(cell) for cell in cells if cell.isdecimal() and len(cell) < 5]
            even = len({b - a for a, b in pairwise(numbers)}) == 1 and numbers[0] < numbers[1]
            return numbers if even and len(numbers) == len(cells) else []

        numbers = steps(index)
        years = bool(numbers) and numbers[0] >= 1900 and numbers[-1] <= 2100 and numbers[1] - numbers[0] <= 10
        counts = len(numbers) > 2 and numbers == list(range(len(numbers)))
        below = steps(index + 1)
        return (years or counts) and index + 1 < len(self.rows) and not (below and below[0] >= numbers[0])
