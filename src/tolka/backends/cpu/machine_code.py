"""Kernels' machine code, from the user's cache or else from the compiler. Loading it takes LLVM, but not Numba."""

import functools
import hashlib
import importlib
import logging
import os
import threading
from pathlib import Path
from typing import TYPE_CHECKING

import llvmlite
from llvmlite import binding

from tolka import cache
from tolka.backends.cpu import processor

if TYPE_CHECKING:
    from tolka.backends.cpu.kernel import FieldTypes, Kernel

log = logging.getLogger(__name__)
TARGET = (
    llvmlite.__version__,
    binding.get_process_triple(),
    processor.NAME,
    processor.FEATURES,
    processor.BYTE_PRODUCTS,
)
_DIGEST_BYTES = 32
_lock = threading.RLock()
_engines: dict[tuple["Kernel", "FieldTypes"], tuple[binding.ExecutionEngine, int]] = {}  # they own the code's memory
if hasattr(os, "register_at_fork"):  # so that no child is born in the middle of a compilation
    os.register_at_fork(before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release)


def address(kernel: "Kernel", types: "FieldTypes") -> int:
    with _lock:
        if (kernel, types) not in _engines:
            _engines[kernel, types] = _linked(_object_code(kernel, types))
        return _engines[kernel, types][1]


def target_machine() -> binding.TargetMachine:
    binding.initialize_native_target()
    binding.initialize_native_asmprinter()
    binding.initialize_native_asmparser()
    relocation = "static" if processor.IS_X86 else "default"
    target = binding.Target.from_triple(binding.get_process_triple())
    return target.create_target_machine(processor.NAME, processor.FEATURES, 3, relocation, jit=True)


def _object_code(kernel: "Kernel", types: "FieldTypes") -> bytes:
    package = importlib.import_module(kernel.module.rpartition(".")[0])
    sources = [cache.code_digest(Path(str(file)).parent) for file in (__file__, package.__file__)]
    path = cache.entry("kernels", tuple(kernel), types, TARGET, sources)
    if cache.use(path):
        try:
            kept = path.read_bytes()
        except OSError:
            kept = b""
        if hashlib.sha256(kept[_DIGEST_BYTES:]).digest() == kept[:_DIGEST_BYTES]:
            return kept[_DIGEST_BYTES:]
    _explain_the_pause()
    from tolka.backends.cpu.compiler import compile_kernel

    code = compile_kernel(kernel.function(), types, target_machine())
    cache.keep(path, lambda temporary: temporary.write_bytes(hashlib.sha256(code).digest() + code))
    return code


@functools.cache
def _explain_the_pause() -> None:
    log.info("Compiling kernels for this processor. This happens once, and takes some seconds.")


def _linked(code: bytes) -> tuple[binding.ExecutionEngine, int]:
    engine = binding.create_mcjit_compiler(binding.parse_assembly(""), target_machine())
    engine.add_object_file(binding.ObjectFileRef.from_data(code))
    engine.finalize_object()
    return engine, engine.get_function_address("entry")
