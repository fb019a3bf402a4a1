"""Run rows, print the results and write them into `docs/performance.md`."""

import argparse
import sys

from benchmarks import chart, page
from benchmarks.contender import Timing, measure
from benchmarks.row import OURS, Row, all_rows

#: A row for each set of kernels that a first call has to compile.
FIRST_CALLS = {"K1", "K3", "K4", "K5", "K6", "L1", "L3", "L5", "L6", "L9", "S1", "S5", "S7", "S11"}
FIRST_CALLS |= {"D1", "D3", "D5", "Q1", "Q2"}


def run_row(row: Row, only: list[str] | None, quick: bool) -> bool:
    """Whether surefit ran."""
    print(f"{row.name}: {row.job}", flush=True)
    timings: dict[str, Timing | str] = {}
    for name in row.contenders:
        if only is None or name in only:
            timing = timings[name] = measure(row.name, name)
            reason = (
                ""
                if isinstance(timing, Timing)
                else f": {timing if name == OURS else timing.splitlines()[-1]}"
            )
            print(f"  {page.describe(row, name, timing)}{reason}", flush=True)
    peers = {name: timing for name, timing in timings.items() if isinstance(timing, Timing)}
    if (ours := peers.pop(OURS, None)) is None:
        return OURS not in timings
    ratio, answer = page.verdict(row, ours, peers)
    print(f"  {ratio}, target {row.target}; equal answer? {answer}".replace("**", ""), flush=True)
    if only is None:
        page.record(row, timings, first_calls(row) if row.name in FIRST_CALLS and not quick else [])
    return True


def first_calls(row: Row) -> list[float]:
    """In a new process, and then with nothing compiled either."""
    times = []
    for cached in (True, False):
        if isinstance(timing := measure(row.name, OURS, once=True, cached=cached), str):
            raise RuntimeError(f"a first call failed: {timing}")
        times.append(timing.best)
    return times


def main() -> int:
    rows = all_rows()
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("rows", nargs="*", help=f"default: all of {' '.join(rows)}")
    parser.add_argument("--only", nargs="+", metavar="CONTENDER", help="time just these, and write nothing")
    parser.add_argument("--quick", action="store_true", help="skip the first calls, which compile")
    arguments = parser.parse_args()
    if unknown := set(arguments.rows) - set(rows):
        parser.error(f"no such row: {', '.join(sorted(unknown))}")
    ran = [run_row(rows[name], arguments.only, arguments.quick) for name in arguments.rows or rows]
    if arguments.only is None:
        chart.draw()
    return 0 if all(ran) else 1


if __name__ == "__main__":
    sys.exit(main())
