"""Short vectors for Numba kernels.

LLVM does not vectorise loops as short as an attention head, so kernels say it outright: `load` some lanes of a row,
combine them with the usual operators, and `store` them. LLVM maps each vector to the registers that the processor has.
Nothing here checks bounds.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from tolka.backends.cpu.compiling import inlined

FEATURES = set(cpu_target.target_context.codegen().magic_tuple()[2].split(","))
F32, I32, I16, I8 = ir.FloatType(), ir.IntType(32), ir.IntType(16), ir.IntType(8)


def lanes_for(width: int, most: int = 16) -> int:
    """The widest vector that divides a row, so that no kernel needs code for a remainder."""
    return math.gcd(width, most)


class Vector(types.Type):
    def __init__(self, lanes: int, integer: bool = False) -> None:
        self.lanes, self.integer = lanes, integer
        super().__init__(f"{'int32' if integer else 'float32'}x{lanes}")

    @property
    def llvm(self) -> ir.VectorType:
        return ir.VectorType(I32 if self.integer else F32, self.lanes)


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        super().__init__(manager, vector, vector.llvm)


def instruction(result: Callable[..., Any]) -> Callable[[Callable[..., Any]], Any]:
    """Declare `emit(context, builder, signature, *values)` as a function for kernels; `result` gives its type."""

    def declare(emit: Callable[..., Any]) -> Any:
        @intrinsic(prefer_literal=True)
        def typed(_typing: Any, *arguments: Any) -> Any:
            def lower(context: Any, builder: Any, _signature: Any, packed: Any) -> Any:
                return emit(context, builder, signature, *cgutils.unpack_tuple(builder, packed[0]))

            signature = result(*arguments)(*arguments)
            return signature.return_type(types.StarArgTuple.from_types(arguments)), lower

        return typed

    return declare


def call(builder: Any, name: str, result: Any, *values: Any) -> Any:
    kind = ir.FunctionType(result, [value.type for value in values])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), values)


def _pick(builder: Any, first: Any, second: Any, lanes: Any) -> Any:
    lanes = list(lanes)
    return builder.shuffle_vector(first, second, ir.Constant(ir.VectorType(I32, len(lanes)), lanes))


def _repeat(builder: Any, scalar: Any, lanes: int) -> Any:
    single = builder.insert_element(ir.Constant(ir.VectorType(scalar.type, 1), None), scalar, I32(0))
    return _pick(builder, single, single, [0] * lanes)


def _as_vector(context: Any, builder: Any, value: Any, kind: Any, lanes: int) -> Any:
    if isinstance(kind, Vector):
        value = builder.sitofp(value, Vector(kind.lanes).llvm) if kind.integer else value
        return value if kind.lanes == lanes else _pick(builder, value, value, [0] * lanes)  # one lane acts as a scalar
    return _repeat(builder, context.cast(builder, value, kind, types.float32), lanes)


def _address(context: Any, builder: Any, signature: Any, matrix: Any, row: Any, column: Any, lanes: int) -> Any:
    kind = signature.args[0]
    if kind.layout != "C" or kind.ndim != 2:
        raise TypeError("Kernels take contiguous matrices.")
    matrix = context.make_array(kind)(context, builder, matrix)
    place = cgutils.get_item_pointer(context, builder, kind, matrix, [row, column])
    return builder.bitcast(place, ir.VectorType(context.get_data_type(kind.dtype), lanes).as_pointer())


@instruction(lambda matrix, row, column, lanes: Vector(lanes.literal_value, matrix.dtype == types.int32))
def load(context: Any, builder: Any, signature: Any, matrix: Any, row: Any, column: Any, _lanes: Any) -> Any:
    """`matrix[row, column : column + lanes]`, running on into the next rows if need be.

    A uint16 matrix holds bfloat16, which is the upper half of a float32.
    """
    vector = signature.return_type
    value = builder.load(_address(context, builder, signature, matrix, row, column, vector.lanes), align=1)
    if signature.args[0].dtype == types.uint16:
        wide = builder.zext(value, ir.VectorType(I32, vector.lanes))
        return builder.bitcast(builder.shl(wide, wide.type(16)), vector.llvm)
    return value


@instruction(lambda *_: types.none)
def store(context: Any, builder: Any, signature: Any, matrix: Any, row: Any, column: Any, value: Any) -> Any:
    """The reverse of `load`. It rounds to bfloat16 for a uint16 matrix, and to whole numbers for a uint8 one."""
    lanes, dtype = signature.args[3].lanes, signature.args[0].dtype
    whole = ir.VectorType(I32, lanes)
    if dtype == types.uint16:
        value = builder.lshr(builder.add(builder.bitcast(value, whole), whole(0x8000)), whole(16))
        value = builder.trunc(value, ir.VectorType(I16, lanes))
    elif dtype == types.uint8:
        value = builder.trunc(builder.fptosi(builder.fadd(value, value.type(0.5)), whole), ir.VectorType(I8, lanes))
    builder.store(value, _address(context, builder, signature, matrix, row, column, lanes), align=1)
    return context.get_dummy_value()


@instruction(lambda *_: types.none)
def prefetch(context: Any, builder: Any, signature: Any, matrix: Any, row: Any, column: Any) -> Any:
    """Ask for a cache line ahead of its use. It may lie outside the matrix."""
    place = builder.bitcast(_address(context, builder, signature, matrix, row, column, 1), I8.as_pointer())
    call(builder, "llvm.prefetch.p0", ir.VoidType(), place, I32(0), I32(2), I32(1))
    return context.get_dummy_value()


@instruction(lambda value, lanes: Vector(lanes.literal_value))
def full(context: Any, builder: Any, signature: Any, value: Any, _lanes: Any) -> Any:
    return _as_vector(context, builder, value, signature.args[0], signature.return_type.lanes)


@instruction(lambda lanes: Vector(lanes.literal_value, integer=True))
def integer_zeros(_context: Any, _builder: Any, signature: Any, _lanes: Any) -> Any:
    return signature.return_type.llvm(0)


def _add(builder: Any, left: Any, right: Any) -> Any:
    return builder.fadd(left, right, flags=["contract"])


def _larger(builder: Any, left: Any, right: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", left, right), right, left)  # a NaN on the left survives


def _smaller(builder: Any, left: Any, right: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", left, right), right, left)


def _define_operator(function: Any, emit: Callable[..., Any]) -> None:
    @type_callable(function)
    def typing(_context: Any) -> Any:
        def result(left: Any, right: Any) -> Vector | None:
            lanes = [side.lanes for side in (left, right) if isinstance(side, Vector)]
            return Vector(max(lanes)) if lanes else None

        return result

    @lower_builtin(function, Vector, Vector)
    @lower_builtin(function, Vector, types.Number)
    @lower_builtin(function, types.Number, Vector)
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        lanes = signature.return_type.lanes
        sides = zip(values, signature.args, strict=True)
        return emit(builder, *(_as_vector(context, builder, value, kind, lanes) for value, kind in sides))


maximum: Any = lambda left, right: None  # noqa: E731 - only a name, for kernels to call
minimum: Any = lambda left, right: None  # noqa: E731
_define_operator(maximum, _larger)
_define_operator(minimum, _smaller)
_define_operator(operator.add, _add)
_define_operator(operator.iadd, _add)
_define_operator(operator.sub, lambda builder, left, right: builder.fsub(left, right, flags=["contract"]))
_define_operator(operator.mul, lambda builder, left, right: builder.fmul(left, right, flags=["contract"]))
_define_operator(operator.truediv, lambda builder, left, right: builder.fdiv(left, right))


def _halve(builder: Any, value: Any, combine: Callable[..., Any], lanes: int) -> Any:
    while (count := value.type.count) > lanes:
        low, high = (_pick(builder, value, value, range(start, start + count // 2)) for start in (0, count // 2))
        value = combine(builder, low, high)
    return value


def _reduction(combine: Callable[..., Any]) -> Any:
    return instruction(lambda vector: types.float32)(
        lambda _context, builder, _signature, value: builder.extract_element(_halve(builder, value, combine, 1), I32(0))
    )


total, largest, smallest = _reduction(_add), _reduction(_larger), _reduction(_smaller)


@instruction(lambda vector: Vector(min(vector.lanes, 16)))
def fold(_context: Any, builder: Any, _signature: Any, value: Any) -> Any:
    """Add a vector's halves until at most 16 lanes are left."""
    return _halve(builder, value, _add, 16)


