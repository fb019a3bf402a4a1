"""Keep the tables of `docs/performance.md` in step with the latest run of each row."""

import platform
import re
import sys
from importlib import metadata
from pathlib import Path

import scipy.linalg  # noqa: F401  (loads the BLAS that is reported)
from threadpoolctl import threadpool_info

from benchmarks.contender import Timing
from benchmarks.peers import FOLDER as PEERS_FOLDER
from benchmarks.row import OURS, Row

PAGE = Path(__file__).parents[1] / "docs" / "performance.md"
SWEEP_PAGE = PAGE.with_name("sweep.md")
PACKAGES = (
    "numba",
    "numpy",
    "scikit-learn",
    "scikit-learn-intelex",
    "faiss-cpu",
    "dbscan",
    "glum",
    "dask",
    "dask-ml",
    "mdpsolver",
)


def seconds(time: float) -> str:
    return f"{time * 1e3:.3g} ms" if time < 0.9995 else f"{time:.3g} s"


def describe(row: Row, name: str, timing: Timing | str) -> str:
    if isinstance(timing, str):
        return f"{name} missing"
    memory = "" if timing.extra_megabytes is None else f", {timing.extra_megabytes:,.0f} MB"
    return f"{name} {seconds(timing.best)} ({row.standard.show(timing.objective)}{memory})"


def verdict(row: Row, ours: Timing, peers: dict[str, Timing]) -> tuple[str, str]:
    """The ratio to the fastest peer, and whether our answer is as good as theirs."""
    equal = row.standard.met(ours.objective, {name: timing.objective for name, timing in peers.items()})
    answer = "not compared" if equal is None else f"{'yes' if equal else '**no**'}: {row.standard.words}"
    if not peers:
        return "no peer", answer
    ratio = min(timing.best for timing in peers.values()) / ours.best
    shown = f"**{ratio:.1f}x**" if ratio < 100 else f"**{ratio:,.0f}x**"
    return shown + (" (short)" if row.target and ratio < row.target else ""), answer


def record(row: Row, timings: dict[str, Timing | str], first_calls: list[float]) -> None:
    finished = {name: timing for name, timing in timings.items() if isinstance(timing, Timing)}
    ours = finished.pop(OURS)
    ratio, answer = verdict(row, ours, finished)
    target = f"{row.target:g}x" if row.target else ""
    peers = "<br>".join(describe(row, name, timing) for name, timing in timings.items() if name != OURS)
    text = PAGE.read_text()
    text = _set_line(text, "ratios", [row.name, row.job, ratio, target, answer])
    detail = [
        row.name,
        describe(row, "", ours).strip(),
        peers,
        *(map(seconds, first_calls) if first_calls else ("", "")),
    ]
    text = _set_line(text, "times", detail)
    PAGE.write_text(_replace(text, "machine", _machine()))


def sweep_line(cell: Row, timings: dict[str, Timing]) -> str:
    peers = {name: timing for name, timing in timings.items() if name != OURS}
    ratio, answer = verdict(cell, timings[OURS], peers)
    theirs = ", ".join(f"{name} {seconds(timing.best)}" for name, timing in peers.items())
    call, _, given = cell.name.partition(" ")
    worse = " (a worse answer)" * answer.startswith("**no")
    call = call.replace("surefit_", "surefit ")
    ours, ratio = seconds(timings[OURS].best), ratio.replace("**", "")
    return f"| `{call}` | {given} | {ours} | {theirs} | {ratio}{worse} |"


def record_sweep(lines: list[str]) -> None:
    text = SWEEP_PAGE.read_text()
    text = _replace(text, "cells", "\n".join(_section(text, "cells").splitlines()[:2] + lines))
    SWEEP_PAGE.write_text(_replace(text, "machine", _machine()))


def threads_line(row: str, times: dict[int, float]) -> str:
    alone, *shared = times.values()
    return f"| {row} | {seconds(alone)} | {' | '.join(f'{alone / time:.1f}x' for time in shared)} |"


def record_threads(results: dict[str, dict[int, float]]) -> None:
    counts = list(next(iter(results.values())))
    lines = [f"| row | 1 thread | {' | '.join(map(str, counts[1:]))} |", "|---" * (len(counts) + 1) + "|"]
    lines += [threads_line(row, times) for row, times in results.items()]
    PAGE.write_text(_replace(PAGE.read_text(), "threads", "\n".join([*lines, "", _machine()])))


def ratio_of(row: str) -> float:
    (line,) = (
        line for line in _section(PAGE.read_text(), "ratios").splitlines() if line.startswith(f"| {row} |")
    )
    return float(line.split("|")[3].split("x")[0].strip(" *").replace(",", ""))


def _section(text: str, name: str) -> str:
    return text.split(f"<!-- {name} -->\n")[1].split(f"<!-- /{name} -->")[0]


def _replace(text: str, name: str, content: str) -> str:
    opening = f"<!-- {name} -->\n"
    return text.replace(opening + _section(text, name), f"{opening}{content}\n")


def _set_line(text: str, table: str, cells: list[str]) -> str:
    header, rule, *lines = _section(text, table).strip().splitlines()
    by_row = {line.split()[1]: line for line in [*lines, f"| {' | '.join(cells)} |"]}
    order = sorted(by_row, key=lambda name: ("KLSDQ".find(name[0]) % 6, name[0], int(name[1:])))
    return _replace(text, table, "\n".join([header, rule, *map(by_row.__getitem__, order)]))


def _machine() -> str:
    from llvmlite.binding import get_host_cpu_name
    from numba import config

    from surefit.compute.cpu import REGISTER_BYTES
    from surefit.compute.threads import thread_count

    info = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    target = config.CPU_NAME or get_host_cpu_name()
    blas = {
        f"{lib['internal_api']} ({lib.get('architecture')} kernel)"
        for lib in threadpool_info()
        if lib["user_api"] == "blas"
    }
    folders = [*map(str, PEERS_FOLDER.glob("lib/*/site-packages")), *sys.path]  # the later ones count
    installed = {dist.name: dist.version for dist in metadata.distributions(path=folders)}
    versions = ", ".join(f"{name} {installed[name]}" for name in PACKAGES if name in installed)
    return (
        f"{model[1] if model else platform.processor()} ({target}, {REGISTER_BYTES * 8}-bit registers),"
        f" {thread_count()} cores; {', '.join(sorted(blas))}; Python {platform.python_version()}; {versions}."
    )
