"""What only a real process can show."""

import os
import signal
import subprocess
import sys

import pytest


def python(*arguments, **options):
    return subprocess.run(
        [sys.executable, *arguments], capture_output=True, text=True, timeout=120, **options
    )


def packages_loaded(*command, **options):
    script = "import sys; from surefit.cli import main; print(main(), *sys.modules, file=sys.stderr)"
    result = python("-c", script, *command, **options)
    status, *modules = result.stderr.splitlines()[-1].split()
    assert status == "0"
    return set(modules)


@pytest.mark.parametrize("command", [[], ["logistic"]])
def test_help_imports_no_numerical_library(command):
    imported = packages_loaded(*command, "--help")
    assert "typer" in imported
    assert not imported & {"numba", "sklearn", "polars", "numpy", "scipy", "matplotlib"}


@pytest.mark.parametrize(
    ("command", "needless"),
    [
        ("inspect t.csv", {"sklearn", "numba", "scipy.sparse", "scipy.linalg", "pandas"}),
        ("linear t.csv --target y", {"pandas", "matplotlib", "surefit.kmeans", "surefit.svm"}),
    ],
)
def test_a_command_imports_only_what_it_needs(tmp_path, command, needless):
    (tmp_path / "t.csv").write_text("x,y\n1,2\n2,4\n4,5\n7,4\n9,8\n")
    assert not needless & packages_loaded(*command.split(), cwd=tmp_path)


def test_a_terminal_without_unicode_still_gets_the_results(tmp_path):
    (tmp_path / "t.csv").write_text("größe,b\n1,2\n3,5\n", encoding="utf-8")
    result = python(
        "-m", "surefit", "inspect", "t.csv", cwd=tmp_path, env=os.environ | {"PYTHONIOENCODING": "ascii"}
    )
    assert (result.returncode, result.stderr) == (0, "")
    assert "2 rows" in result.stdout


STOPPED_WHILE_WRITING = """
import os, signal, sys
from surefit.cli import main
os.fsync = lambda file: signal.raise_signal(int(sys.argv[1]))
sys.exit(main(["demo"]))
"""


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_run_leaves_no_partial_file(tmp_path, number):
    script = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)" + STOPPED_WHILE_WRITING
    result = python("-c", script, str(int(number)), cwd=tmp_path)
    assert result.returncode == 128 + number
    assert "Traceback" not in result.stderr
    assert list((tmp_path / "surefit-demo").iterdir()) == []
