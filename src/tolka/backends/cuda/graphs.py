"""Capturing a series of CUDA launches, to be replayed as one."""

import functools
from collections.abc import Callable
from typing import TypeVar

import torch

Result = TypeVar("Result")


@functools.cache
def _side_stream(_beside: torch.cuda.Stream) -> torch.cuda.Stream:
    """Just one, since cuBLAS keeps working memory for each stream that it meets."""
    return torch.cuda.Stream()


def capture(run: Callable[[], Result], pool: object = None) -> tuple[torch.cuda.CUDAGraph, Result]:
    """Call `run` once for real, since libraries set themselves up on first use, and then record it."""
    graph, stream = torch.cuda.CUDAGraph(), _side_stream(torch.cuda.current_stream())
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        run()
        graph.capture_begin(pool, capture_error_mode="thread_local")  # type: ignore[arg-type]
        result = run()
        graph.capture_end()
    torch.cuda.current_stream().wait_stream(stream)
    return graph, result
