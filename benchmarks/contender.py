"""Time one contender on one row, in a process of its own."""

import ctypes
import os
import pickle
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmarks.peers import python_for
from benchmarks.row import all_rows

LONG_SECONDS = 10  # a call that takes longer is timed once
LEAST_RUNS = 3
LEAST_SECONDS = 1  # quick calls are repeated for this long


@dataclass(frozen=True)
class Timing:
    best: float
    #: Peak resident memory beyond what the process held before the call, where the system tells.
    extra_megabytes: float | None
    objective: Any


def measure(row: str, contender: str, *, once: bool = False, cached: bool = True) -> Timing | str:
    """A timing, or why there is none. Without `cached`, there are no compiled kernels to load."""
    environment = dict(os.environ)
    with tempfile.TemporaryDirectory() as folder:
        if not cached:
            environment["NUMBA_CACHE_DIR"] = folder
        result = Path(folder, "timing")
        code = f"import {__name__} as m; m.run({row!r}, {contender!r}, {str(result)!r}, {once})"
        command = [python_for(contender), "-c", code]
        child = subprocess.run(command, env=environment, capture_output=True, text=True)
        if child.returncode:
            return child.stderr.strip() or f"exit status {child.returncode}"
        return pickle.loads(result.read_bytes())


def run(row_name: str, contender: str, result: str, once: bool) -> None:
    row = all_rows()[row_name]
    data = row.data()
    call = row.contenders[contender](data)
    times: list[float] = []
    before = _reset_peak_memory()
    while not times or not (once or _enough(times)):
        answer = None  # so that the last answer does not count towards the peak
        start = time.perf_counter()
        answer = call()
        times.append(time.perf_counter() - start)
    if not once and min(times) < LONG_SECONDS / 10:  # again, now that imports will not count
        answer, before = None, _reset_peak_memory()
        answer = call()
    extra = None if before is None else max(_megabytes("VmHWM") - before, 0)
    Path(result).write_bytes(pickle.dumps(Timing(min(times), extra, row.objective(data, answer))))


def _enough(times: list[float]) -> bool:
    if min(times) > LONG_SECONDS:
        return len(times) > 1 or "numba" not in sys.modules  # a first call may have been compiling
    return len(times) > LEAST_RUNS and sum(times[1:]) > LEAST_SECONDS


def _reset_peak_memory() -> float | None:
    try:
        ctypes.CDLL("libc.so.6").malloc_trim(0)  # or freed memory would be reused unseen
        Path("/proc/self/clear_refs").write_text("5")
    except OSError:
        return None
    return _megabytes("VmRSS")


def _megabytes(field: str) -> float:
    return int(Path("/proc/self/status").read_text().split(f"{field}:")[1].split()[0]) / 1000
