"""The types and the LLVM code of the instructions in `simd`."""

import operator
from collections.abc import Callable, Iterable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin, models, register_model, type_callable

from tolka.backends.cpu import processor, simd
from tolka.backends.cpu.processor import BYTE_PRODUCTS, GROUP, PANEL

F32, I64, I32, I16, I8 = ir.FloatType(), ir.IntType(64), ir.IntType(32), ir.IntType(16), ir.IntType(8)
LARGEST_HALF = 65504.0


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


def _lowers(instruction: Callable[..., Any], result: Any) -> Callable[[Callable[..., Any]], None]:
    """Declare `emit(context, builder, signature, *values)` as an instruction's code.

    `result` is its type, or a function from its arguments' types to that.
    """

    class Typing(AbstractTemplate):
        key, prefer_literal = instruction, True

        def generic(self, arguments: Any, _keywords: Any) -> Any:
            return (result if isinstance(result, types.Type) else result(*arguments))(*arguments)

    def declare(emit: Callable[..., Any]) -> None:
        infer_global(instruction, types.Function(Typing))
        lower_builtin(instruction, types.VarArg(types.Any))(
            lambda context, builder, signature, values: emit(context, builder, signature, *values)
        )

    return declare


def _call(builder: Any, name: str, result: Any, *values: Any) -> Any:
    kind = ir.FunctionType(result, [value.type for value in values])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), values)


def _pick(builder: Any, first: Any, second: Any, lanes: Iterable[int]) -> Any:
    lanes = list(lanes)
    return builder.shuffle_vector(first, second, ir.Constant(ir.VectorType(I32, len(lanes)), lanes))


def _repeat(builder: Any, scalar: Any, lanes: int) -> Any:
    single = builder.insert_element(ir.Constant(ir.VectorType(scalar.type, 1), None), scalar, I32(0))
    return _pick(builder, single, single, [0] * lanes)


def _as_vector(context: Any, builder: Any, value: Any, kind: Any, lanes: int) -> Any:
    if isinstance(kind, Vector):
        value = builder.sitofp(value, Vector(kind.lanes).llvm) if kind.integer else value
        return value if kind.lanes == lanes else _pick(builder, value, value, [0] * lanes)
    return _repeat(builder, context.cast(builder, value, kind, types.float32), lanes)


def array_at(context: Any, builder: Any, kind: Any, address: Any, shape: list[Any]) -> Any:
    """A contiguous array over memory that it does not own."""
    array, element = context.make_array(kind)(context, builder), context.get_data_type(kind.dtype)
    size = I64(context.get_abi_sizeof(element))
    strides = [size] if len(shape) == 1 else [builder.mul(shape[1], size), size]
    data = (builder.inttoptr if address.type == I64 else builder.bitcast)(address, element.as_pointer())
    context.populate_array(array, data=data, shape=shape, strides=strides, itemsize=size, meminfo=None)
    return array._getvalue()


def _address(context: Any, builder: Any, kind: Any, array: Any, *indices: Any) -> Any:
    wide = [index if index.type == I64 else builder.sext(index, I64) for index in indices]
    return cgutils.get_item_pointer(context, builder, kind, context.make_array(kind)(context, builder, array), wide)


def _load_as(builder: Any, place: Any, kind: Any) -> Any:
    return builder.load(builder.bitcast(place, kind.as_pointer()), align=1)


def _scratch(context: Any, builder: Any, signature: Any, *_shape: Any) -> Any:
    rows, columns = (each.literal_value for each in signature.args)
    space = cgutils.alloca_once(builder, I32, rows * columns)
    space.align = 64
    return array_at(context, builder, signature.return_type, space, [I64(rows), I64(columns)])


_lowers(simd.scratch, types.float32[:, ::1])(_scratch)
_lowers(simd.integer_scratch, types.int32[:, ::1])(_scratch)


