"""What the user says about a file, and what an earlier reading settled about it."""

from collections.abc import Sequence
from dataclasses import dataclass

from surefit.tables.notes import quoted

DATE_ORDERS = ("dmy", "mdy", "ymd")
_SEPARATORS = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";", "pipe": "|"}


@dataclass(frozen=True)
class ReadOptions:
    """Overrides for the reader's guesses. Each is the command-line option of the same name.

    Attributes
    ----------
    sep : one character, or "tab" or "space".
    decimal : "." or ",". The other one is then a thousands mark.
    na : further marks that mean missing: "MARK" for every column, "COLUMN=MARK" for one.
    names : the columns' names, as a list or joined by commas. They replace a header.
    header : whether the first row, after those skipped, holds the names.
    skip, skip_footer : lines to leave out above the table, and rows at its end.
    sheet : a workbook's sheet, by name or by position from 1.
    date_format : "dmy", "mdy", "ymd", or a pattern such as "%d%m%Y".
    text : columns to keep as they are typed.
    numeric : columns that must hold numbers, even if zero-padded.
    """

    sep: str | None = None
    decimal: str | None = None
    na: Sequence[str] = ()
    names: Sequence[str] = ()
    header: bool | None = None
    skip: int | None = None
    skip_footer: int | None = None
    sheet: str | int | None = None
    date_format: str | None = None
    text: Sequence[str] = ()
    numeric: Sequence[str] = ()

    def __post_init__(self) -> None:
        if isinstance(self.names, str):
            object.__setattr__(self, "names", self.names.split(","))
        for option in ("na", "names", "text", "numeric"):
            given = getattr(self, option)
            several = [given] if isinstance(given, str | int | float) else () if given is None else given
            object.__setattr__(self, option, tuple(str(item).strip() for item in several))
        if self.sep is not None:
            sep = _SEPARATORS.get(self.sep.lower(), self.sep)
            if len(sep.encode()) != 1 or sep in '"\r\n':
                raise ValueError(f"--sep takes one ASCII character, tab or space, not {quoted(self.sep)}")
            object.__setattr__(self, "sep", sep)
        if self.decimal not in (None, ".", ","):
            raise ValueError(f'--decimal takes "." or ",", not {quoted(self.decimal)}')
        if self.date_format not in (None, *DATE_ORDERS) and "%" not in str(self.date_format):
            raise ValueError(
                f"--date-format takes dmy, mdy, ymd or a pattern like %d%m%Y, not {quoted(self.date_format)}"
            )
        if min(self.skip or 0, self.skip_footer or 0) < 0:
            raise ValueError("--skip and --skip-footer take a count of 0 or more")


@dataclass(frozen=True)
class ColumnFormat:
    """How one column was read. `kind` is "number", "date", "time", "text" or "other"."""

    name: str
    kind: str
    date_format: str | None = None
    #: Marks such as NA that are real values in this column.
    literal: tuple[str, ...] = ()
    #: What the user said means missing in this column.
    na: tuple[str, ...] = ()


@dataclass(frozen=True)
class Dialect:
    """What reading a table settled, so that a later file, however short, is understood the same way."""

    columns: tuple[ColumnFormat, ...] = ()
    header: bool = True
    decimal: str | None = None
    #: The column that a later file may lack.
    target: str | None = None
    #: `decimal` says nothing of a file with another separator, which another program has saved.
    sep: str | None = None

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]
