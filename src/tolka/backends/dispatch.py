"""The one seam between the models and their back ends.

An operation is written plainly in `models/layers`. A back end may offer a function of the same name, which then takes
its place. The plain form is the fallback on all other hardware, and in float64 the oracle of the tests.
"""

import functools
import importlib
from collections.abc import Callable
from types import ModuleType
from typing import Any, TypeVar, cast

import torch

Function = TypeVar("Function", bound=Callable[..., Any])


@functools.cache
def _module(name: str) -> ModuleType:
    return importlib.import_module(f"tolka.backends.{name}")


def _back_end(x: Any) -> ModuleType | None:
    if not isinstance(x, torch.Tensor):
        return _module("cpu.recorded")
    if x.is_cpu and x.dtype in (torch.float32, torch.bfloat16):
        return _module("cpu.tuned")
    return _module("cuda.tuned") if x.is_cuda else None


def operation(plain: Function) -> Function:
    """Its first argument picks the back end, whose form may decline by returning NotImplemented."""

    @functools.wraps(plain)
    def dispatch(x: Any, *arguments: Any) -> Any:
        form = getattr(_back_end(x), plain.__name__, None)
        result = form(x, *arguments) if form else NotImplemented
        return plain(x, *arguments) if result is NotImplemented else result

    return cast(Function, dispatch)
