"""Time the sweep's cells. A run of them all rewrites `docs/sweep.md`."""

import argparse

from benchmarks import page
from benchmarks.row import OURS
from benchmarks.sweep import CELLS
from benchmarks.sweep.timing import measure


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.sweep", description=__doc__)
    parser.add_argument("patterns", nargs="*", help="time only the cells whose names contain one of these")
    parser.add_argument("--only", nargs="+", metavar="CONTENDER", help="time just these")
    parser.add_argument("--list", action="store_true", help="print the names, and time nothing")
    arguments = parser.parse_args()
    names = [name for name in CELLS if any(pattern in name for pattern in arguments.patterns or [""])]
    if not names:
        parser.error("no cell's name contains that")
    if arguments.list:
        return print(*names, sep="\n")

    lines = []
    for name in names:
        timings = {
            contender: measure(name, contender)
            for contender in CELLS[name].contenders
            if contender == OURS or arguments.only is None or contender in arguments.only
        }
        lines.append(page.sweep_line(CELLS[name], timings))
        print(lines[-1], flush=True)
    if not arguments.patterns and not arguments.only:
        page.record_sweep(lines)
    return None


if __name__ == "__main__":
    main()
