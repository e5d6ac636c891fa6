"""Translating a column of a Ray dataset. Ray shares out the rows, and repeats the work of a worker that dies."""

import gc
import math
from os import PathLike
from pathlib import Path
from typing import Any, Unpack

import tolka
from tolka.documents.tables import translated_name
from tolka.errors import TolkaError, needing
from tolka.projects.options import checked_search
from tolka.settings import Loading, Precision, SearchOptions
from tolka.storage.locating import open_model
from tolka.translation.memory import Entries
from tolka.translation.translator import Terms

with needing("ray", "tolka.ray"):
    import pyarrow as pa
    import ray.data

    from tolka.documents.tables.arrow import texts_of, translated_field, with_translations

__all__ = ["translate"]
ROWS_PER_CORE, ROWS_PER_CARD = 1024, 16_384  # in one call, which is sorted by length into the engine's batches


def translate(
    dataset: ray.data.Dataset,
    model: str | PathLike[str],
    column: str,
    to: str | None = None,
    *,
    source: str | None = None,
    new_column: str | None = None,
    flags_column: str | None = None,
    glossary: Terms = None,
    memory: Entries | None = None,
    workers: int | None = None,
    num_cpus: float = 1,
    num_gpus: float = 0,
    precision: Precision = "auto",
    **search: Unpack[SearchOptions],
) -> ray.data.Dataset:
    """The dataset with a last column that holds the translation, and after that its flags if `flags_column` is given.

    Each worker gets `num_cpus` cores and `num_gpus` cards, and loads the model once. Ray decides how many workers there
    are unless `workers` does. The model, and any file of a glossary or a memory, must be at the same path everywhere.
    """
    settings = checked_search(search)
    if settings.n_best > 1 or settings.sample:
        raise TolkaError("Each row gets one translation, whichever worker has it. Leave out --n-best and --sample.")
    threads, device = max(math.floor(num_cpus), 1), "cuda" if num_gpus else "cpu"
    loading = Loading.checked({"threads": threads, "device": device, "precision": precision})
    target = open_model(model).direction(to, source).target  # a mistake shows here, and not in every worker's log
    folder = Path(model).expanduser()
    if _fills_lone_machine(workers or 1, num_cpus):
        # Reading and writing wait for a free core, and so would wait for ever. They need little of one.
        workers, num_cpus = workers or 1, threads - 1
    return dataset.map_batches(
        _Worker,
        fn_constructor_kwargs={
            "model": folder.absolute() if folder.exists() else model,
            "loading": loading,
            "columns": (column, new_column or translated_name(column, target), flags_column),
            "options": {"to": to, "source": source, "glossary": glossary, "memory": memory, **search},
        },
        compute=ray.data.ActorPoolStrategy(size=workers),
        num_cpus=num_cpus,
        num_gpus=num_gpus or None,
        batch_size=ROWS_PER_CARD if num_gpus else ROWS_PER_CORE * threads,
        batch_format="pyarrow",
    )


def _fills_lone_machine(workers: int, num_cpus: float) -> bool:
    if not ray.is_initialized():
        ray.init()
    cores = ray.cluster_resources().get("CPU", 0)
    is_alone = sum(node["Alive"] for node in ray.nodes()) == 1
    return is_alone and 0 <= cores - workers * num_cpus < 1


class _Worker:
    def __init__(
        self,
        model: str | PathLike[str],
        loading: Loading,
        columns: tuple[str, str, str | None],
        options: dict[str, Any],
    ) -> None:
        self._column, self._new_column, self._flags_column = columns
        self._translator = translator = tolka.load(model, **loading.given())
        languages = options["to"], options["source"]
        self._options: dict[str, Any] = options | {
            "glossary": translator.glossary(options["glossary"], *languages),
            "memory": translator.memory(options["memory"], *languages),
        }
        gc.freeze()  # the process is this worker's own, and collections would keep walking Ray's and pandas' objects
        gc.set_threshold(100_000)

    def __call__(self, table: pa.Table) -> pa.Table:
        names = table.column_names
        if self._column not in names:
            raise TolkaError(f'The dataset has no column "{self._column}"; it has {", ".join(names)}.')
        if taken := {self._new_column, self._flags_column} & set(names):
            raise TolkaError(f'The dataset has a column "{taken.pop()}" already. Give the new one another name.')
        place = names.index(self._column)
        field = translated_field(table.field(place), self._new_column, "The dataset")
        results = self._translator.translations(texts_of(table[place]), tokens=False, **self._options)
        table = with_translations(table, place, field, [result.text for result in results])
        if not self._flags_column:
            return table
        flags = pa.array([result.flags for result in results], pa.list_(pa.string()))
        return table.append_column(self._flags_column, flags)
