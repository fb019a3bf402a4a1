"""Importing a study, which is most of a command's time on a small table."""

import sys
from typing import Any

from surefit import studies


def from_studies(name: str) -> Any:
    """scikit-learn imports pandas if it can, which takes a quarter of a second. No command needs it."""
    if "pandas" not in sys.modules:
        sys.modules["pandas"] = None  # type: ignore[assignment]
        try:
            import sklearn  # noqa: F401
        finally:
            del sys.modules["pandas"]
    return getattr(studies, name)
