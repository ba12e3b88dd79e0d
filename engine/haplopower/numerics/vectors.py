"""Eight numbers at once, for the hottest loops, and those that are too short or irregular for LLVM.

LLVM's own vector loops are half as wide as some processors allow, and spend much of a short row on its ends. A loop
here is `for i in range(0, n, WIDTH)`, with `left = n - i`: `load` gives 0 beyond the end, where `store` writes nothing.
Vectors have arithmetic, `<` and `>`, with each other and with numbers. Rows must be contiguous. `as_vectors` gives
an array of vectors, which is indexed like any other, and can be passed on but not returned.

Each function's body says in NumPy what it does. Compiled code gets the instructions that its decorator names.
"""

import math
import operator
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from haplopower.numerics.arrays import Flags, Floats

F = TypeVar("F", bound=Callable[..., Any])
Vector = Floats
Vectors = Floats  # an array of them
Place = int | np.int64  # given a plain constant, Numba would compile a function once for each value
WIDTH = 8
FRACTION_BITS, EXPONENT_BIAS = 52, 1023  # of a float64
ONE_BITS, ROOT_HALF_BITS = np.array([1.0, math.sqrt(0.5)]).view(np.uint64)

_INT, _LONG, _DOUBLE = ir.IntType(32), ir.IntType(64), ir.DoubleType()
_DOUBLES, _LONGS, _INTS = (ir.VectorType(kind, WIDTH) for kind in (_DOUBLE, _LONG, _INT))
_ZEROS = ir.Constant(_DOUBLES, None)


class _VectorType(types.Type):
    def __init__(self) -> None:
        super().__init__("Vector")


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _DOUBLES)


class _MaskType(types.Type):
    def __init__(self) -> None:
        super().__init__("Mask")


@register_model(_MaskType)
class _MaskModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, ir.VectorType(ir.IntType(1), WIDTH))


_VECTOR, _MASK, _ROW = _VectorType(), _MaskType(), types.float64[::1]


def _repeated(builder: Any, value: Any) -> Any:
    empty = ir.Constant(ir.VectorType(value.type, WIDTH), None)
    return builder.shuffle_vector(builder.insert_element(empty, value, _INT(0)), empty, ir.Constant(_INTS, None))


def _call(builder: Any, name: str, result: Any, *values: Any) -> Any:
    kind = ir.FunctionType(result, [value.type for value in values])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), values)


def _fits(given: Any, wanted: Any) -> bool:
    if wanted == _ROW:
        return isinstance(given, types.Array) and (given.dtype, given.ndim, given.layout) == (types.float64, 1, "C")
    if wanted == _VECTOR:
        return given == _VECTOR or isinstance(given, types.Float | types.Integer)
    if wanted == _MASK:
        return bool(given == _MASK)
    return isinstance(given, types.Integer)


def _compiled_as(emit: Callable[..., Any], result: Any, *wanted: Any, needs_vector: bool = False) -> Callable[[F], F]:
    """`emit` takes the context, the builder and the arguments. A number in place of a vector is repeated."""

    def converted(context: Any, builder: Any, value: Any, given: Any, own: Any) -> Any:
        if own == _ROW:
            return context.make_array(given)(context, builder, value)
        if own == _VECTOR:
            return value if given == own else _repeated(builder, context.cast(builder, value, given, types.float64))
        return context.cast(builder, value, given, own)

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        arguments = zip(values, signature.args, wanted, strict=True)
        return emit(context, builder, *(converted(context, builder, *own) for own in arguments))

    def result_for(*given: Any) -> Any:
        return result if all(map(_fits, given, wanted)) and (_VECTOR in given or not needs_vector) else None

    typers = {  # Numba reads their parameters
        1: lambda a: result_for(a),
        2: lambda a, b: result_for(a, b),
        3: lambda a, b, c: result_for(a, b, c),
        4: lambda a, b, c, d: result_for(a, b, c, d),
    }

    def register(function: F) -> F:
        type_callable(function)(lambda _: typers[len(wanted)])
        if needs_vector:  # an operator, whose other meanings must stand
            for kinds in ((_VectorType, _VectorType), (_VectorType, types.Number), (types.Number, _VectorType)):
                lower_builtin(function, *kinds)(lower)
        else:
            lower_builtin(function, *[types.Any] * len(wanted))(lower)
        return function

    return register


def _arithmetic(name: str) -> Callable[..., Any]:
    return lambda _, builder, a, b: getattr(builder, name)(a, b)


def _comparison(sign: str) -> Callable[..., Any]:
    return lambda _, builder, a, b: builder.fcmp_ordered(sign, a, b)


for _name, _instruction in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    for _operator in (getattr(operator, _name), getattr(operator, f"i{_name}")):
        _compiled_as(_arithmetic(_instruction), _VECTOR, _VECTOR, _VECTOR, needs_vector=True)(_operator)
