"""Sentences for the user: what was guessed, what was done, and what looks wrong."""

from collections.abc import Iterable
from dataclasses import dataclass

from surefit.compute.text import printable


@dataclass(frozen=True)
class Note:
    """One plain sentence. A warning asks the user to check something; any other note only informs."""

    text: str
    warning: bool = False
    column: str | None = None

    def __str__(self) -> str:
        return self.text


def quoted(text: object) -> str:
    """Users' text for a message: in quotes, shortened, and with control characters spelled out."""
    shown = str(text)
    shown = shown if len(shown) <= 60 else shown[:57] + "..."
    return f'"{printable(shown)}"'


def listed(texts: Iterable[object], most: int = 4) -> str:
    """
    >>> listed("abc"), listed("abc", most=1)
    ('"a", "b" and "c"', '"a" and 2 more')
    """
    every = list(texts)
    shown = [quoted(text) for text in every[:most]]
    if len(every) > most:
        shown.append(f"{len(every) - most:,} more")
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
