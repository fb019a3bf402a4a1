"""Names and numbers as a figure shows them."""

import textwrap
import unicodedata
from collections.abc import Sequence
from typing import Any

import matplotlib
from matplotlib.axis import XAxis
from matplotlib.ticker import Formatter

from surefit.compute.text import printable

_SUFFIXES = ((1e9, "B"), (1e6, "M"), (1e3, "k"))


def width(text: str) -> int:
    """Roughly, the longest line in average letters: capitals are wider, and ideographs twice as wide."""
    return max(round(sum(map(_letter_width, line))) for line in text.split("\n"))


def _letter_width(letter: str) -> float:
    if unicodedata.east_asian_width(letter) in "WF":
        return 2
    return 1.7 if letter in "mwMW@%" else 1.25 if letter.isupper() else 1


def fitted(text: object, room: int, lines: int = 1) -> str:
    """`text` in `lines` of about `room` letters. What must go is the middle, as ends tell names apart.

    >>> fitted("Payment method = Electronic check", 20), fitted("a\\tb", 20)
    ('Payment …nic check', 'a\\\\tb')
    """
    shown = printable(str(text))
    if width(shown) <= room:
        return shown
    letters = room
    while width(cut := _cut(shown, letters, lines)) > room and letters > 2:
        letters -= 1
    return cut


def _cut(text: str, letters: int, lines: int) -> str:
    if lines == 1:
        return text[: (letters - 1) // 2] + "…" + text[-(letters // 2) :]
    parts = textwrap.wrap(text[: letters * (lines + 1)], letters)
    if len(parts) > lines or len(text) > letters * (lines + 1):
        parts[lines - 1 :] = ["…" + text[1 - letters :]]
    return "\n".join(parts)


def told_apart(names: Sequence[object], room: int, lines: int = 1) -> list[str]:
    """Each of `names` fitted. Those that would then look alike keep the part where they first differ.

    >>> told_apart([f"Spending on {what} in the last year" for what in ("rent", "rice")], 16)
    ['Spen…rent in th…', 'Spen…rice in th…']
    """
    texts = [printable(str(name)) for name in names]
    shown = [fitted(text, room, lines) for text in texts]
    looks = shown.copy()
    for look in dict.fromkeys(looks):
        clashing = {text for text, other in zip(texts, looks, strict=True) if other == look}
        if len(clashing) < 2:
            continue
        first, last = min(clashing), max(clashing)
        shared = first[: next((i for i, letter in enumerate(first) if letter != last[i]), len(first))]
        start, head = max(max(map(shared.rfind, " _-")) + 1, len(shared) - room // 3), room * lines // 4
        for place, text in enumerate(texts):  # names that begin alike are cut alike, though some do not clash
            if text.startswith(shared[:start]) and "…" in looks[place]:
                telling = text[:head] + "…" + text[start:] if start > head else text
                shown[place] = _clipped(telling, room, lines)
    return shown


def _clipped(text: str, room: int, lines: int) -> str:
    """Wrapped, and cut at the end."""
    for letters in range(room, 1, -1):
        parts = textwrap.wrap(text[: letters * (lines + 1)], letters)
        if len(parts) > lines:
            parts[lines - 1 :] = [" ".join(parts[lines - 1 :])[: letters - 1] + "…"]
        if width(cut := "\n".join(parts)) <= room:
            break
    return cut


def literal(text: str) -> str:
    """Matplotlib typesets what lies between dollar signs as mathematics, unless they are escaped."""
    return text.replace("$", r"\$") if matplotlib.rcParams["text.parse_math"] else text


def number(value: float, digits: int = 3, *, suffix: bool = True) -> str:
    """
    >>> [number(value) for value in (-0.01234, 1234.5, 250_000, 3.2e-7)]
    ['−0.0123', '1,230', '250k', '3.2e−7']
    """
    value = float(f"{value:.{digits}g}") + 0.0
    if suffix and 1e4 <= abs(value) < 1e12:
        unit, letter = next(pair for pair in _SUFFIXES if abs(value) >= pair[0])
        return number(value / unit, digits) + letter
    mantissa, _, exponent = f"{value:,.{max(digits, 10)}g}".partition("e")
    return (mantissa + (exponent and f"e{int(exponent)}")).replace("-", "−")


class Numbers(Formatter):
    """Ticks that can be read alone, with no offset in a corner. Long ones in a row are thinned."""

    def __init__(self, logarithmic: bool = False) -> None:
        self._logarithmic = logarithmic

    def __call__(self, x: float, pos: int | None = None) -> str:
        return number(x, 6)

    def format_ticks(self, values: Sequence[Any]) -> list[str]:
        noise = 0 if self._logarithmic else 1e-13 * max(map(abs, values), default=0)
        values = [0.0 if abs(value) < noise else value for value in values]
        if all(number(value, 4) == number(value, 13) for value in values):
            return [number(value, 4) for value in values]
        labels = [number(value, 15, suffix=False) for value in values]
        every = 1 + sum(map(len, labels)) // 60 if isinstance(self.axis, XAxis) else 1
        return [label * (place % every == 1 % every) for place, label in enumerate(labels)]