@_lowers(simd.load, lambda matrix, row, column, lanes: Vector(lanes.literal_value, matrix.dtype == types.int32))
def _load(context: Any, builder: Any, signature: Any, matrix: Any, row: Any, column: Any, _lanes: Any) -> Any:
    vector, place = signature.return_type, _address(context, builder, signature.args[0], matrix, row, column)
    if signature.args[0].dtype == types.int16:
        return builder.fpext(_load_as(builder, place, ir.VectorType(ir.HalfType(), vector.lanes)), vector.llvm)
    if signature.args[0].dtype != types.uint16:
        return _load_as(builder, place, vector.llvm)
    # A bfloat16 is the upper half of a float32.
    wide = builder.zext(_load_as(builder, place, ir.VectorType(I16, vector.lanes)), ir.VectorType(I32, vector.lanes))
    return builder.bitcast(builder.shl(wide, wide.type(16)), vector.llvm)


@_lowers(simd.store, types.none)
def _store(context: Any, builder: Any, signature: Any, matrix: Any, row: Any, column: Any, value: Any) -> Any:
    lanes, dtype = signature.args[3].lanes, signature.args[0].dtype
    whole = ir.VectorType(I32, lanes)
    if dtype == types.uint16:
        value = builder.lshr(builder.add(builder.bitcast(value, whole), whole(0x8000)), whole(16))
        value = builder.trunc(value, ir.VectorType(I16, lanes))
    elif dtype == types.int16:
        value = _smaller(builder, _larger(builder, value, value.type(-LARGEST_HALF)), value.type(LARGEST_HALF))
        value = builder.fptrunc(value, ir.VectorType(ir.HalfType(), lanes))
    elif dtype == types.uint8:
        value = builder.trunc(builder.fptosi(builder.fadd(value, value.type(0.5)), whole), ir.VectorType(I8, lanes))
    place = _address(context, builder, signature.args[0], matrix, row, column)
    builder.store(value, builder.bitcast(place, value.type.as_pointer()), align=1)
    return context.get_dummy_value()


def _prefetch_at(builder: Any, place: Any) -> None:
    _call(builder, "llvm.prefetch.p0", ir.VoidType(), builder.bitcast(place, I8.as_pointer()), I32(0), I32(2), I32(1))


@_lowers(simd.prefetch, types.none)
def _prefetch(context: Any, builder: Any, signature: Any, matrix: Any, row: Any, column: Any) -> Any:
    _prefetch_at(builder, _address(context, builder, signature.args[0], matrix, row, column))
    return context.get_dummy_value()


@_lowers(simd.full, lambda value, lanes: Vector(lanes.literal_value))
def _full(context: Any, builder: Any, signature: Any, value: Any, _lanes: Any) -> Any:
    return _as_vector(context, builder, value, signature.args[0], signature.return_type.lanes)


def _add(builder: Any, left: Any, right: Any) -> Any:
    return builder.fadd(left, right, flags=["contract"])


