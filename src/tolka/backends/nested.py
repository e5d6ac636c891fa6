"""Tensors in tuples and named tuples, at any depth, with None for those that a network lacks."""

from collections.abc import Callable
from typing import Any, TypeVar

Nested = TypeVar("Nested")


def map_leaves(function: Callable[[Any], Any], nested: Nested) -> Nested:
    if nested is None:
        return nested
    if not isinstance(nested, tuple):
        return function(nested)
    parts = (map_leaves(function, part) for part in nested)
    rebuild: Any = getattr(nested, "_make", tuple)
    return rebuild(parts)


def leaves(nested: object) -> list[Any]:
    found: list[Any] = []
    map_leaves(found.append, nested)
    return found
