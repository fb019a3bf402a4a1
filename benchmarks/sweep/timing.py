"""Time one contender on the cells. Each library has a process, so that their thread pools never meet."""

import functools
import json
import subprocess
import sys
import time
import warnings
from dataclasses import astuple

from benchmarks.contender import Timing
from benchmarks.peers import python_for
from benchmarks.row import OURS
from benchmarks.sweep import CELLS

LONG_SECONDS = 3  # a peer that takes longer is timed once
LEAST_RUNS = 3
LEAST_SECONDS = 0.3


def measure(name: str, contender: str) -> Timing:
    process = _process(contender)
    print(name, file=process.stdin, flush=True)
    if not (line := process.stdout.readline()):
        raise SystemExit(f"{contender} failed on {name}")
    return Timing(*json.loads(line))


@functools.cache
def _process(contender: str) -> subprocess.Popen[str]:
    command = [python_for(contender), "-c", f"import {__name__} as m; m.serve({contender!r})"]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)


def serve(contender: str) -> None:
    warnings.simplefilter("ignore")
    for line in sys.stdin:
        print(json.dumps(astuple(_time(line.strip(), contender))), flush=True)


def _time(name: str, contender: str) -> Timing:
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
