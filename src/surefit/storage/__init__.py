"""The model file: a zip of JSON and NumPy arrays, with no pickle and no code."""

from surefit.storage.archive import is_model_file, load, save
from surefit.storage.calibration import Calibration
from surefit.storage.table_model import TableModel

__all__ = ["Calibration", "TableModel", "is_model_file", "load", "save"]
