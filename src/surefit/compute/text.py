"""Users' text, made safe to show."""


def printable(text: str) -> str:
    r"""With control characters spelled out, so that none can move a cursor or clear a screen.

    >>> print(printable("a\tb"))
    a\tb
    """
    if text.isprintable():
        return text
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)
