"""Writing a file so that it is whole or absent, and never over an input."""

import os
import secrets
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from surefit.tables.globs import matching_files


def check_outputs(outputs: Iterable[str | os.PathLike[str]], inputs: Iterable[object] = ()) -> None:
    """Refuse, before any work is done, outputs that cannot be written or that would replace an input.

    Links and other spellings of a path are seen through. Inputs that are not files are passed over.
    """
    given = [item for item in inputs if isinstance(item, str | os.PathLike)]
    named = [file for item in given for file in list(map(str, matching_files(item))) or [str(item)]]
    # Standard input may be redirected from a file.
    files = ["/dev/stdin" if item == "-" else os.path.expanduser(item) for item in named]
    seen = set()
    for output in outputs:
        path = Path(os.path.realpath(Path(output).expanduser()))
        if path in seen:
            raise ValueError(f"two outputs are both named {output}; choose another name for one")
        seen.add(path)
        if not os.path.isdir(path.parent):
            raise ValueError(f"cannot write {output}: there is no folder {path.parent}")
        if not os.access(path.parent, os.W_OK):
            raise ValueError(f"cannot write {output}: its folder is read-only")
        if not os.path.exists(path):
            continue
        if not path.is_file():
            raise ValueError(f"cannot write {output}: it is a folder or a device, not a file")
        for file in files:
            if os.path.exists(file) and path.samefile(file):
                raise ValueError(f"writing {output} would overwrite the input {file}; choose another name")


@contextmanager
def atomic_write(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Give a temporary path to write to, which takes the place of `path` if the block ends well.

    After an error or Ctrl-C, `path` is as it was. The temporary path has the same extension.
    """
    check_outputs([path])
    final = Path(os.path.realpath(Path(path).expanduser()))
    partial = final.with_name(f".partial-{secrets.token_hex(6)}{final.suffix}")
    try:
        yield partial
        with partial.open("rb+") as file:
            os.fsync(file.fileno())
        if final.exists():
            shutil.copymode(final, partial)
        partial.replace(final)
    except OSError as error:
        raise ValueError(f"cannot write {path}: {error.strerror or error}") from None
    finally:
        partial.unlink(missing_ok=True)
