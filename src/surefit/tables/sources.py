"""The bytes of a file, a URL or a stream, unpacked and within the limits."""

import codecs
import gzip
import io
import math
import os
import sys
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any
lazy import http.client
lazy import urllib.parse
lazy import urllib.request

lazy from charset_normalizer import from_bytes

from surefit.tables import limits

_TIMEOUT_SECONDS = 30


@dataclass(frozen=True)
class Content:
    name: str
    data: bytes
    path: Path | None = None


def fetch(source: Any) -> Content:
    """Read a path, an http(s) URL, "-" for standard input, or an open file."""
    if hasattr(source, "read"):
        name = str(getattr(source, "name", "the stream"))
        content = Content(name, _drain(source, name))
    elif not isinstance(source, str | os.PathLike):
        raise ValueError(f"a table is a path, a URL, an open file or a frame, not {type(source).__name__}")
    elif str(source) == "-":
        content = Content("standard input", _drain(sys.stdin.buffer, "standard input"))
    elif str(source).lower().startswith(("http://", "https://")):
        content = _download(str(source))
    else:
        content = _open(Path(source).expanduser())
    if content.data.startswith(b"\x1f\x8b"):
        return Content(content.name, _gunzip(content), content.path)
    return content


def as_utf8(content: Content) -> bytes:
    """Text in UTF-8, UTF-16 or Windows-1252, as UTF-8."""
    data = content.data
    # Valid UTF-8 is kept as it is: charset-normalizer can take "€" for the Windows-1252 "â‚¬".
    if not is_utf8(data):
        text = from_bytes(data, cp_isolation=["utf_16", "cp1252"], threshold=math.inf).best()
        data = b"\0" if text is None else str(text).encode()
    if b"\0" in data[:8]:
        raise ValueError(f"{content.name} is not text, Excel or Parquet; save it as CSV in UTF-8")
    return data.removeprefix(codecs.BOM_UTF8)


def is_utf8(data: bytes) -> bool:
    try:
        return data.isascii() or bool(data.decode())
    except UnicodeDecodeError:
        return False


def _open(path: Path) -> Content:
    try:
        with path.open("rb") as file:
            if not path.is_file():  # a pipe has no size to check
                return Content(str(path), _drain(file, str(path)))
            limits.check_bytes(str(path), path.stat().st_size, limits.MAX_FILE_BYTES)
            return Content(str(path), file.read(), path)
    except OSError as error:
        raise ValueError(f"cannot read {path}: {error.strerror}") from None


def _download(url: str) -> Content:
    # The name goes into reports, so it leaves out any password or token.
    parts = urllib.parse.urlsplit(url)
    name = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"
    if parts.username is not None:
        raise ValueError(f"cannot fetch {name} with a user name in the URL; download the file first")
    try:
        address = urllib.parse.quote(url, safe="%/:=&?~#+!$,;'@()*[]")
        with urllib.request.urlopen(address, timeout=_TIMEOUT_SECONDS) as response:
            promised = response.length or 0
            limits.check_bytes(name, promised, limits.MAX_UNPACKED_BYTES)
            data = _drain(response, name)
    except (OSError, http.client.HTTPException) as error:
        raise ValueError(f"cannot fetch {name}: {error}") from None
    if len(data) < promised:
        raise ValueError(f"cannot fetch {name}: it stopped after {len(data):,} of {promised:,} bytes")
    return Content(name, data)


def _gunzip(content: Content) -> bytes:
    try:
        return _drain(gzip.GzipFile(fileobj=io.BytesIO(content.data)), content.name)
    except (OSError, EOFError, zlib.error) as error:
        raise ValueError(f"{content.name} is a damaged gzip file: {error}") from None


def _drain(stream: Any, name: str) -> bytes:
    held = io.BytesIO()
    while piece := stream.read(2**22):
        held.write(piece.encode() if isinstance(piece, str) else piece)
        limits.check_bytes(name, held.tell(), limits.MAX_UNPACKED_BYTES)
    return held.getvalue()
