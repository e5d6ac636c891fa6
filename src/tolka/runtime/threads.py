"""Sharing work among processor cores."""

import ctypes
import os
import platform
import threading
from concurrent.futures import ThreadPoolExecutor

import torch


def usable_cores(threads: int | None) -> int:
    """By default PyTorch's count, which leaves out a core's second hardware thread and honours OMP_NUM_THREADS."""
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return threads or min(torch.get_num_threads(), allowed)


def pool(workers: int, cores_each: int = 1) -> ThreadPoolExecutor:
    """Threads whose operations each use `cores_each` cores. The caller's own setting stays as it was.

    A whole batch on each core beats splitting every operation: nothing waits, and data stays in one cache.
    """
    before, ready = torch.get_num_threads(), threading.Barrier(workers)

    def settle(_: int) -> None:
        torch.get_num_threads()  # a thread's first call resets its count, so let that happen first
        ready.wait()
        torch.set_num_threads(cores_each)

    executor = ThreadPoolExecutor(workers, "tolka")
    list(executor.map(settle, range(workers)))
    torch.set_num_threads(before)
    return executor


def keep_freed_memory() -> None:
    """glibc hands large blocks back to the system at once, and each step would then pay to fault them in again."""
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, top_pad, mmap_threshold = -1, -2, -3  # from malloc.h
        for option, value in (trim_threshold, 1 << 30), (top_pad, 1 << 26), (mmap_threshold, 1 << 25):
            ctypes.CDLL(None).mallopt(option, value)
