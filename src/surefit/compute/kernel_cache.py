"""Compiled kernels on disk.

Numba's own cache watches one source file and shares an index between processes. This one names each
entry by a digest of everything that went into it and writes it in one step, so an entry is never
stale, and concurrent first runs have nothing to corrupt.
"""

import ast
import contextlib
import functools
import hashlib
import os
import pickle
import sys
import uuid
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import llvmlite
import numba
from numba.core import serialize
from numba.core.compiler import CompileResult
from numba.core.runtime import rtsys

from surefit.compute import progress
from surefit.compute.cpu import REGISTER_BYTES


class KernelCache:
    """The part of Numba's cache protocol that a dispatcher uses."""

    def __init__(self, function: Callable[..., Any]) -> None:
        source = Path(function.__code__.co_filename)
        self._name = f"{function.__module__}.{function.__qualname__}"
        self._folders = _folders(source)
        # Read now, not at the first call: by then the files may differ from the code in memory.
        self._sources = _source_digest(source, function.__module__)
        self.cache_path = str(self._folders[0])

    def load_overload(self, signature: Any, context: Any) -> Any:
        rtsys.initialize(context)
        name = self._file_name(signature, context.codegen())
        for folder in self._folders:
            try:
                payload = pickle.loads((folder / name).read_bytes())
            except OSError, EOFError, pickle.UnpicklingError:
                continue
            return CompileResult._rebuild(context, *payload)
        progress.compiling()
        return None

    def save_overload(self, signature: Any, result: Any) -> None:
        if result.library.has_dynamic_globals:
            return
        name = self._file_name(signature, result.codegen)
        payload = serialize.dumps(result._reduce())
        for folder in self._folders:
            draft = folder / f"{uuid.uuid4().hex}.tmp"
            try:
                folder.mkdir(parents=True, exist_ok=True)
                draft.write_bytes(payload)
                draft.replace(folder / name)
                for entry in folder.glob(f"{self._name}-*.kernel"):
                    if self._sources not in entry.name:
                        entry.unlink(missing_ok=True)
                return
            except OSError:
                with contextlib.suppress(OSError):
                    draft.unlink()

    def _file_name(self, signature: Any, codegen: Any) -> str:
        versions = sys.implementation.cache_tag, numba.__version__, llvmlite.__version__
        options = REGISTER_BYTES, numba.config.BOUNDSCHECK, numba.config.OPT
        target = repr((str(signature), codegen.magic_tuple(), versions, options))
        return f"{self._name}-{self._sources}-{_digest(target.encode())}.kernel"


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:20]


@functools.cache
def _folders(source: Path) -> tuple[Path, ...]:
    """Where entries may live, best first."""
    install = _digest(bytes(source.parent))
    if numba.config.CACHE_DIR:
        return (Path(numba.config.CACHE_DIR, "surefit", install),)
    home = (
        os.environ.get("XDG_CACHE_HOME") or os.environ.get("LOCALAPPDATA") or os.path.expanduser("~/.cache")
    )
    beside_source = source.parent / "__pycache__"
    return (beside_source, Path(home, "surefit", install)) if os.path.isabs(home) else (beside_source,)


@functools.cache
def _source_digest(source: Path, module: str) -> str:
    """A digest of a module and of every module of its package that it imports, at any remove."""
    package = module.partition(".")[0]
    root = source.parents[module.count(".") + (source.stem == "__init__")]
    digests: dict[Path, str] = {}
    waiting = [source]
    while waiting:
        if (path := waiting.pop()) not in digests:
            digests[path], imports = _scan(path, root, package)
            waiting += imports
    return _digest("".join(sorted(digests.values())).encode())


@functools.cache
def _scan(source: Path, root: Path, package: str) -> tuple[str, list[Path]]:
    content = source.read_bytes()
    stems = [root.joinpath(*name.split(".")) for name in _imports(content) if name.split(".")[0] == package]
    files = [path for stem in stems for path in (stem.with_suffix(".py"), stem / "__init__.py")]
    return _digest(content), [path for path in files if path.is_file()]


def _imports(content: bytes) -> Iterator[str]:
    for node in ast.parse(content).body:
        if getattr(node, "is_lazy", False):
            continue  # Numba cannot see through a lazy import, so no kernel depends on one
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module:
            yield node.module
            yield from (f"{node.module}.{alias.name}" for alias in node.names)
