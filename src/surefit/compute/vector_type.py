"""The SIMD vector as a Numba type, with its operators.

Only generic LLVM operations are emitted, so the same code compiles for any CPU. Vectors combine with
`+ - * /`, compare to give masks, and masks combine with `& | ~`. A scalar beside a vector is converted
to the vector's precision and stands in every lane. `vector[i]` reads one lane.
"""

import operator
from collections.abc import Callable, Sequence
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from surefit.compute.cpu import REGISTER_BYTES

#: A vector is two registers wide: enough independent work to hide the latency of each instruction.
VECTOR_BYTES = 2 * REGISTER_BYTES

INT32 = ir.IntType(32)


class VectorType(types.Type):  # type: ignore[misc]
    def __init__(self, dtype: Any, lanes: int | None = None) -> None:
        self.dtype = dtype
        self.lanes = lanes or VECTOR_BYTES * 8 // dtype.bitwidth
        super().__init__(f"Vector({dtype} x {self.lanes})")

    @property
    def mask(self) -> VectorType:
        return VectorType(types.boolean, self.lanes)


@register_model(VectorType)
class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, vector: VectorType) -> None:
        element = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, vector.lanes))


def operation(define: Callable[..., Any]) -> Callable[..., Any]:
    """Numba's `@intrinsic`: given the arguments' types, `define` returns a signature and an emitter."""
    return intrinsic(define)  # type: ignore[no-any-return]


def shuffle(builder: Any, first: Any, second: Any, picks: Sequence[int]) -> Any:
    return builder.shuffle_vector(first, second, ir.Constant(ir.VectorType(INT32, len(picks)), list(picks)))


def broadcast(builder: Any, scalar: Any, lanes: int) -> Any:
    blank = ir.Constant(ir.VectorType(scalar.type, lanes), ir.Undefined)
    return shuffle(builder, builder.insert_element(blank, scalar, INT32(0)), blank, [0] * lanes)


def as_vector(context: Any, builder: Any, value: Any, kind: Any, target: VectorType) -> Any:
    """A scalar, or a vector of as many lanes, converted to `target`."""
    if not isinstance(kind, VectorType):
        return broadcast(builder, context.cast(builder, value, kind, target.dtype), target.lanes)
    if kind == target:
        return value
    if kind.lanes != target.lanes:
        raise TypeError(f"cannot convert {kind} to {target}")
    wider = target.dtype.bitwidth > kind.dtype.bitwidth
    if isinstance(kind.dtype, types.Integer):
        resize = builder.sext if wider else builder.trunc
        convert = resize if isinstance(target.dtype, types.Integer) else builder.sitofp
    else:
        resize = builder.fpext if wider else builder.fptrunc
        convert = builder.fptosi if isinstance(target.dtype, types.Integer) else resize
    return convert(value, context.get_value_type(target))


def as_vectors(context: Any, builder: Any, values: Any, kinds: Any, target: VectorType) -> list[Any]:
    return [as_vector(context, builder, *pair, target) for pair in zip(values, kinds, strict=True)]


def common_vector(*kinds: Any) -> VectorType | None:
    """The one vector type among `kinds`, if all the others are scalars."""
    vectors = {kind for kind in kinds if not isinstance(kind, types.Number | types.Boolean)}
    vector = vectors.pop() if len(vectors) == 1 else None
    return vector if isinstance(vector, VectorType) else None


def call_llvm(builder: Any, name: str, *vectors: Any) -> Any:
    kind = vectors[0].type
    signature = ir.FunctionType(kind, [kind] * len(vectors))
    full_name = f"llvm.{name}.v{kind.count}{kind.element.intrinsic_name}"
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, full_name), vectors)


def element_pointer(context: Any, builder: Any, kind: Any, array: Any, offset: Any, count: Any) -> Any:
    """The address of `count` values of a C-ordered array, checked when `NUMBA_BOUNDSCHECK` is on."""
    if kind.layout != "C":
        raise TypeError(f"vector access needs a C-ordered array, not {kind}")
    parts = context.make_array(kind)(context, builder, array)
    if context.enable_boundscheck:
        count = offset.type(count) if isinstance(count, int) else count
        starts = builder.add(builder.sub(parts.nitems, count), offset.type(1))
        cgutils.do_boundscheck(context, builder, offset, starts)
    return builder.gep(parts.data, [offset])


def read_vector(builder: Any, pointer: Any, lanes: int) -> Any:
    vector = ir.VectorType(pointer.type.pointee, lanes)
    return builder.load(builder.bitcast(pointer, vector.as_pointer()), align=1)


def _binary(symbol: Any, on_floats: Any, on_integers: Any, *, compares: bool = False) -> None:
    def result(a: Any, b: Any) -> Any:
        vector = common_vector(a, b)
        return vector.mask if compares and vector else vector

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = next(kind for kind in signature.args if isinstance(kind, VectorType))
        instruction = on_floats if isinstance(vector.dtype, types.Float) else on_integers
        return instruction(builder, *as_vectors(context, builder, arguments, signature.args, vector))

    type_callable(symbol)(lambda context: result)
    for pair in ((VectorType, VectorType), (VectorType, types.Number), (types.Number, VectorType)):
        lower_builtin(symbol, *pair)(emit)


def _comparison(symbol: Any, sign: str) -> None:
    on_floats = ir.IRBuilder.fcmp_unordered if sign == "!=" else ir.IRBuilder.fcmp_ordered
    _binary(
        symbol,
        lambda builder, a, b: on_floats(builder, sign, a, b),
        lambda builder, a, b: builder.icmp_signed(sign, a, b),
        compares=True,
    )


def _unary(symbol: Any, instruction: Any) -> None:
    type_callable(symbol)(lambda context: lambda a: common_vector(a))
    lower_builtin(symbol, VectorType)(lambda context, builder, _, arguments: instruction(builder, *arguments))


def _define_operators() -> None:
    emit = ir.IRBuilder
    for name, on_floats, on_integers in (
        ("add", emit.fadd, emit.add),
        ("sub", emit.fsub, emit.sub),
        ("mul", emit.fmul, emit.mul),
        ("truediv", emit.fdiv, None),
        ("and", None, emit.and_),
        ("or", None, emit.or_),
        ("lshift", None, emit.shl),
        ("rshift", None, emit.ashr),
    ):
        _binary(getattr(operator, f"__{name}__"), on_floats, on_integers)
        _binary(getattr(operator, f"__i{name}__"), on_floats, on_integers)
    for name, sign in {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "==", "ne": "!="}.items():
        _comparison(getattr(operator, name), sign)
    _unary(operator.neg, emit.fneg)
    _unary(operator.invert, lambda builder, a: builder.xor(a, ir.Constant(a.type, -1)))
    _unary(abs, lambda builder, a: call_llvm(builder, "fabs", a))
    type_callable(operator.getitem)(lambda context: lambda a, i: a.dtype if common_vector(a) else None)
    lower_builtin(operator.getitem, VectorType, types.Integer)(
        lambda context, builder, _, arguments: builder.extract_element(*arguments)
    )


_define_operators()
