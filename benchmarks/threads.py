"""Time surefit on 1, 2, 4, ... threads, up to all the cores, and write the table in `docs/performance.md`."""

import argparse
import timeit
import warnings

from benchmarks import page
from benchmarks.row import OURS, Row, all_rows
from surefit.compute.threads import limit_threads, thread_count

#: The rows that are large enough to share out.
LARGE = "K1 K2 K3 K4 K5 K6 L1 L2 L3 L4 L5 L6 S1 S2 S3 S4 S5 S7 S11 D1 D2 D3 D4 Q2"


def times_by_threads(row: Row) -> tuple[dict[int, float], bool]:
    """The best of three calls for each count, and whether one thread and all reach the same objective."""
    data = row.data()
    call = row.contenders[OURS](data)
    counts = sorted({2**power for power in range(thread_count().bit_length())} | {thread_count()})
    times, objectives = {}, set()
    for count in counts:
        with limit_threads(count):
            if count in (1, counts[-1]):
                objectives.add(row.standard.show(row.objective(data, call())))
            times[count] = min(timeit.repeat(call, number=1, repeat=3))
    return times, len(objectives) == 1


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.threads", description=__doc__)
    parser.add_argument("rows", nargs="*", help="time just these, and write nothing")
    chosen, rows, results = parser.parse_args().rows, all_rows(), {}
    warnings.simplefilter("ignore")  # some rows stop at a fixed number of iterations
    for name in chosen or LARGE.split():
        times, same = times_by_threads(rows[name])
        if not same:
            raise SystemExit(f"{name}: the answer depends on the number of threads")
        results[name] = times
        print(page.threads_line(name, times), flush=True)
    if not chosen:
        page.record_threads(results)


if __name__ == "__main__":
    main()
