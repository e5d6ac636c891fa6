"""The cache of plans. A model that has one there loads without PyTorch, and all processes share its memory."""

import io
import logging
import mmap
import os
from collections.abc import Sequence
from pathlib import Path
from typing import BinaryIO

import numpy as np

import tolka
from tolka import cache
from tolka.backends.cpu import processor
from tolka.backends.cpu.plan import Plan, Unrecordable, is_whole
from tolka.runtime.threads import pool
from tolka.storage.loaded import LoadedModel

log = logging.getLogger(__name__)
MAKERS = ("backends", "models", "runtime", "storage")  # the packages whose code decides what a plan holds


def plan_for(models: Sequence[LoadedModel]) -> Plan | None:
    """None if a network does something that cannot be recorded."""
    path = _entry(models) if all(model.files for model in models) else None
    if path and (plan := _mapped(path)):
        return plan

    def write(temporary: Path) -> None:
        with temporary.open("wb") as file:
            _record(models, file)

    try:
        if path and cache.keep(path, write) and (plan := _mapped(path)):
            return plan
        _record(models, content := io.BytesIO())
    except Unrecordable as error:
        log.warning(f"This network uses {error}, which has no int8 form, so it runs in float32.")
        return None
    return Plan.in_memory(content)


def _entry(models: Sequence[LoadedModel]) -> Path:
    code = [cache.code_digest(Path(tolka.__file__).with_name(package)) for package in MAKERS]
    source, target = models[0].vocabulary.source, models[0].vocabulary.target
    made_of = [(model.description.design, *map(cache.stamp, model.files)) for model in models]
    return cache.entry("plans", made_of, len(source.pieces), len(target.pieces), code, processor.BYTE_PRODUCTS)


def _mapped(path: Path) -> Plan | None:
    if not cache.use(path):
        return None
    try:
        with path.open("rb") as file:
            if not is_whole(file, os.fstat(file.fileno()).st_size):
                return None
            return Plan(np.frombuffer(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ), np.uint8))
    except OSError:  # another process has evicted it
        return None


def _record(models: Sequence[LoadedModel], file: BinaryIO) -> None:
    from tolka.runtime.recording import record

    with pool(1) as thread:
        thread.submit(record, models, file).result()
