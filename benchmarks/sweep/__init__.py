"""The sweep: every estimator, method, metric and command beside its peer, on inputs of many kinds."""

from benchmarks.row import Row
from benchmarks.sweep import commands, estimators, functions

CELLS: dict[str, Row] = {cell.name: cell for cell in [*estimators.CELLS, *functions.CELLS, *commands.CELLS]}
