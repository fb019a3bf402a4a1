"""A model from JSON values and arrays, checked as it is built. Nothing in the file is trusted."""

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np
import scipy  # its subpackages load on first use
from numpy.typing import NDArray

from surefit.storage.catalogue import ESTIMATORS, RECORDS, class_named

_SCALAR_TYPES = {
    *("bool", "str", "float16", "float32", "float64"),
    *(f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)),
}


class Unpacker:
    def __init__(self, read_array: Callable[[str], NDArray[Any]]) -> None:
        self._read_array = read_array

    def unpack(self, packed: Any) -> Any:
        if isinstance(packed, list):
            return [self.unpack(item) for item in packed]
        if not isinstance(packed, dict):
            return packed
        match packed:
            case {"tuple": list(items)}:
                return tuple(self.unpack(items))
            case {"float": "nan" | "inf" | "-inf" as spelling}:
                return float(spelling)
            case {"dict": list(pairs)}:
                return dict(self.unpack(pairs))
            case {"scalar": value, "dtype": str(name)} if name in _SCALAR_TYPES:
                return np.dtype(name).type(self.unpack(value))
            case {"array": str(name)}:
                return self._read_array(name)
            case {"objects": list(items), "shape": list(shape)}:
                return np.fromiter(self.unpack(items), object, len(items)).reshape(shape)
            case {"csr": list(parts), "shape": [int(rows), int(columns)], "matrix": bool(matrix)}:
                return _sparse_rows(self.unpack(parts), (rows, columns), matrix)
            case {"record": str(name), "fields": dict(fields)}:
                return class_named(name, RECORDS)(**self._each(fields))
            case {"estimator": str(name), "parameters": dict(parameters), "state": dict(state)}:
                return _estimator(class_named(name, ESTIMATORS), self._each(parameters), self._each(state))
        raise ValueError(f"it holds a value of an unknown form, with the keys {sorted(packed)[:5]}")

    def _each(self, values: dict[str, Any]) -> dict[str, Any]:
        return {name: self.unpack(value) for name, value in values.items()}


def _estimator(kind: Any, parameters: dict[str, Any], state: dict[str, Any]) -> Any:
    estimator = kind(**parameters)
    for name, value in state.items():
        inherited = inspect.getattr_static(kind, name, None)
        if name.startswith("__") or name in parameters or hasattr(inherited, "__get__"):
            raise ValueError(f"{name!r} is not a fitted attribute of {kind.__name__}")
        vars(estimator)[name] = value
    estimator._check_fitted_state()
    names = state.get("feature_names_in_")
    if names is not None and (
        names.shape != (estimator.n_features_in_,) or not all(isinstance(name, str) for name in names)
    ):
        raise ValueError("feature_names_in_ should have a name for each column")
    return estimator


def _sparse_rows(parts: list[Any], shape: tuple[int, int], matrix: bool) -> Any:
    """SciPy's own check passes over some faults, such as row starts that fall when no value is stored."""
    data, indices, starts = parts
    if not (
        data.dtype.kind in "biuf"
        and indices.dtype.kind == starts.dtype.kind == "i"
        and data.ndim == 1
        and data.shape == indices.shape
        and starts.shape == (shape[0] + 1,)
        and starts[0] == 0
        and starts[-1] == len(data)
        and (starts[1:] >= starts[:-1]).all()
        and ((indices >= 0) & (indices < shape[1])).all()
    ):
        raise ValueError("the indices of a sparse matrix do not fit its shape")
    return (scipy.sparse.csr_matrix if matrix else scipy.sparse.csr_array)((data, indices, starts), shape)