for _operator, _sign in {operator.gt: ">", operator.lt: "<"}.items():
    _compiled_as(_comparison(_sign), _MASK, _VECTOR, _VECTOR, needs_vector=True)(_operator)


def _has_masks(context: Any) -> bool:
    """Other processors are slow to load or store part of a vector, so there the end of a row is copied."""
    return "+avx512f" in context.codegen().magic_tuple()[2]


def _mask(builder: Any, left: Any) -> Any:
    return builder.icmp_signed(">", _repeated(builder, left), ir.Constant(_LONGS, list(range(WIDTH))))


def _used(builder: Any, left: Any) -> Any:
    return builder.select(builder.icmp_signed("<", left, _LONG(WIDTH)), left, _LONG(WIDTH))


def _address(context: Any, builder: Any, row: Any, place: Any, left: Any) -> Any:
    if context.enable_boundscheck:
        for end in (place, builder.add(place, builder.sub(_used(builder, left), _LONG(1)))):
            cgutils.do_boundscheck(context, builder, end, row.nitems)
    return builder.bitcast(builder.gep(row.data, [place]), _DOUBLES.as_pointer())


def _load(context: Any, builder: Any, row: Any, place: Any, left: Any) -> Any:
    address = _address(context, builder, row, place, left)
    if _has_masks(context):
        return _call(builder, "llvm.masked.load.v8f64.p0", _DOUBLES, address, _INT(8), _mask(builder, left), _ZEROS)
    part, start = cgutils.alloca_once(builder, _DOUBLES), builder.block
    with builder.if_then(builder.icmp_signed("<", left, _LONG(WIDTH)), likely=False):
        builder.store(_ZEROS, part)
        cgutils.raw_memcpy(builder, part, address, left, 8)
        copied = builder.block
    source = builder.phi(address.type)
    source.add_incoming(address, start)
    source.add_incoming(part, copied)
    return builder.load(source, align=8)


def _store(context: Any, builder: Any, row: Any, place: Any, left: Any, values: Any) -> Any:
    address = _address(context, builder, row, place, left)
    if _has_masks(context):
        _call(builder, "llvm.masked.store.v8f64.p0", ir.VoidType(), values, address, _INT(8), _mask(builder, left))
        return context.get_dummy_value()
    part = cgutils.alloca_once(builder, _DOUBLES)
    with builder.if_else(builder.icmp_signed("<", left, _LONG(WIDTH)), likely=False) as (at_the_end, whole):
        with at_the_end:
            builder.store(values, part)
            cgutils.raw_memcpy(builder, address, part, left, 8)
        with whole:
            builder.store(values, address, align=8)
    return context.get_dummy_value()


def _prefetch(context: Any, builder: Any, row: Any, place: Any) -> Any:
    to_read, second_level, data = _INT(0), _INT(2), _INT(1)
    _call(builder, "llvm.prefetch.p0", ir.VoidType(), builder.gep(row.data, [place]), to_read, second_level, data)
    return context.get_dummy_value()


def _each(name: str) -> Callable[..., Any]:
    return lambda _, builder, values: _call(builder, f"llvm.{name}.v8f64", _DOUBLES, values)


def _either(comparison: str) -> Callable[..., Any]:
    return lambda _, builder, a, b: builder.select(builder.fcmp_ordered(comparison, a, b), a, b)