@instruction(lambda *_: Vector(16))
def row_totals(context: Any, builder: Any, signature: Any, matrix: Any, first: Any, column: Any) -> Any:
    """The totals of 16 rows of 16, from row `first`, in a third of the work of 16 calls to `total`."""
    places = (
        _address(context, builder, signature, matrix, builder.add(first, first.type(i)), column, 16) for i in range(16)
    )
    rows = [builder.load(place, align=1) for place in places]
    while len(rows) > 1:
        pairs = zip(rows[::2], rows[1::2], strict=True)
        rows = [_add(builder, *(_pick(builder, *pair, range(odd, 32, 2)) for odd in (0, 1))) for pair in pairs]
    return rows[0]


@instruction(lambda vector, count, filler: vector)
def keep_first(context: Any, builder: Any, signature: Any, value: Any, count: Any, filler: Any) -> Any:
    """The first `count` lanes, then `filler`."""
    lanes = value.type.count
    limit = _repeat(builder, builder.trunc(count, I32), lanes)
    kept = builder.icmp_signed("<", ir.Constant(limit.type, list(range(lanes))), limit)
    return builder.select(kept, value, _as_vector(context, builder, filler, signature.args[2], lanes))


@instruction(lambda vector, floor: types.uint64)
def lanes_above(context: Any, builder: Any, signature: Any, value: Any, floor: Any) -> Any:
    """One bit for each lane, set where it exceeds `floor`."""
    lanes = value.type.count
    above = builder.fcmp_ordered(">", value, _as_vector(context, builder, floor, signature.args[1], lanes))
    return builder.zext(builder.bitcast(above, ir.IntType(lanes)), ir.IntType(64))


