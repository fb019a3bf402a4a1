"""The `surefit` command. It imports no numerical library until a command needs one."""

from surefit.cli.app import main

__all__ = ["main"]
