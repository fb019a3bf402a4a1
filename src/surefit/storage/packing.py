"""A model as JSON values and a list of arrays. `docs/model-file.md` describes each form."""

import copy
import dataclasses
import math
from typing import Any

import numpy as np
import scipy  # its subpackages load on first use
from numpy.typing import NDArray

from surefit.compute.parameters import random_generator
from surefit.storage.catalogue import ESTIMATORS, name_of

#: The kinds of NumPy array that are stored as they are: flags, numbers, text and times.
PLAIN_KINDS = "biufUSMm"
_SCALAR_KINDS = "biufU"


class Packer:
    """Each array that `pack` meets is set aside in `arrays`, and stands in the JSON as its file's name."""

    def __init__(self) -> None:
        self.arrays: dict[str, NDArray[Any]] = {}

    def pack(self, value: Any, where: str) -> Any:
        """`where` names the value, in case it cannot be saved."""
        if value is None or type(value) in (bool, int, str):
            return value
        if type(value) is float:
            return value if math.isfinite(value) else {"float": repr(value)}
        if name := name_of(value):
            return self._estimator(value, name) if name in ESTIMATORS else self._record(value, name, where)
        if type(value) in (list, tuple):
            items = [self.pack(item, where) for item in value]
            return items if type(value) is list else {"tuple": items}
        if isinstance(value, dict):
            return {"dict": [[self.pack(key, where), self.pack(item, where)] for key, item in value.items()]}
        if isinstance(value, np.generic) and value.dtype.kind in _SCALAR_KINDS:
            plain = float(value) if isinstance(value, np.floating) else value.item()
            return {"scalar": self.pack(plain, where), "dtype": _scalar_type(value)}
        if isinstance(value, np.random.RandomState | np.random.Generator):
            # A seed in its place keeps later fits repeatable, and leaves the caller's stream untouched.
            return int(random_generator(copy.deepcopy(value)).integers(2**32))
        if scipy.sparse.issparse(value):
            return self._sparse(value, where)
        if hasattr(value, "__array__") and not isinstance(value, np.generic | type):
            return self._array(np.asarray(value), where)
        raise ValueError(_refusal(value, where))

    def _estimator(self, estimator: Any, name: str) -> dict[str, Any]:
        parameters = estimator.get_params(deep=False)
        state = {key: value for key, value in vars(estimator).items() if key not in parameters}
        return {
            "estimator": name,
            "parameters": self._each(parameters, name),
            "state": self._each(state, name),
        }

    def _record(self, record: Any, name: str, where: str) -> dict[str, Any]:
        names = getattr(record, "_fields", None) or [field.name for field in dataclasses.fields(record)]
        return {"record": name, "fields": self._each({key: getattr(record, key) for key in names}, where)}

    def _each(self, values: dict[str, Any], owner: str) -> dict[str, Any]:
        return {key: self.pack(value, f"{owner}.{key}") for key, value in values.items()}

    def _array(self, array: NDArray[Any], where: str) -> dict[str, Any]:
        if array.dtype.kind in "OT":
            return {"objects": self.pack(array.ravel().tolist(), where), "shape": list(array.shape)}
        if array.dtype.kind not in PLAIN_KINDS:
            raise ValueError(f"cannot save {where}: a model file cannot hold an array of {array.dtype}")
        name = f"arrays/{len(self.arrays)}.npy"
        self.arrays[name] = array
        return {"array": name}

    def _sparse(self, matrix: Any, where: str) -> dict[str, Any]:
        rows = matrix.tocsr()
        return {
            "csr": [self._array(part, where) for part in (rows.data, rows.indices, rows.indptr)],
            "shape": list(map(int, rows.shape)),
            "matrix": scipy.sparse.isspmatrix(rows),
        }


def _scalar_type(value: np.generic) -> str:
    return "str" if value.dtype.kind == "U" else value.dtype.name


def _refusal(value: object, where: str) -> str:
    if callable(value):
        return (
            f"cannot save {where}: it is a function, and a model file holds no code; "
            "if predictions do not need it, replace it with set_params before saving"
        )
    return f"cannot save {where}: a model file cannot hold a {type(value).__name__}"
