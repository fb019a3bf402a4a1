"""Finding a column by its name, however it is spelled, or by its position."""

import difflib
import functools
import re
import unicodedata
from collections.abc import Sequence

from surefit.tables.notes import Note, listed, quoted


def _folded(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def _squeezed(name: str) -> str:
    return re.sub(r"[\s_]+|(?<=\w)[-.](?=[^\W\d])", "", _folded(name))


class Names:
    """A list of names, to be matched exactly, else in any case, else however the words are joined.

    >>> names = Names(["Age", "annual_income"])
    >>> names.find("Annual Income "), names.find(1), names.find("last")
    ('annual_income', 'Age', 'annual_income')
    """

    def __init__(self, names: Sequence[str], source: str = "the table", noun: str = "column") -> None:
        self.names, self.source, self.noun = list(names), source, noun
        self._spellings: dict[tuple[int, str], list[str]] = {}
        for name in names:
            for key in self._keys(name):
                self._spellings.setdefault(key, []).append(name)

    @staticmethod
    @functools.lru_cache(maxsize=2**15)
    def _keys(name: str) -> list[tuple[int, str]]:
        return list(enumerate([name, _folded(name), _squeezed(name)]))

    def match(self, name: str) -> str | None:
        """The one name that `name` stands for, if there is one."""
        for key in self._keys(name):
            if matches := self._spellings.get(key):
                return matches[0] if len(matches) == 1 else None
        return None

    def find(self, wanted: str | int) -> str:
        """The name given by `wanted`: a name, a position from 1 (or from -1), "first" or "last"."""
        if isinstance(wanted, str) and (name := self.match(wanted)) is not None:
            return name
        text = {"first": "1", "last": "-1"}.get(_folded(str(wanted)), str(wanted).strip())
        if not re.fullmatch(r"-?\d{1,9}", text):
            raise ValueError(self.absent(str(wanted)))
        position = int(text)
        if not 1 <= abs(position) <= len(self.names):
            raise ValueError(
                f"{self.source} has no {self.noun} {position}; positions run from 1 to {len(self.names)}"
            )
        return self.names[position - 1 if position > 0 else position]

    def absent(self, wanted: str) -> str:
        """Says that `wanted` is not here, and what may have been meant."""
        start = f"{self.source} has no {self.noun} {quoted(wanted)}"
        key = _squeezed(wanted)
        close = difflib.get_close_matches(key, {_squeezed(name) for name in self.names}, n=1)
        meant = [name for name in self.names if _squeezed(name) in close]
        meant = meant or [name for name in self.names if len(key) > 2 and key in _squeezed(name)]
        if meant:
            return f"{start}; did you mean {' or '.join(map(quoted, meant[:3]))}?"
        return f"{start}; it has {listed(self.names, 20)}"


def unnamed(position: int) -> str:
    return f"column_{position + 1}"


def distinct_names(header: Sequence[str], notes: list[Note]) -> list[str]:
    """A usable name for each cell of a header: trimmed, never empty and never repeated."""
    wanted = [" ".join(cell.split()) or unnamed(position) for position, cell in enumerate(header)]
    reserved, copies = set(wanted), dict[str, int]()
    names = []
    for name in wanted:
        free = name
        while name in copies and free in reserved:
            copies[name] += 1
            free = f"{name}_{copies[name]}"
        copies.setdefault(name, 1)
        reserved.add(free)
        names.append(free)
    if renamed := [new for old, new in zip(wanted, names, strict=True) if new != old]:
        notes.append(Note(f"repeated column names became {listed(renamed)} (--names)"))
    return names