@instruction(lambda vector: vector)
def _round(_context: Any, builder: Any, _signature: Any, value: Any) -> Any:
    return call(builder, f"llvm.rint.v{value.type.count}f32", value.type, value)


@instruction(lambda vector: vector)
def _two_to_the(_context: Any, builder: Any, _signature: Any, exponent: Any) -> Any:
    whole = ir.VectorType(I32, exponent.type.count)
    biased = builder.add(builder.fptosi(exponent, whole), whole(127))
    return builder.bitcast(builder.shl(biased, whole(23)), exponent.type)


_LN2 = math.log(2)
_TERMS = tuple(_LN2**power / math.factorial(power) for power in range(7))


@inlined
def exp(x: Any) -> Any:
    """For x up to 88. It bottoms out near 1e-18, so that products never become denormal, which is slow."""
    power = maximum(x * (1 / _LN2), -60.0)
    whole = _round(power)
    rest = power - whole
    series = ((_TERMS[6] * rest + _TERMS[5]) * rest + _TERMS[4]) * rest + _TERMS[3]
    return (((series * rest + _TERMS[2]) * rest + _TERMS[1]) * rest + 1.0) * _two_to_the(whole)


@inlined
def sigmoid(x: Any) -> Any:
    return 1.0 / (1.0 + exp(minimum(x * -1.0, 40.0)))


@inlined
def tanh(x: Any) -> Any:
    return 2.0 * sigmoid(2.0 * x) - 1.0


WIDE_VNNI = "+avx512vnni" in FEATURES
VNNI = WIDE_VNNI or "+avxvnni" in FEATURES
HAS_BYTE_PRODUCTS = "+avx2" in FEATURES


@instruction(lambda sums, inputs, weights: sums)
def add_byte_products(_context: Any, builder: Any, _signature: Any, sums: Any, inputs: Any, weights: Any) -> Any:
    """To each lane, add the dot product of the four unsigned bytes of `inputs` with that lane's four signed bytes.

    Without VNNI the products are first added in pairs in 16 bits, which is exact only for weights within ±63.
    """
    lanes = 16 if WIDE_VNNI else 8
    words, shorts, octets = ir.VectorType(I32, lanes), ir.VectorType(I16, 2 * lanes), ir.VectorType(I8, 4 * lanes)
    left = _repeat(builder, inputs, lanes)
    parts = []
    for start in range(0, sums.type.count, lanes):
        before, right = (_pick(builder, value, value, range(start, start + lanes)) for value in (sums, weights))
        if VNNI:
            parts.append(call(builder, f"llvm.x86.avx512.vpdpbusd.{32 * lanes}", words, before, left, right))
        else:
            pairs = call(
                builder, "llvm.x86.avx2.pmadd.ub.sw", shorts, *(builder.bitcast(side, octets) for side in (left, right))
            )
            parts.append(builder.add(before, call(builder, "llvm.x86.avx2.pmadd.wd", words, pairs, shorts(1))))
    while len(parts) > 1:
        parts = [_pick(builder, a, b, range(2 * a.type.count)) for a, b in zip(parts[::2], parts[1::2], strict=True)]
    return parts[0]
