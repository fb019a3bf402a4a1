"""Time one contender on one cell."""

import time
import warnings

from benchmarks.contender import Timing
from benchmarks.row import OURS
from benchmarks.sweep import CELLS

LONG_SECONDS = 3  # a peer that takes longer is timed once
LEAST_RUNS = 3
LEAST_SECONDS = 0.3


def measure(name: str, contender: str) -> Timing:
    warnings.simplefilter("ignore")
    cell = CELLS[name]
    data = cell.data()
    call, times = cell.contenders[contender](data), []
    while len(times) <= LEAST_RUNS or sum(times[1:]) < LEAST_SECONDS:
        start = time.perf_counter()
        answer = call()
        times.append(time.perf_counter() - start)
        if contender != OURS and min(times) > LONG_SECONDS:
            break
    return Timing(min(times), None, cell.objective(data, answer))
