"""Where each contender runs. The peers with no build for our Python get an older one to themselves."""

import sys
from pathlib import Path

#: `make bench` installs the `peers` group of `pyproject.toml` here.
FOLDER = Path(__file__).parents[1] / ".venv-peers"
APART = ("oneDAL", "glum", "mdpsolver")


def python_for(contender: str) -> str:
    theirs = FOLDER / "bin" / "python"
    return str(theirs) if contender in APART and theirs.exists() else sys.executable