def _folded(join: Callable[..., Any]) -> Callable[..., Any]:
    def emit(context: Any, builder: Any, values: Any) -> Any:
        while (half := values.type.count // 2) > 0:
            sides = (ir.Constant(ir.VectorType(_INT, half), list(range(k, k + half))) for k in (0, half))
            values = join(context, builder, *(builder.shuffle_vector(values, values, side) for side in sides))
        return builder.extract_element(values, _INT(0))

    return emit


def _any_lane(_: Any, builder: Any, mask: Any) -> Any:
    byte = ir.IntType(WIDTH)
    return builder.icmp_unsigned("!=", builder.bitcast(mask, byte), byte(0))


def _longs(value: int) -> Any:
    return ir.Constant(_LONGS, [int(value)] * WIDTH)


def _power_of_two(_: Any, builder: Any, powers: Any) -> Any:
    """Adding 2^52 leaves the biased exponent in the low bits, from where a shift puts it in its place."""
    biased = builder.fadd(powers, ir.Constant(_DOUBLES, [float(2**FRACTION_BITS + EXPONENT_BIAS)] * WIDTH))
    return builder.bitcast(builder.shl(builder.bitcast(biased, _LONGS), _longs(FRACTION_BITS)), _DOUBLES)


def _split(context: Any, builder: Any, values: Any) -> Any:
    words = builder.add(builder.bitcast(values, _LONGS), _longs(ONE_BITS - ROOT_HALF_BITS))
    powers = builder.sub(builder.lshr(words, _longs(FRACTION_BITS)), _longs(EXPONENT_BIAS))
    rests = builder.add(builder.and_(words, _longs(2**FRACTION_BITS - 1)), _longs(ROOT_HALF_BITS))
    both = builder.bitcast(rests, _DOUBLES), builder.sitofp(builder.trunc(powers, _INTS), _DOUBLES)
    return context.make_tuple(builder, types.UniTuple(_VECTOR, 2), both)


@_compiled_as(_load, _VECTOR, _ROW, types.int64, types.int64)
def load(row: Floats, place: Place, left: int) -> Vector:
    """`left` is at least 1."""
    return np.pad(row[place : place + min(left, WIDTH)], (0, max(0, WIDTH - left)))


@_compiled_as(_store, types.none, _ROW, types.int64, types.int64, _VECTOR)
def store(row: Floats, place: Place, left: int, values: Vector | float) -> None:
    row[place : place + min(left, WIDTH)] = repeated(values)[:left]


@_compiled_as(_prefetch, types.none, _ROW, types.int64)
def prefetch(row: Floats, place: Place) -> None:
    """Start to bring it into the cache. It may lie beyond the row."""


@_compiled_as(lambda _, builder, values: values, _VECTOR, _VECTOR)
def repeated(value: Vector | float) -> Vector:
    return np.full(WIDTH, value, float)


@_compiled_as(_each("sqrt"), _VECTOR, _VECTOR)
def sqrt(values: Vector) -> Vector:
    return np.sqrt(values)


@_compiled_as(_each("fabs"), _VECTOR, _VECTOR)
def size_of(values: Vector) -> Vector:
    return np.abs(values)


@_compiled_as(_each("floor"), _VECTOR, _VECTOR)
def floor(values: Vector) -> Vector:
    return np.floor(values)


@_compiled_as(_either("<"), _VECTOR, _VECTOR, _VECTOR)
def smaller(a: Vector, b: Vector | float) -> Vector:
    return np.where(a < b, a, b)


@_compiled_as(_either(">"), _VECTOR, _VECTOR, _VECTOR)
def larger(a: Vector, b: Vector | float) -> Vector:
    return np.where(a > b, a, b)


@_compiled_as(lambda _, builder, mask, a, b: builder.select(mask, a, b), _VECTOR, _MASK, _VECTOR, _VECTOR)
def where(mask: Flags, a: Vector | float, b: Vector | float) -> Vector:
    return np.where(mask, a, b)


@_compiled_as(_any_lane, types.boolean, _MASK)
def any_lane(mask: Flags) -> bool:
    return bool(mask.any())


@_compiled_as(_folded(_arithmetic("fadd")), types.float64, _VECTOR)
def summed(values: Vector) -> float:
    return float(values.sum())


@_compiled_as(_folded(_arithmetic("fmul")), types.float64, _VECTOR)
def product(values: Vector) -> float:
    return float(values.prod())


@_compiled_as(_folded(_either(">")), types.float64, _VECTOR)
def largest(values: Vector) -> float:
    return float(values.max())


@_compiled_as(_power_of_two, _VECTOR, _VECTOR)
def power_of_two(powers: Vector) -> Vector:
    """Of whole numbers within ±1,022."""
    return 2.0**powers


@_compiled_as(_split, types.UniTuple(_VECTOR, 2), _VECTOR)
def split(values: Vector) -> tuple[Vector, Vector]:
    """Positive numbers as rests between √½ and √2, and the powers of two that multiply them."""
    powers = np.floor(np.log2(values) + 0.5)
    return values / 2.0**powers, powers


def as_vectors(rows: Floats) -> Vectors:
    """A view of contiguous rows of floats, as rows of an eighth as many vectors."""
    return rows.reshape(len(rows), -1, WIDTH)


@type_callable(as_vectors)
def _type_as_vectors(context: Any) -> Any:
    return lambda rows: types.Array(_VECTOR, 2, "C", aligned=False) if rows == types.float64[:, ::1] else None


@lower_builtin(as_vectors, types.Array)
def _lower_as_vectors(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    rows = context.make_array(signature.args[0])(context, builder, values[0])
    view = context.make_array(signature.return_type)(context, builder)
    (count, length), (stride, _) = (cgutils.unpack_tuple(builder, own) for own in (rows.shape, rows.strides))
    shape, size = [count, builder.udiv(length, length.type(WIDTH))], length.type(8 * WIDTH)
    data = builder.bitcast(rows.data, view.data.type)
    context.populate_array(view, data=data, shape=shape, strides=[stride, size], itemsize=size, meminfo=rows.meminfo)
    if context.enable_nrt:
        context.nrt.incref(builder, signature.return_type, view._getvalue())
    return view._getvalue()
