"""What a benchmark row is. Each module of `benchmarks/rows` lists its own as `ROWS`."""

import importlib
import pkgutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

OURS = "surefit"


@dataclass(frozen=True)
class Standard:
    """What it means for our answer to be as good as the peers'."""

    words: str
    #: Given our objective and each peer's, by name. None if there is nothing to compare with.
    met: Callable[[Any, dict[str, Any]], bool | None]
    #: An objective as the table shows it.
    show: Callable[[Any], str] = "{:.8g}".format


def no_higher_than_best(tolerance: float, words: str) -> Standard:
    """For an objective to minimise: ours exceeds the best peer's by at most this share."""

    def met(ours: float, peers: dict[str, float]) -> bool | None:
        best = min(peers.values(), default=None)
        return None if best is None else ours <= best + tolerance * abs(best)

    return Standard(words, met)


@dataclass(frozen=True)
class Row:
    name: str
    job: str
    #: The ratio to the fastest peer to reach, if there is one.
    target: float | None
    data: Callable[[], Any]
    #: By name: given the data, import what is needed and return the call to time.
    contenders: dict[str, Callable[[Any], Callable[[], Any]]]
    #: Given the data and what a timed call returned. One function judges every contender.
    objective: Callable[[Any, Any], Any]
    standard: Standard


def all_rows() -> dict[str, Row]:
    modules = pkgutil.iter_modules([str(Path(__file__).parent / "rows")])
    rows = [
        row for module in modules for row in importlib.import_module(f"benchmarks.rows.{module.name}").ROWS
    ]
    return {row.name: row for row in rows}
