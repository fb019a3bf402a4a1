"""Disjoint sets that many threads may join at once, without locks.

`parents` is an int32 array that starts as 0, 1, 2, ... A root is only ever hung under a lower one, so
each set ends with its lowest member as its root, in whatever order the threads ran.
"""

from typing import Any

from numba import types

from surefit.compute.arrays import IntArray
from surefit.compute.jit import inline, kernel
from surefit.compute.vector_type import INT32, element_pointer, operation


@operation
def read_shared(_: Any, array: Any, index: Any) -> Any:
    """`array[index]`, of an int32 array that other threads may be writing."""

    def emit(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        pointer = element_pointer(context, builder, array, arguments[0], arguments[1], 1)
        return builder.sext(builder.load_atomic(pointer, "acquire", 4), arguments[1].type)

    return types.intp(array, types.intp), emit


@operation
def write_shared(_: Any, array: Any, index: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, arguments: Any) -> None:
        pointer = element_pointer(context, builder, array, arguments[0], arguments[1], 1)
        builder.store_atomic(builder.trunc(arguments[2], INT32), pointer, "release", 4)

    return types.void(array, types.intp, types.intp), emit


@operation
def add_shared(_: Any, array: Any, index: Any, amount: Any) -> Any:
    """Add to `array[index]` in one step, and return what it held before."""

    def emit(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        pointer = element_pointer(context, builder, array, arguments[0], arguments[1], 1)
        before = builder.atomic_rmw("add", pointer, builder.trunc(arguments[2], INT32), "acq_rel")
        return builder.sext(before, arguments[1].type)

    return types.intp(array, types.intp, types.intp), emit


@operation
def _hang(_: Any, parents: Any, root: Any, under: Any) -> Any:
    """Give `root` a parent, unless another thread just has. Returns whether it did."""

    def emit(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        pointer = element_pointer(context, builder, parents, arguments[0], arguments[1], 1)
        old, new = (builder.trunc(value, INT32) for value in arguments[1:])
        return builder.extract_value(builder.cmpxchg(pointer, old, new, "acq_rel", "acquire"), 1)

    return types.boolean(parents, types.intp, types.intp), emit


@inline
def find(parents: IntArray, member: int) -> int:
    """The root of a member's set. The path to it is halved on the way."""
    while True:
        parent: int = read_shared(parents, member)
        grandparent = read_shared(parents, parent)
        if parent == grandparent:
            return parent
        write_shared(parents, member, grandparent)
        member = grandparent


@inline
def unite(parents: IntArray, a: int, b: int) -> int:
    """Join the sets of two members, and return the root."""
    while True:
        a, b = find(parents, a), find(parents, b)
        if a == b or _hang(parents, max(a, b), min(a, b)):
            return min(a, b)


@kernel
def flatten(parents: IntArray) -> None:
    """Point every member at its root, once the threads have finished."""
    for member in range(len(parents)):
        parents[member] = parents[parents[member]]
