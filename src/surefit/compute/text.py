"""Users' text, made safe to show."""

import re

# Controls, line breaks, lone surrogates and the marks that reorder text. No-break spaces are plain text.
_UNSAFE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def printable(text: str) -> str:
    r"""With control characters spelled out, so that none can move a cursor or clear a screen.

    >>> print(printable("a\tb"))
    a\tb
    >>> printable("prix\xa0(€)") == "prix\xa0(€)"
    True
    """
    return _UNSAFE.sub(lambda found: ascii(found[0])[1:-1], text)
