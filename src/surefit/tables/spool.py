"""Arrays and frames kept in temporary files. The files have no name, so no kind of exit leaves one behind."""

import io
import shutil
import tempfile
import weakref
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from surefit.compute.mapped import is_mapped

_SPAN_BYTES = 2**23
_SHUFFLED_ROWS = 2_000_000
_REMEDY = "set TMPDIR to a folder with more room, or choose fewer columns with --features"


def require_room(source: str, size: int) -> None:
    folder = tempfile.gettempdir()
    if size > (free := shutil.disk_usage(folder).free):
        raise ValueError(
            f"{source} needs up to {size / 1e9:,.2f} GB of temporary files, and {folder} has "
            f"{free / 1e9:,.2f} GB free; {_REMEDY}"
        )


class _Scratch:
    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115 (it lasts as long as this object)
        weakref.finalize(self, self._file.raw.close)

    def _write(self, data: Any) -> None:
        try:
            self._file.write(data)
            self._file.flush()
        except OSError as error:
            raise ValueError(
                f"cannot write in {tempfile.gettempdir()}: {error.strerror}; {_REMEDY}"
            ) from None


class Spool(_Scratch):
    """An array that grows by rows. They are written, not mapped, so that a full disk is an error."""

    def __init__(self) -> None:
        super().__init__()
        self.rows, self._none = 0, np.empty(0)

    def add(self, rows: NDArray[Any]) -> None:
        self._write(np.ascontiguousarray(rows).reshape(-1).view(np.uint8))
        self.rows, self._none = self.rows + len(rows), rows[:0].copy()

    def mapped(self) -> NDArray[Any]:
        shape = (self.rows, *self._none.shape[1:])
        if 0 in shape:
            return np.empty(shape, self._none.dtype)
        return np.asarray(np.memmap(self._file, self._none.dtype, "r+", shape=shape))


class Shelf(_Scratch):
    """Frames with the same columns, to be read back in turn."""

    def __init__(self) -> None:
        super().__init__()
        self.columns: list[str] = []
        self._sizes: list[int] = []

    def add(self, frame: pl.DataFrame) -> None:
        packed = frame.write_ipc(None).getbuffer()
        self._write(packed)
        self.columns = frame.columns
        self._sizes.append(len(packed))

    def __iter__(self) -> Iterator[pl.DataFrame]:
        self._file.seek(0)
        return (pl.read_ipc(io.BytesIO(self._file.read(size))) for size in self._sizes)


def spooled(parts: Iterable[NDArray[Any]]) -> NDArray[Any]:
    """The parts end to end, in a memory map."""
    spool = Spool()
    for part in parts:
        spool.add(part)
    return spool.mapped()


def spans(array: NDArray[Any]) -> list[slice]:
    """The rows of a memory map, a few megabytes at a time; those of any other array, all at once."""
    if not is_mapped(array):
        return [slice(None)]
    step = 1 + _SPAN_BYTES * len(array) // array.nbytes
    return [slice(start, start + step) for start in range(0, len(array), step)]


def gathered(parts: Iterable[NDArray[Any]], like: NDArray[Any]) -> NDArray[Any]:
    """What was made from each of the `spans` of `like`, as one array: in a memory map, if `like` is."""
    return spooled(parts) if is_mapped(like) else next(iter(parts))


def gathered_columns(parts: Iterable[Mapping[str, Any]], *, large: bool) -> dict[str, NDArray[Any]]:
    """Named arrays, end to end. Unless `large`, there is one part."""
    if not large:
        [only] = parts
        return {name: np.asarray(array) for name, array in only.items()}
    spools = defaultdict[str, Spool](Spool)
    for part in parts:
        for name, array in part.items():
            spools[name].add(np.asarray(array))
    return {name: spool.mapped() for name, spool in spools.items()}


def thinned(X: NDArray[Any], y: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    """Of a memory map, evenly spaced rows that are few enough to shuffle."""
    step = 1 + len(y) // _SHUFFLED_ROWS if is_mapped(X) else 1
    return X[::step], y[::step]


def variances(X: NDArray[Any]) -> NDArray[Any]:
    """Of each column, with no copy of a memory map."""
    if not is_mapped(X):
        return np.asarray(X.var(axis=0))
    means = X.mean(axis=0)
    return np.asarray(sum(np.square(X[span] - means).sum(axis=0) for span in spans(X)) / len(X))
