"""From a kernel's Python to object code that stands alone: it needs nothing of Numba or the interpreter."""

import typing
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from llvmlite import binding
from numba import types
from numba.extending import intrinsic, register_jitable

from tolka.backends.cpu import kernel, lowering

OPTIONS: dict[str, Any] = {"error_model": "numpy", "_nrt": False}  # no exceptions, and no counting of references
_WORDS = types.CPointer(types.int64)


def compile_kernel(function: Callable[..., Any], fields: kernel.FieldTypes, machine: binding.TargetMachine) -> bytes:
    while kernel.INLINED:
        register_jitable(forceinline=True, **OPTIONS)(kernel.INLINED.pop())
    record = next(iter(typing.get_type_hints(function).values()))
    read_record, run = _reader(record, fields), register_jitable(forceinline=True, **OPTIONS)(function)

    def entry(registers: Any, operands: Any, part: int, parts: int) -> int:
        return _as_status(run(read_record(registers, operands, part, parts)))  # type: ignore[call-arg]

    compiled = numba.cfunc(types.int64(_WORDS, _WORDS, types.int64, types.int64), **OPTIONS)(entry)
    module = binding.parse_assembly(compiled.inspect_llvm())
    module.get_function(compiled.native_name).name = "entry"
    for value in [*module.functions, *module.global_variables]:
        if not value.is_declaration and value.name != "entry":
            value.linkage = "internal"
    passes = binding.create_new_module_pass_manager()
    passes.add_ipsccp_pass()  # finds that the kernel never fails, which leaves the wrapper's error handling dead
    passes.add_simplify_cfg_pass()
    passes.add_global_dead_code_eliminate_pass()
    passes.run(module, binding.create_pass_builder(machine, binding.create_pipeline_tuning_options()))
    if needed := [each.name for each in module.functions if each.name.startswith(("numba_", "NRT_", "Py"))]:
        raise TypeError(f"The kernel {function.__qualname__} may raise or allocate: it needs {needed}.")
    return machine.emit_object(module)


@intrinsic
def _as_status(_typing: Any, result: Any) -> Any:
    def emit(context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        if result == types.none:
            return context.get_constant(types.int64, 0)
        return context.cast(builder, values[0], result, types.int64)

    return types.int64(result), emit


def _reader(record: Any, fields: kernel.FieldTypes) -> Any:
    """An intrinsic that gathers a record's words. Fields named `part` and `parts` get the entry's arguments."""
    scalars = [numba.from_dtype(np.dtype(dtype)) for dtype, _ in fields]
    kinds = [types.Array(each, ndim, "C") if ndim else each for each, (_, ndim) in zip(scalars, fields, strict=True)]
    record_type = types.BaseTuple.from_types(kinds, record)

    def emit(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        registers, operands, part, parts = arguments
        places = iter(range(sum(ndim + 1 for _, ndim in fields)))

        def word() -> Any:
            return builder.load(
                builder.gep(registers, [builder.load(builder.gep(operands, [part.type(next(places))]))])
            )

        values = []
        for name, kind in zip(record._fields, kinds, strict=True):
            if isinstance(kind, types.Array):
                values.append(lowering.array_at(context, builder, kind, word(), [word() for _ in range(kind.ndim)]))
            else:
                number = builder.bitcast(word(), context.get_value_type(kind))
                values.append({"part": part, "parts": parts}.get(name, number))
        return context.make_tuple(builder, record_type, values)

    @intrinsic
    def read_record(_typing: Any, registers: Any, operands: Any, part: Any, parts: Any) -> Any:
        return record_type(registers, operands, part, parts), emit

    return read_record
