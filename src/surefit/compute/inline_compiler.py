"""A Numba pipeline for steps that only ever run inside a kernel.

Numba optimises every function and turns it into machine code, then does both again in each caller.
Leaving a step as plain LLVM code until its kernel is compiled takes a fifth off the first run.
"""

from types import SimpleNamespace
from typing import Any

from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler


class _UnfinishedLibrary(JITCodeLibrary):  # type: ignore[misc]
    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalize_dynamic_globals()
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        self._ensure_finalized()
        return 0

    @property
    def codegen(self) -> Any:
        # Numba's last act is to write into the machine code, of which there is none.
        return SimpleNamespace(set_env=lambda name, environment: None) if self._finalized else self._codegen


class InlineCompiler(Compiler):  # type: ignore[misc]
    def compile_extra(self, function: Any) -> Any:
        self.state.library = _UnfinishedLibrary(self.state.targetctx.codegen(), function.__qualname__)
        return super().compile_extra(function)
