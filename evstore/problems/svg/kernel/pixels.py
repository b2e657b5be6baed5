"""The 8 x 8 pixels of a tile as one value, column by column, which LLVM keeps in vector registers.

Sums and products are plain IEEE arithmetic in a fixed order, so every processor gives the same bits.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir  # type: ignore[import-untyped]
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

Pixels = Any
SIDE, AREA = 8, 64

_FLOATS = ir.VectorType(ir.FloatType(), AREA)
_INDEX = ir.IntType(32)


class _PixelsType(types.Type):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__(name="Pixels")


_PIXELS = _PixelsType()
register_model(_PixelsType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _FLOATS))


def _shuffle(builder: Any, value: Any, sources: list[int]) -> Any:
    """A source past the last pixel reads as zero."""
    order = ir.Constant(ir.VectorType(_INDEX, len(sources)), sources)
    return builder.shuffle_vector(value, ir.Constant(value.type, None), order)


def _spread(context: Any, builder: Any, value: Any, kind: Any) -> Any:
    if kind == _PIXELS:
        return value
    single = context.cast(builder, value, kind, types.float32)
    return _shuffle(
        builder, builder.insert_element(ir.Constant(_FLOATS, None), single, _INDEX(0)), [0] * AREA
    )


def _unary(emit: Callable[[Any, Any], Any], result: Any = _PIXELS) -> Any:
    def typer(_: Any, a: Any) -> Any:
        return result(a), lambda context, builder, _, args: emit(
            builder, _spread(context, builder, args[0], a)
        )

    return intrinsic(typer)


def _binary(emit: Callable[[Any, Any, Any], Any]) -> Any:
    def typer(_: Any, a: Any, b: Any) -> Any:
        def generate(context: Any, builder: Any, _: Any, args: Any) -> Any:
            return emit(builder, _spread(context, builder, args[0], a), _spread(context, builder, args[1], b))

        return _PIXELS(a, b), generate

    return intrinsic(typer)


def _builtin(name: str) -> Any:
    def emit(builder: Any, value: Any) -> Any:
        kind = ir.FunctionType(_FLOATS, [_FLOATS])
        return builder.call(
            cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v64f32"), [value]
        )

    return _unary(emit)


def _moved(source: Callable[[int, int], int]) -> Any:
    sources = [source(x, y) for x in range(SIDE) for y in range(SIDE)]
    return _unary(lambda builder, value: _shuffle(builder, value, sources))


def _total(builder: Any, value: Any) -> Any:
    for half in (32, 16, 8, 4, 2, 1):
        low, high = (_shuffle(builder, value, list(range(start, start + half))) for start in (0, half))
        value = builder.fadd(low, high)
    return builder.fpext(builder.extract_element(value, _INDEX(0)), ir.DoubleType())


def _address(context: Any, builder: Any, kind: Any, array: Any) -> Any:
    data = context.make_array(kind)(context, builder, array).data
    return builder.bitcast(data, ir.VectorType(context.get_data_type(kind.dtype), AREA).as_pointer())


def _load(_: Any, array: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, args: Any) -> Any:
        value = builder.load(_address(context, builder, array, args[0]), align=1)
        if array.dtype == types.float32:
            return value
        return (builder.sitofp if array.dtype.signed else builder.uitofp)(value, _FLOATS)

    return _PIXELS(array), generate


def _store(_: Any, array: Any, pixels: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, args: Any) -> None:
        address, value = (
            _address(context, builder, array, args[0]),
            _spread(context, builder, args[1], pixels),
        )
        if array.dtype != types.float32:
            whole = builder.fptosi(value, ir.VectorType(_INDEX, AREA))
            value = builder.trunc(whole, ir.VectorType(context.get_data_type(array.dtype), AREA))
        builder.store(value, address, align=1)

    return types.none(array, pixels), generate


def _arithmetic(operation: Any, instruction: str) -> None:
    def lowered(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        a, b = (_spread(context, builder, *given) for given in zip(args, signature.args, strict=True))
        return getattr(builder, instruction)(a, b)

    type_callable(operation)(lambda _: lambda a, b: _PIXELS if _PIXELS in (a, b) else None)
    for pair in ((_PixelsType, _PixelsType), (_PixelsType, types.Number), (types.Number, _PixelsType)):
        lower_builtin(operation, *pair)(lowered)


load, store = intrinsic(_load), intrinsic(_store)
spread = _unary(lambda _, value: value)
total = _unary(_total, types.float64)
absolute, root, rounded, floor = (_builtin(name) for name in ("fabs", "sqrt", "rint", "floor"))
least = _binary(lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b))
most = _binary(lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))
right = _moved(lambda x, y: min(x + 1, SIDE - 1) * SIDE + y)
below = _moved(lambda x, y: x * SIDE + min(y + 1, SIDE - 1))
last_column = _moved(lambda _, y: (SIDE - 1) * SIDE + y)
first_pixel = _unary(lambda builder, value: builder.extract_element(value, _INDEX(0)), types.float32)


def _running(builder: Any, value: Any) -> Any:
    for step in (SIDE, 2 * SIDE, 4 * SIDE):
        earlier = [index - step if index >= step else AREA for index in range(AREA)]
        value = builder.fadd(value, _shuffle(builder, value, earlier))
    return value


def _any(builder: Any, value: Any) -> Any:
    differs = builder.fcmp_ordered("!=", value, ir.Constant(_FLOATS, None))
    return builder.icmp_unsigned("!=", builder.bitcast(differs, ir.IntType(AREA)), ir.IntType(AREA)(0))


running_sum = _unary(_running)
nonzero = _unary(_any, types.boolean)

_arithmetic(operator.add, "fadd")
_arithmetic(operator.sub, "fsub")
_arithmetic(operator.mul, "fmul")
_arithmetic(operator.truediv, "fdiv")
