"""Counting processor cores, and threads that keep PyTorch to their share of them."""

import ctypes
import math
import os
import platform
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path, PurePosixPath

import psutil


def usable_cores(threads: int | None) -> int:
    """By default the physical cores, within the affinity mask, a container's quota and OMP_NUM_THREADS."""
    if threads:
        return threads
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    stated = os.environ.get("OMP_NUM_THREADS", "")
    wanted = (int(stated) if stated.isdecimal() else 0) or psutil.cpu_count(logical=False) or allowed
    return math.ceil(min(wanted, allowed, cpu_quota()))


def cpu_quota(membership: Path = Path("/proc/self/cgroup"), root: Path = Path("/sys/fs/cgroup")) -> float:
    """Cores' worth of time that Linux allows this process's control group, and each group above it."""
    quotas = [math.inf]
    for line in _words(membership, "\n"):
        _, controllers, name = line.split(":", 2)
        group = PurePosixPath(name.lstrip("/"))
        for folder in (group, *group.parents):  # a container may see its own group as the root
            if not controllers:
                limit = _words(root / folder / "cpu.max")
            elif "cpu" in controllers.split(","):  # version 1
                limit = [
                    word
                    for part in ("quota", "period")
                    for word in _words(root / "cpu" / folder / f"cpu.cfs_{part}_us")
                ]
            else:
                break
            if len(limit) == 2 and limit[0].isdecimal():  # none is "max" or -1
                quotas.append(int(limit[0]) / int(limit[1]))
    return min(quotas)


def _words(path: Path, separator: str | None = None) -> list[str]:
    try:
        return list(filter(None, path.read_text(encoding="utf-8").split(separator)))
    except OSError:
        return []


def pool(workers: int, cores_each: int = 1) -> ThreadPoolExecutor:
    """Threads whose PyTorch operations each use `cores_each` cores. The caller's own setting stays as it was.

    A whole batch on each core beats splitting every operation: nothing waits, and data stays in one cache. New threads
    are also safe after a fork, where the forking thread's OpenMP team is gone and would be awaited for ever.
    """
    import torch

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
    """For training: glibc hands large blocks back to the system at once, and each update would fault them in again."""
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, top_pad, mmap_threshold = -1, -2, -3  # from malloc.h
        for option, value in (trim_threshold, 1 << 30), (top_pad, 1 << 26), (mmap_threshold, 1 << 25):
            ctypes.CDLL(None).mallopt(option, value)
