from typing import NamedTuple

import numpy as np
import pytest

from surefit.cli import main


class Result(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Call a command in this process, in a folder that holds shops.csv."""
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    area, kind = rng.uniform(20, 200, 60).round(1), ["[bold]", "=1+1", "\x1b[2Jcafé"] * 20
    sales = (3 * area + rng.normal(0, 90, 60)).round()
    opened = np.where(area + rng.normal(0, 60, 60) > 110, "yes", "no")
    lines = [f"{i:03};{area[i]:.2f};{kind[i]};{sales[i]:.0f};{opened[i]}" for i in range(60)]
    (tmp_path / "shops.csv").write_text("\n".join(["id;area;kind;sales;open", *lines, ""]), encoding="utf-8")

    def call(command):
        capsys.readouterr()
        return Result(main(command.split()), *capsys.readouterr())

    return call
