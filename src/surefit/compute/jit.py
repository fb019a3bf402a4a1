"""The three ways in which Python becomes machine code here: `@kernel`, `@inline` and `@by_layout`.

Compiled code releases the GIL, divides by zero as NumPy does, and has no bounds checks. It cannot
allocate or return an array, which spares it all reference counting.
"""

import functools
import gc
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, cast, overload

import numba
from numba import extending, types

from surefit.compute.kernel_cache import KernelCache
from surefit.compute.pipelines import InlineCompiler, KernelCompiler

_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False}
INLINE_OPTIONS = {
    **_OPTIONS,
    "forceinline": True,
    "no_cpython_wrapper": True,
    "pipeline_class": InlineCompiler,
}


def _fastmath(reorder: bool) -> set[str]:
    # Never the full set: it lets LLVM assume that there are no NaNs or infinities.
    return {"reassoc", "contract"} if reorder else set()


@overload
def kernel[Function: Callable[..., Any]](function: Function, /) -> Function: ...
@overload
def kernel[Function: Callable[..., Any]](*, reorder: bool = False) -> Callable[[Function], Function]: ...
def kernel(function: Any = None, /, *, reorder: bool = False) -> Any:
    """Compile a function for Python to call, on first use, and keep the result on disk.

    `reorder` lets sums be regrouped, so that plain loops vectorise.
    """
    if function is None:
        return functools.partial(kernel, reorder=reorder)
    dispatcher = numba.njit(fastmath=_fastmath(reorder), pipeline_class=KernelCompiler, **_OPTIONS)(function)
    if os.path.isfile(function.__code__.co_filename):
        dispatcher._cache = KernelCache(function)
    dispatcher.compile = _garbage_kept()(dispatcher.compile)
    return dispatcher


@contextmanager
def _garbage_kept() -> Iterator[None]:
    """Compiling makes so many objects that searching them for cycles would take a sixth of its time."""
    collecting = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if collecting:
            gc.enable()


@overload
def inline[Function: Callable[..., Any]](function: Function, /) -> Function: ...
@overload
def inline[Function: Callable[..., Any]](*, reorder: bool = False) -> Callable[[Function], Function]: ...
def inline(function: Any = None, /, *, reorder: bool = False) -> Any:
    """Mark a step that is compiled into the kernels that use it. Python must not call it."""
    if function is None:
        return functools.partial(inline, reorder=reorder)
    step = numba.njit(fastmath=_fastmath(reorder), **INLINE_OPTIONS)(function)
    # Numba would compile a copy for each constant argument. LLVM folds those once the step is inlined.
    template = step.get_call_template
    step.get_call_template = lambda arguments, named: template(tuple(map(_plain_integer, arguments)), named)
    return step


def _plain_integer(kind: Any) -> Any:
    return kind.literal_type if isinstance(kind, types.IntegerLiteral) else kind


def by_layout[Function: Callable[..., Any]](
    dense: Function, sparse: Callable[..., Any], *, reorder: bool = False
) -> Function:
    """One inline step from two plain functions, for a first argument that is an array or `SparseRows`.

    The two must name their parameters alike.
    """

    def step(*arguments: Any) -> Any:
        raise TypeError(f"{dense.__name__} can only be called from a kernel")

    @functools.wraps(dense)
    def choose(rows: Any, *others: Any) -> Any:
        return dense if isinstance(rows, types.Array) else sparse

    options = {**INLINE_OPTIONS, "fastmath": _fastmath(reorder)}
    extending.overload(step, jit_options=options, strict=False)(choose)
    return cast(Function, step)
