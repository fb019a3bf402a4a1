"""Each test runs a small package of kernels in new processes."""

import os
import subprocess
import sys

import pytest

CALLEE = """
from surefit.compute.jit import inline
@inline
def factor():
    return {}
"""
CALLER = """
from surefit.compute.jit import kernel
from toy.callee import factor
@kernel
def scaled(x):
    return factor() * x
"""
PROGRAM = "from toy.caller import scaled; print(scaled({}), len(scaled.stats.cache_hits))"


@pytest.fixture
def toy(tmp_path):
    (tmp_path / "toy").mkdir()
    (tmp_path / "toy/callee.py").write_text(CALLEE.format(2))
    (tmp_path / "toy/caller.py").write_text(CALLER)
    return tmp_path


def start(toy, argument="3"):
    environment = {**os.environ, "XDG_CACHE_HOME": str(toy / "home"), "NUMBA_CACHE_DIR": ""}
    command = [sys.executable, "-B", "-c", PROGRAM.format(argument)]
    return subprocess.Popen(command, cwd=toy, env=environment, stdout=subprocess.PIPE, text=True)


def run(toy, argument="3"):
    """The result, and whether it came from the cache."""
    return start(toy, argument).communicate()[0].split()


def test_a_kernel_is_reused_until_its_callee_changes_or_its_file_is_damaged(toy):
    assert [run(toy), run(toy)] == [["6", "0"], ["6", "1"]]
    (toy / "toy/callee.py").write_text(CALLEE.format(5))
    assert run(toy) == ["15", "0"]
    (entry,) = toy.rglob("*.kernel")  # the stale one is gone
    entry.write_bytes(entry.read_bytes()[:100])
    assert run(toy) == ["15", "0"]


def test_concurrent_first_runs_all_leave_good_entries(toy):
    arguments = ["3", "3", "0.5", "1j"]
    for hit in ("0", "1"):
        outputs = [child.communicate()[0].split() for child in [start(toy, a) for a in arguments]]
        assert [result for result, _ in outputs] == ["6", "6", "1.0", "2j"]
        assert {was_hit for _, was_hit in outputs[2:]} == {hit}


def test_a_read_only_install_uses_the_home_folder_and_failing_that_no_cache(toy):
    (toy / "toy/__pycache__").touch()  # a file in the folder's place stops even root
    (toy / "home").touch()
    assert run(toy) == ["6", "0"]
    (toy / "home").unlink()
    assert [run(toy), run(toy)] == [["6", "0"], ["6", "1"]]