def _larger(builder: Any, left: Any, right: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", left, right), right, left)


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


_define_operator(simd.maximum, _larger)
_define_operator(simd.minimum, _smaller)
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


def _define_reduction(instruction: Callable[..., Any], combine: Callable[..., Any]) -> None:
    _lowers(instruction, types.float32)(
        lambda _context, builder, _signature, value: builder.extract_element(_halve(builder, value, combine, 1), I32(0))
    )


_define_reduction(simd.total, _add)
_define_reduction(simd.largest, _larger)
_define_reduction(simd.smallest, _smaller)


@_lowers(simd.fold, lambda vector, lanes: Vector(min(vector.lanes, lanes.literal_value)))
def _fold(_context: Any, builder: Any, signature: Any, value: Any, _lanes: Any) -> Any:
    return _halve(builder, value, _add, signature.return_type.lanes)


@_lowers(simd.row_totals, Vector(16))
def _row_totals(context: Any, builder: Any, signature: Any, matrix: Any, first: Any, _lanes: Any) -> Any:
    kind, vector = signature.args[0], Vector(signature.args[2].literal_value).llvm
    places = (_address(context, builder, kind, matrix, builder.add(first, I64(row)), I64(0)) for row in range(16))
    rows = [_load_as(builder, place, vector) for place in places]
    for _ in range(vector.count.bit_length() - 1):  # each round adds neighbouring lanes, and joins rows two by two
        pairs = zip(rows[::2], rows[1::2], strict=True)
        halves = [range(odd, 2 * vector.count, 2) for odd in (0, 1)]
        rows = [_add(builder, *(_pick(builder, *pair, half) for half in halves)) for pair in pairs]
    while len(rows) > 1:
        pairs = zip(rows[::2], rows[1::2], strict=True)
        rows = [_pick(builder, left, right, range(2 * left.type.count)) for left, right in pairs]
    return rows[0]


@_lowers(simd.keep_first, lambda vector, count, filler: vector)
def _keep_first(context: Any, builder: Any, signature: Any, value: Any, count: Any, filler: Any) -> Any:
    lanes = value.type.count
    limit = _repeat(builder, builder.trunc(count, I32), lanes)
    kept = builder.icmp_signed("<", ir.Constant(limit.type, list(range(lanes))), limit)
    return builder.select(kept, value, _as_vector(context, builder, filler, signature.args[2], lanes))


@_lowers(simd.lanes_above, types.int64)
def _lanes_above(context: Any, builder: Any, signature: Any, value: Any, floor: Any) -> Any:
    lanes = value.type.count
    above = builder.fcmp_ordered(">", value, _as_vector(context, builder, floor, signature.args[1], lanes))
    return builder.zext(builder.bitcast(above, ir.IntType(lanes)), I64)


@_lowers(simd.lowest_bit, types.int64)
def _lowest_bit(_context: Any, builder: Any, _signature: Any, bits: Any) -> Any:
    return builder.cttz(bits, cgutils.true_bit)


@_lowers(simd.nearest, lambda vector: vector)
def _nearest(_context: Any, builder: Any, _signature: Any, value: Any) -> Any:
    return _call(builder, f"llvm.rint.v{value.type.count}f32", value.type, value)


@_lowers(simd.times_two_to_the, lambda vector, exponent: vector)
def _times_two_to_the(_context: Any, builder: Any, _signature: Any, value: Any, exponent: Any) -> Any:
    whole = ir.VectorType(I32, exponent.type.count)
    shifted = builder.shl(builder.fptosi(exponent, whole), whole(23))
    return builder.bitcast(builder.add(builder.bitcast(value, whole), shifted), value.type)


def _add_dot_products(builder: Any, sums: Any, inputs: Any, weights: Any) -> Any:
    """To each 32 bits of a register, add the dot product of its four bytes in `inputs` and in `weights`.

    AVX2 gives two sums of 16 bits there, which are widened once for each group. `products.pack` keeps that exact.
    """
    lanes = inputs.type.count
    if BYTE_PRODUCTS == "avx2":
        octets = (builder.bitcast(side, ir.VectorType(I8, 4 * lanes)) for side in (inputs, weights))
        pairs = _call(builder, "llvm.x86.avx2.pmadd.ub.sw", ir.VectorType(I16, 2 * lanes), *octets)
        sums = pairs if sums is None else builder.add(sums, pairs)
        # This emits nothing, but stops LLVM from regrouping the additions, for which the registers are too few.
        return builder.asm(ir.FunctionType(sums.type, [sums.type]), "", "=x,0", [sums], True)
    if BYTE_PRODUCTS == "sdot":  # LLVM would refuse its own intrinsic on a processor whose name it does not know
        code = ".arch_extension dotprod\nsdot $0.4s, $2.16b, $3.16b"
        return builder.asm(
            ir.FunctionType(sums.type, [sums.type] * 3), code, "=w,0,w,w", [sums, inputs, weights], False
        )
    return _call(builder, f"llvm.x86.avx512.vpdpbusd.{32 * lanes}", sums.type, sums, inputs, weights)


@_lowers(simd.multiply_bytes, types.none)
def _multiply_bytes(context: Any, builder: Any, signature: Any, *arguments: Any) -> Any:
    tile, _, inputs, top, weights, panel, ahead, stride = arguments
    tile_type, rows, inputs_type, _, weights_type = signature.args[:5]
    register = ir.VectorType(I32, {"avx512vnni": 16, "sdot": 4}.get(str(BYTE_PRODUCTS), 8))
    rows, columns = range(rows.literal_value), range(0, PANEL, register.count)
    sums = {(row, column): cgutils.alloca_once(builder, register) for row in rows for column in columns}
    for place in sums.values():
        builder.store(register(0), place)
    depth = builder.extract_value(context.make_array(inputs_type)(context, builder, inputs).shape, 1)
    narrow = BYTE_PRODUCTS == "avx2"

    with cgutils.for_range(builder, builder.udiv(depth, I64(GROUP))) as loop:
        first_input = builder.mul(loop.index, I64(GROUP))
        group = _address(context, builder, weights_type, weights, panel, builder.mul(first_input, I64(PANEL)))
        running: dict[tuple[int, int], Any] = {
            at: None if narrow else builder.load(place) for at, place in sums.items()
        }
        for index in range(0, GROUP, 4):
            fours = [
                _load_as(builder, builder.gep(group, [I64(index * PANEL + 4 * each)]), register) for each in columns
            ]
            for row in rows:
                start = _address(context, builder, inputs_type, inputs, builder.add(top, I64(row)), first_input)
                repeated = _repeat(builder, _load_as(builder, builder.gep(start, [I64(index)]), I32), register.count)
                for column, four in zip(columns, fours, strict=True):
                    running[row, column] = _add_dot_products(builder, running[row, column], repeated, four)
        for at, value in running.items():
            if narrow:
                widened = _call(builder, "llvm.x86.avx2.pmadd.wd", register, value, value.type(1))
                value = builder.add(builder.load(sums[at]), widened)
            builder.store(value, sums[at])
        lines = GROUP * PANEL // 64
        for line in range(lines):  # the next panel arrives while this one is used
            count = builder.add(builder.mul(loop.index, I64(lines)), I64(line))
            offset = builder.add(ahead, builder.mul(count, stride))
            _prefetch_at(builder, _address(context, builder, weights_type, weights, builder.add(panel, I64(1)), offset))

    for (row, column), place in sums.items():
        target = _address(context, builder, tile_type, tile, I64(row), I64(column))
        builder.store(builder.load(place), builder.bitcast(target, register.as_pointer()))
    return context.get_dummy_value()


@_lowers(simd.read_atomically, types.int64)
def _read_atomically(context: Any, builder: Any, signature: Any, vector: Any, index: Any) -> Any:
    if processor.IS_X86:
        _call(builder, "llvm.x86.sse2.pause", ir.VoidType())
    elif processor.IS_ARM:  # its `yield` takes no time
        _call(builder, "llvm.aarch64.isb", ir.VoidType(), I32(15))
    return builder.load_atomic(_address(context, builder, signature.args[0], vector, index), "acquire", 8)


def _define_atomic(instruction: Callable[..., Any], operation: str) -> None:
    @_lowers(instruction, types.int64)
    def emit(context: Any, builder: Any, signature: Any, vector: Any, index: Any, value: Any) -> Any:
        place = _address(context, builder, signature.args[0], vector, index)
        return builder.atomic_rmw(operation, place, value, "seq_cst")


_define_atomic(simd.add_atomically, "add")
_define_atomic(simd.swap_atomically, "xchg")


@_lowers(simd.call_kernel, types.int64)
def _call_kernel(_context: Any, builder: Any, _signature: Any, entry: Any, *arguments: Any) -> Any:
    return builder.call(builder.inttoptr(entry, ir.FunctionType(I64, [I64] * 4).as_pointer()), arguments)
