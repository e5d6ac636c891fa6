"""The processor that kernels are compiled for. Numba's variables may name another than this machine's."""

import os
import platform

import numpy as np
from llvmlite import binding


def _host_features() -> str:
    try:
        return binding.get_host_cpu_features().flatten()
    except RuntimeError:  # LLVM cannot list them on every system
        return ""


NAME = os.environ.get("NUMBA_CPU_NAME") or binding.get_host_cpu_name()
FEATURES = os.environ.get("NUMBA_CPU_FEATURES", "" if NAME == "generic" else _host_features())
IS_X86 = platform.machine().lower() in ("x86_64", "amd64")
IS_ARM = platform.machine().lower() in ("aarch64", "arm64")


def _byte_products() -> str | None:
    if IS_ARM:  # LLVM's list leaves this feature out, and NumPy's has it
        extensions = np.show_config("dicts")["SIMD Extensions"]
        return "sdot" if "ASIMDDP" in [*extensions.get("baseline", []), *extensions.get("found", [])] else None
    return next((name for name in ("avx512vnni", "avxvnni", "avx2") if f"+{name}" in FEATURES.split(",")), None)


BYTE_PRODUCTS = _byte_products()  # the instructions that multiply int8, if there are any
PANEL = 64 if BYTE_PRODUCTS == "avx512vnni" else 16  # columns of a product's output that the registers hold
GROUP = 16  # inputs that a product takes in at a time
