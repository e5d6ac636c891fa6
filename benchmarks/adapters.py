"""Fine-tuning a model of NLLB-600M's shape on a language that it lacks: tolka against transformers with PEFT.

Both get the same tokens, batch size, rank, cores and type of number. The peer's batches are sorted by length, to spare
it padding, and it tunes no embeddings. The first update is not timed. Prints a Markdown table.
"""

import multiprocessing
import resource
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import cyclopts
import numpy as np
import torch
from torch.nn.utils.rnn import pad_sequence

import tolka
from tolka.corpus.batches import Batching, epoch
from tolka.corpus.reading import open_corpus
from tolka.corpus.store import TokenStore
from tolka.runtime.devices import fastest_dtype
from tolka.training.recipe import ADAPTER_RANK
from tolka.training.trainer import Trainer

LANGUAGES = {"source_language": "es", "target_language": "bzd"}


class Meter:
    def __init__(self) -> None:
        self.updates: list[tuple[int, float, float]] = []

    def time(self, update: Callable[[], object], lengths: np.ndarray) -> None:
        wall, processor = time.perf_counter(), time.process_time()
        update()
        self.updates.append((int(lengths.sum()), time.perf_counter() - wall, time.process_time() - processor))

    def row(self) -> list[str]:
        tokens, wall, processor = np.sum(self.updates[1:], 0)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024  # as Linux counts
        return [f"{tokens / wall:.0f}", f"{tokens / processor:.0f}", f"{peak / 1e9:.1f}"]


class Work(NamedTuple):
    model: Path
    updates: int
    batch_tokens: int
    threads: int


def with_tolka(work: Work, corpus: list[Path], output: Path) -> tuple[list[str], TokenStore]:
    """The whole job, so its memory includes saving the model and translating with it."""
    meter, stores, update = Meter(), [], Trainer.update

    def timed(trainer: Trainer, store: TokenStore, pairs: np.ndarray, *rest: float) -> None:
        stores.append(store)
        meter.time(lambda: update(trainer, store, pairs, *rest), store.lengths[pairs])

    valid = [pair[:2] for pair in open_corpus(corpus, *LANGUAGES.values())][:2]
    budget = {"steps": work.updates, "batch_tokens": work.batch_tokens, "threads": work.threads, "device": "cpu"}
    with mock.patch.object(Trainer, "update", timed):
        tolka.train(corpus, valid=valid, init=work.model, output=output, overwrite=True, **LANGUAGES | budget)
    return meter.row(), stores[0]


def with_peft(work: Work, store: TokenStore) -> list[str]:
    import peft
    import transformers

    torch.set_num_threads(work.threads)
    model = transformers.AutoModelForSeq2SeqLM.from_pretrained(work.model, dtype=fastest_dtype(torch.device("cpu")))
    pad, size = model.config.pad_token_id, model.config.vocab_size
    model = peft.get_peft_model(model, peft.LoraConfig(r=ADAPTER_RANK, target_modules="all-linear")).train()
    optimiser, meter = (
        torch.optim.AdamW([each for each in model.parameters() if each.requires_grad], fused=True),
        Meter(),
    )

    def update(sources: torch.Tensor, labels: torch.Tensor) -> None:
        model(input_ids=sources, attention_mask=sources != pad, labels=labels, use_cache=False).loss.backward()
        optimiser.step()
        optimiser.zero_grad()

    for batch in epoch(store.lengths, Batching(work.batch_tokens, "sorted"), (1, 0))[: work.updates]:
        # Any old token can stand for a new one, since they cost the same.
        sources, targets = ([torch.tensor(store.pair(index)[side]) % size for index in batch] for side in (0, 1))
        padded = pad_sequence(sources, True, pad), pad_sequence(targets, True, -100)
        meter.time(lambda padded=padded: update(*padded), store.lengths[batch])
    return meter.row()


def alone(job: Callable, *arguments: object):
    """In a process of its own, which has its own peak of memory."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(job, *arguments).result()


def main(data: Path, model: Path, work: Path, updates: int = 4, batch_tokens: int = 512, threads: int = 2) -> None:
    """`model` is NLLB-600M, or the folder that random_nllb.py makes. The corpus is AmericasNLP's Spanish to Bribri."""
    job, corpus = Work(model, updates, batch_tokens, threads), sorted((data / "americasnlp").glob("train.es-bzd.*"))
    print("| | Tokens a second, of both sides | For each processor-second | Peak GB |\n|---|---|---|---|")
    ours, store = alone(with_tolka, job, corpus, work / "adapted")
    print("", "tolka", *ours, "", sep=" | ", flush=True)
    print("", "transformers with PEFT", *alone(with_peft, job, store), "", sep=" | ")


if __name__ == "__main__":
    cyclopts.run(main)
