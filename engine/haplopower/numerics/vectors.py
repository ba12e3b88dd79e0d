"""Eight floats that compiled code treats as one number, for loops that are too short or irregular to vectorise.

A vector has arithmetic and `<` and `>`, with another or with a float. An array of them is indexed like any other, and
can be passed on, but not returned. LLVM uses whatever registers the processor has. Each function's body says in NumPy
what its compiled form does.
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
from haplopower.numerics.jit import inline, routine
from haplopower.numerics.special import EXPONENT_BIAS, FRACTION_BITS, small_exp

F = TypeVar("F", bound=Callable[..., Any])
Vector = Floats
Vectors = Floats  # an array of them
WIDTH = 8
_BYTES = 8 * WIDTH
_FARTHEST = 300.0  # as in special.py
_LOG_2, _LOG2_E = math.log(2), math.log2(math.e)
_ARCTANH = tuple(2.0 / power for power in range(17, 0, -2))  # of 2 arctanh(x) / x, in falling powers of x²
_ROOT_HALF = int(np.float64(math.sqrt(0.5)).view(np.int64))


class _VectorType(types.Type):
    pass


class _MaskType(types.Type):
    pass


_VECTOR, _MASK = _VectorType("Vector"), _MaskType("Mask")
_FLOATS, _WORDS = ir.VectorType(ir.DoubleType(), WIDTH), ir.VectorType(ir.IntType(64), WIDTH)
register_model(_VectorType)(lambda manager, own: models.PrimitiveModel(manager, own, _FLOATS))
register_model(_MaskType)(lambda manager, own: models.PrimitiveModel(manager, own, ir.VectorType(ir.IntType(1), WIDTH)))


def _all(kind: ir.VectorType, value: float) -> ir.Constant:
    return ir.Constant(kind, [value] * WIDTH)


def _define(function: Any, arguments: tuple[Any, ...], result: Any, build: Callable[..., Any]) -> None:
    """`build` takes LLVM's builder and the values. A float that stands for a vector is repeated first."""

    def suits(given: Any, wanted: Any) -> bool:
        return bool(given == wanted or (wanted == _VECTOR and given == types.float64))

    def result_of(*given: Any) -> Any:
        takes_floats = function.__module__ == __name__  # an operator on floats alone is Numba's own
        if (takes_floats or _VECTOR in given) and all(map(suits, map(types.unliteral, given), arguments)):
            return result
        return None

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        def repeated(value: Any) -> Any:
            first = builder.insert_element(_all(_FLOATS, 0.0), value, ir.IntType(32)(0))
            return builder.shuffle_vector(first, first, _all(ir.VectorType(ir.IntType(32), WIDTH), 0))

        return build(builder, *(repeated(own) if own.type == ir.DoubleType() else own for own in values))

    typers = (lambda a: result_of(a), lambda a, b: result_of(a, b), lambda a, b, c: result_of(a, b, c))
    type_callable(function)(lambda context: typers[len(arguments) - 1])  # Numba reads the names of a typer's arguments
    if function.__module__ == __name__:
        lower_builtin(function, types.VarArg(types.Any))(lower)
    elif len(arguments) == 1:
        lower_builtin(function, _VECTOR)(lower)
    else:
        for given in ((_VECTOR, _VECTOR), (_VECTOR, types.float64), (types.float64, _VECTOR)):
            lower_builtin(function, *given)(lower)


def _compiled(arguments: tuple[Any, ...], result: Any, build: Callable[..., Any]) -> Callable[[F], F]:
    def decorate(function: F) -> F:
        _define(function, arguments, result, build)
        return function

    return decorate


def _call(builder: Any, name: str, vector: Any) -> Any:
    kind = ir.FunctionType(_FLOATS, [_FLOATS])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{WIDTH}f64"), [vector])


def _build_sum(builder: Any, vector: Any) -> Any:
    for half in (4, 2, 1):
        order = ir.Constant(ir.VectorType(ir.IntType(32), WIDTH), [lane ^ half for lane in range(WIDTH)])
        vector = builder.fadd(vector, builder.shuffle_vector(vector, vector, order))
    return builder.extract_element(vector, ir.IntType(32)(0))


def _build_any(builder: Any, mask: Any) -> Any:
    return builder.icmp_unsigned("!=", builder.bitcast(mask, ir.IntType(WIDTH)), ir.IntType(WIDTH)(0))


