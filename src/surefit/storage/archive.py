"""The zip file itself: writing it whole, and reading it within limits."""

import functools
import json
import math
import os
import tokenize
import zipfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

import surefit
from surefit.storage.catalogue import ESTIMATORS, name_of
from surefit.storage.packing import PLAIN_KINDS, Packer
from surefit.storage.table_model import TableModel
from surefit.storage.unpacking import Unpacker
from surefit.tables.outputs import atomic_write

FORMAT = 1
MANIFEST = "model.json"
MAX_UNPACKED_BYTES = 4 * 2**30
MAX_MANIFEST_BYTES = 128 * 2**20

#: What a damaged file can raise on its way through zipfile, json, NumPy and the models' own checks.
_DAMAGE = (
    *(ValueError, TypeError, AttributeError, LookupError, ArithmeticError, SyntaxError),
    *(RuntimeError, EOFError, OSError, zipfile.BadZipFile, zlib.error, tokenize.TokenError),
)


class _Refused(ValueError):
    """The file may be sound, but this version will not load it."""


def save(model: Any, path: str | os.PathLike[str]) -> None:
    """Write a fitted estimator, or a study's `model`, to `path`. The file appears whole or not at all.

    >>> import tempfile
    >>> from surefit import LinearRegression
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     save(LinearRegression().fit([[1], [2], [3]], [2, 4, 6]), f"{folder}/line.surefit")
    ...     load(f"{folder}/line.surefit").predict([[5]]).round(9)
    array([10.])
    """
    if not _is_model(model):
        raise ValueError(
            f"cannot save a {type(model).__name__}: a model file holds one of surefit's own estimators, "
            "or the `model` of a study"
        )
    try:
        model._check_fitted_state()
    except AttributeError:
        raise ValueError(f"this {type(model).__name__} has not been fitted; call fit before save") from None
    packer = Packer()
    contents = {"format": FORMAT, "surefit": surefit.__version__, "model": packer.pack(model, "model")}
    manifest = json.dumps(contents, allow_nan=False, separators=(",", ":")).encode()
    with atomic_write(path) as partial, zipfile.ZipFile(partial, "w") as archive:
        # Members are undated, so that the same model always gives the same bytes.
        archive.writestr(zipfile.ZipInfo(MANIFEST), manifest, zipfile.ZIP_DEFLATED)
        for name, array in packer.arrays.items():
            member = zipfile.ZipInfo(name)
            member.compress_type = zipfile.ZIP_STORED if array.dtype.kind == "f" else zipfile.ZIP_DEFLATED
            with archive.open(member, "w", force_zip64=array.nbytes > 2**30) as file:
                npy.write_array(file, array, (1, 0), allow_pickle=False)
        _check_size(archive, path)


def load(path: str | os.PathLike[str]) -> Any:
    """Read what `save` or a command wrote. No code is run, and every shape and index is checked."""
    try:
        file = Path(path).expanduser().open("rb")
    except OSError as error:
        raise ValueError(f"cannot read {path}: {error.strerror}") from None
    with file:
        if file.read(4) != b"PK\x03\x04":
            raise ValueError(f"{path} is not a surefit model file")
        try:
            with zipfile.ZipFile(file) as archive:
                return _read(archive, path)
        except _Refused:
            raise
        except _DAMAGE as error:
            raise ValueError(f"{path} is damaged ({error}); fit the model again, or restore a copy") from None


def is_model_file(source: object) -> bool:
    """Whether `source` is meant as a model, not a table. A workbook is a zip too."""
    if not isinstance(source, str | os.PathLike):
        return False
    path = Path(os.path.expanduser(source))
    if path.suffix == ".surefit" or not os.path.isfile(path):
        return path.suffix == ".surefit"
    try:
        with zipfile.ZipFile(path) as archive:
            return MANIFEST in archive.namelist()
    except _DAMAGE:
        return False


def _is_model(model: object) -> bool:
    return type(model) is TableModel or name_of(model) in ESTIMATORS


def _check_size(archive: zipfile.ZipFile, path: object) -> None:
    """zipfile never yields more of a member than its stated size, so the stated sizes are a true bound."""
    if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
        raise _Refused(f"{path} unpacks to more than the limit of {MAX_UNPACKED_BYTES / 2**30:g} GiB")
    if archive.getinfo(MANIFEST).file_size > MAX_MANIFEST_BYTES:
        raise _Refused(f"the {MANIFEST} of {path} is over the limit of {MAX_MANIFEST_BYTES / 2**20:g} MiB")


def _read(archive: zipfile.ZipFile, path: object) -> Any:
    if MANIFEST not in archive.namelist():
        raise _Refused(f"{path} is not a surefit model file")
    _check_size(archive, path)
    if any(m.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for m in archive.infolist()):
        raise ValueError("it is packed by an unknown method")
    with archive.open(MANIFEST) as file:
        contents = json.loads(file.read(MAX_MANIFEST_BYTES))
    version = contents["format"]
    if type(version) is not int or version < 1:
        raise ValueError("it has no format number")
    if version > FORMAT:
        raise _Refused(
            f"{path} is in format {version}, which is newer than this surefit's format {FORMAT}; upgrade "
            "surefit"
        )
    unread = {member.filename: member for member in archive.infolist()}
    model = Unpacker(functools.partial(_read_array, archive, unread)).unpack(contents["model"])
    if not _is_model(model):
        raise ValueError("it holds no model")
    model._check_fitted_state()
    return model


def _read_array(archive: zipfile.ZipFile, unread: dict[str, zipfile.ZipInfo], name: str) -> NDArray[Any]:
    """Each member is read once at most, and only if its header agrees with its size."""
    if (member := unread.pop(name, None)) is None:
        raise ValueError(f"the array {name!r} is absent, or used twice")
    with archive.open(member) as file:
        if npy.read_magic(file) != (1, 0):
            raise ValueError(f"{name!r} is not in version 1.0 of NumPy's format")
        shape, _, dtype = npy.read_array_header_1_0(file)
        if dtype.kind not in PLAIN_KINDS or not dtype.itemsize:
            raise ValueError(f"{name!r} holds {dtype} values")
        if math.prod(shape) * dtype.itemsize != member.file_size - file.tell():
            raise ValueError(f"{name!r} is not of the size that its shape needs")
        file.seek(0)
        array: NDArray[Any] = npy.read_array(file, allow_pickle=False)
    return np.asarray(array, dtype.newbyteorder("="))
