"""Turning Python functions into cached machine code."""

import functools
import logging
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from numba.core import event

log = logging.getLogger(__name__)


def kernel(function: Callable[..., Any]) -> Any:
    """Compile on first use, release the GIL while running, and keep the code on disk where some folder allows it."""
    compiled = numba.njit(function, nogil=True, error_model="numpy")
    try:
        compiled.enable_caching()
    except RuntimeError:
        log.debug("No writable folder for compiled kernels; set NUMBA_CACHE_DIR to keep them.")
    return compiled


def specialised(factory: Callable[..., Callable[..., Any]]) -> Callable[..., Any]:
    """Make one kernel for each set of constants (such as vector widths) that `factory` closes over."""

    @functools.cache
    def build(*constants: int) -> Any:
        function = factory(*constants)
        function.__qualname__ = "_".join([factory.__name__, *map(str, constants)])
        return kernel(function)

    return build


def inlined(function: Callable[..., Any]) -> Any:
    """A helper that is compiled into the kernels that call it."""
    return numba.extending.register_jitable(forceinline=True, error_model="numpy")(function)


@inlined
def scratch(rows: int, columns: int) -> np.ndarray:
    """Zeroed float32 working space that starts on a cache line."""
    space = np.zeros(rows * columns + 16, np.float32)
    skip = -(np.int64(space.ctypes.data) // 4) % 16
    return space[skip : skip + rows * columns].reshape(rows, columns)


class _Notice(event.Listener):
    """Explains the pause the first time that one of our kernels has to be compiled."""

    given = False

    def on_start(self, started: Any) -> None:
        if not self.given and started.data["dispatcher"].py_func.__module__.startswith("tolka."):
            self.given = True
            log.info("Compiling kernels for this processor. This happens once, and takes a few seconds.")

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _Notice())