def _build_power(builder: Any, whole: Any) -> Any:
    """Adding 2^52 leaves the biased exponent in the low bits, from where a shift makes it a power of two."""
    biased = builder.bitcast(builder.fadd(whole, _all(_FLOATS, 2.0**FRACTION_BITS + EXPONENT_BIAS)), _WORDS)
    return builder.bitcast(builder.shl(biased, _all(_WORDS, FRACTION_BITS)), _FLOATS)


def _build_exponent(builder: Any, vector: Any) -> Any:
    words = builder.sub(builder.bitcast(vector, _WORDS), _all(_WORDS, _ROOT_HALF))
    return builder.sitofp(builder.ashr(words, _all(_WORDS, FRACTION_BITS)), _FLOATS)


_TWO = (_VECTOR, _VECTOR)
for _name, _instruction in (("add", "fadd"), ("sub", "fsub"), ("mul", "fmul"), ("truediv", "fdiv")):
    for _operator in (_name, f"i{_name}"):
        _define(getattr(operator, _operator), _TWO, _VECTOR, getattr(ir.IRBuilder, _instruction))
_define(operator.gt, _TWO, _MASK, lambda builder, a, b: builder.fcmp_ordered(">", a, b))
_define(operator.lt, _TWO, _MASK, lambda builder, a, b: builder.fcmp_ordered("<", a, b))
_define(abs, (_VECTOR,), _VECTOR, lambda builder, a: _call(builder, "fabs", a))


@_compiled((_VECTOR,), _VECTOR, lambda builder, value: value)
def repeat(value: float) -> Vector:
    return np.full(WIDTH, value)


@_compiled((_MASK, *_TWO), _VECTOR, ir.IRBuilder.select)
def where(mask: Flags, a: Vector | float, b: Vector | float) -> Vector:
    return np.where(mask, a, b)


@_compiled(_TWO, _VECTOR, lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))
def larger(a: Vector | float, b: Vector | float) -> Vector:
    return np.where(a > b, a, b)


@_compiled(_TWO, _VECTOR, lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b))
def smaller(a: Vector | float, b: Vector | float) -> Vector:
    return np.where(a < b, a, b)


@_compiled((_MASK,), types.boolean, _build_any)
def any_lane(mask: Flags) -> bool:
    return bool(mask.any())


@_compiled((_VECTOR,), types.float64, _build_sum)
def sum_lanes(vector: Vector) -> float:
    return float(vector.sum())


@_compiled((_VECTOR,), _VECTOR, lambda builder, a: _call(builder, "sqrt", a))
def sqrt(vector: Vector) -> Vector:
    return np.sqrt(vector)


@_compiled((_VECTOR,), _VECTOR, lambda builder, a: _call(builder, "floor", a))
def _floor(vector: Vector) -> Vector:
    return np.floor(vector)


@_compiled((_VECTOR,), _VECTOR, _build_power)
def _power_of_two(whole: Vector) -> Vector:
    return 2.0**whole


@_compiled((_VECTOR,), _VECTOR, _build_exponent)
def _nearest_exponent(vector: Vector) -> Vector:
    return np.rint(np.log2(vector))


@inline
def exp(x: Vector) -> Vector:
    """To 1e-13, with x held to ±300."""
    x = smaller(larger(x, -_FARTHEST), _FARTHEST)
    power = _floor(x * _LOG2_E + 0.5)
    return _power_of_two(power) * small_exp(x - power * _LOG_2)  # type: ignore[arg-type]


@inline
def log(x: Vector) -> Vector:
    """To 1e-15, of numbers within 1e±307. NaN unless x is positive."""
    power = _nearest_exponent(x)
    nearest = _power_of_two(power)
    ratio, series = (x - nearest) / (x + nearest), repeat(0.0)
    for term in _ARCTANH:
        series = series * (ratio * ratio) + term
    return where(x > 0.0, power * _LOG_2 + ratio * series, math.nan)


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
    shape, size = [count, builder.udiv(length, length.type(WIDTH))], length.type(_BYTES)
    data = builder.bitcast(rows.data, view.data.type)
    context.populate_array(view, data=data, shape=shape, strides=[stride, size], itemsize=size, meminfo=rows.meminfo)
    if context.enable_nrt:
        context.nrt.incref(builder, signature.return_type, view._getvalue())
    return view._getvalue()


@routine
def aligned_rows(count: np.int64, vectors: int) -> Floats:
    """Empty rows of floats for so many vectors, of which none straddles two cache lines."""
    room = np.empty((count * vectors + 1) * WIDTH)
    skipped = -np.int64(room.ctypes.data) % _BYTES // 8
    return room[skipped : skipped + count * vectors * WIDTH].reshape((count, vectors * WIDTH))
