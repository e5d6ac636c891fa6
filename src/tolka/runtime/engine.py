"""Token ids in, hypotheses out."""

import functools
import itertools
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from typing import Protocol

import numpy as np

from tolka.backends.cpu import processor
from tolka.corpus.batches import by_length
from tolka.errors import TolkaError
from tolka.models.layout import Layout, Room, Source
from tolka.runtime.batching import Batching
from tolka.runtime.compiled import CompiledModel
from tolka.runtime.devices import has_cuda
from tolka.runtime.plans import plan_for
from tolka.runtime.threads import usable_cores
from tolka.runtime.workers import PlanWorkers, TorchWorkers, Workers
from tolka.search.beam import Alphabet, Candidate, Chooser, Hypothesis, Job, forced_steps, likeliest, room_for, search
from tolka.search.constraints import Constrained
from tolka.search.guiding import Guided
from tolka.search.model import Decoding
from tolka.search.sampling import Sampler
from tolka.settings import Loading, SearchSettings
from tolka.storage.loaded import LoadedModel

__all__ = ["Engine", "Job", "Source"]
MOST_HELPERS, HELPED_WIDTH = 3, 256  # a lone batch is bound by memory, and a narrow model's products are too short
SCORED_TOKENS = 1024  # in a batch


class Model(Protocol):
    precision: str

    def decoding(self, sources: Sequence[Source], room: Room) -> AbstractContextManager[Decoding]: ...

    def forced(self, sources: Sequence[Source], inputs: Sequence[list[int]], labels: np.ndarray) -> np.ndarray:
        """[N] the log-probability of each label, when the decoder reads `inputs`."""


class Engine:
    """Several models make an ensemble. Any number of threads may call it, and it survives a fork or a pickle."""

    def __init__(self, models: Sequence[LoadedModel], loading: Loading) -> None:
        self.models, self.loading, self.vocabulary = models, loading, models[0].vocabulary
        designs = [model.description.design for model in models]
        self.aligns, self._positions = any(each.aligns for each in models), min(each.longest for each in designs)
        # A user's class gets no plan, which an edit would outdate, and may keep state on itself, so one thread runs it.
        is_users = any(each.network for each in designs)
        if is_users and loading.precision == "int8":
            raise TolkaError("A network of your own runs in float32. Leave out precision='int8'.")
        exact = loading.precision == "float32" or is_users
        self.device = _device(loading)
        self.cores = usable_cores(loading.threads) if self.device == "cpu" else 1
        width = sum(design.width for design in designs)
        self._batching = Batching(self.device, width, len(self.vocabulary.target.pieces))
        self.alphabet = Alphabet(self.vocabulary.start, self.vocabulary.target.end, np.array(self.vocabulary.banned()))

        self.model: Model
        self._torch_workers = TorchWorkers(self.cores, one_at_a_time=is_users)
        self._workers: Workers
        if self.device == "cpu" and not exact and processor.BYTE_PRODUCTS and (plan := plan_for(models)):
            self.model = compiled = CompiledModel(plan)
            self._workers = PlanWorkers(self.cores, MOST_HELPERS if width >= HELPED_WIDTH else 0, compiled.assist)
        else:
            from tolka.runtime.eager import EagerModel

            self.model, self._workers = EagerModel(models, self.device, exact), self._torch_workers
        self.precision = self.model.precision

    def __reduce__(self) -> tuple[object, ...]:
        return Engine, (self.models, self.loading)

    def search(
        self,
        jobs: Sequence[Job],
        settings: SearchSettings,
        align: bool = False,
        progress: Callable[[int], object] | None = None,
        shortest: int = 1,
        trace: list[list[Candidate]] | None = None,
        cores: int | None = None,
    ) -> list[list[Hypothesis]]:
        """Each job's finished hypotheses, best first. With `cores=1`, all runs on one core, one batch after another."""
        if settings.coverage and not self.aligns:
            raise TolkaError("--coverage is measured on attention, and this model has none. Leave it out.")
        jobs, cores = list(map(self._fitted, jobs)), min(cores or self.cores, self.cores)
        align = self.aligns and (align or settings.coverage > 0)

        def run(batch: Sequence[int]) -> list[list[Hypothesis]]:
            chosen = [jobs[index] for index in batch]
            room, choose = room_for(chosen, settings, align), self._chooser(chosen, settings)
            with self.model.decoding([job.source for job in chosen], room) as decoding:
                return search(decoding, chosen, room, self.alphabet, settings, choose, shortest, trace)

        batches = [[0]] if len(jobs) == 1 else self._batches(jobs, settings, cores)
        found: list[list[Hypothesis]] = [[] for _ in jobs]
        for batch, results in zip(batches, self._workers.map(run, batches, cores), strict=True):
            for index, hypotheses in zip(batch, results, strict=True):
                found[index] = hypotheses
            if progress:
                progress(len(batch))
        if not all(found):
            raise TolkaError("The model gives no token a probability, so its weights are damaged. Copy it again.")
        return found

    def _fitted(self, job: Job) -> Job:
        """With a limit that has room for the prefix, and that the model has positions for."""
        self._require_positions(max(len(job.source), len(job.opening) + len(job.prefix) + 1))
        limit = min(max(job.limit, len(job.prefix) + 1), self._positions - len(job.opening))
        return job if limit == job.limit else job._replace(limit=limit)

    def _require_positions(self, tokens: int) -> None:
        if tokens > self._positions:
            raise TolkaError(
                f"A text has {tokens:,} tokens, and this model has room for {self._positions:,}. Split it."
            )

    def _batches(self, jobs: Sequence[Job], settings: SearchSettings, cores: int) -> list[list[int]]:
        kinds: dict[tuple[bool, bool, int, int], list[int]] = defaultdict(list)
        for index, job in enumerate(jobs):
            forced = forced_steps(job, self.vocabulary.target.end)
            kinds[bool(job.demands), bool(job.guide), len(job.opening), forced].append(index)
        batches = []
        for (has_demands, *_), indices in kinds.items():
            lengths = np.array([len(jobs[index].source) for index in indices])
            whole = has_demands or settings.sample or len(self.models) > 1 or self.precision == "float32"
            found = self._batching.batches(lengths, settings.width, cores, settings.batch_size, whole)
            batches += [[indices[place] for place in batch.tolist()] for batch in found]
        return batches

    def _chooser(self, jobs: Sequence[Job], settings: SearchSettings) -> Chooser:
        if jobs[0].demands:
            return Constrained(self._joins_word)
        if settings.sample:
            return Sampler(jobs, settings.seed, settings.temperature)
        return Guided(jobs) if jobs[0].guide else likeliest

    @functools.cached_property
    def _joins_word(self) -> np.ndarray:
        firsts = (text[:1] for text in self.vocabulary.target.surfaces)
        return np.array([first.isupper() or first.islower() or first.isdigit() for first in firsts])

    def score(self, pairs: Sequence[tuple[Source, list[int]]], opening: Sequence[int] = ()) -> list[float]:
        """The log-probability of each target given its source, once the decoder has read `opening`."""

        def run(batch: np.ndarray) -> np.ndarray:
            targets = [[*opening, *pairs[index][1]] for index in batch]
            inputs = [[self.alphabet.start, *target[:-1]] for target in targets]
            labels = np.fromiter(itertools.chain.from_iterable(targets), np.int64)
            values = self.model.forced([pairs[index][0] for index in batch], inputs, labels)
            layout = Layout.of(targets)
            return np.bincount(layout.sentence, np.where(layout.position < len(opening), 0, values))

        lengths = np.array([max(len(source), len(opening) + len(target)) for source, target in pairs], np.int64)
        self._require_positions(int(lengths.max(initial=0)))
        batches, scores = by_length(lengths, SCORED_TOKENS), np.zeros(len(pairs))
        for batch, values in zip(batches, self._workers.map(run, batches, self.cores), strict=True):
            scores[batch] = values
        return scores.tolist()

    def sentence_vectors(self, sources: Sequence[Source]) -> np.ndarray:
        """The first network's summary of each source, in floating point."""
        from tolka.runtime.eager import sentence_vectors

        def run(batch: np.ndarray) -> np.ndarray:
            return sentence_vectors(self.models[0], [sources[index] for index in batch])

        batches = self._batching.batches(np.array(list(map(len, sources))), 1, self.cores)
        vectors = np.concatenate(list(self._torch_workers.map(run, batches, self.cores)))
        return vectors[np.concatenate(batches).argsort()]

    def attention_by_head(self, source: Source, target: list[int]) -> dict[str, np.ndarray]:
        """The first network's, in floating point, as it writes `target`: [layers, heads, queries, keys] by kind."""
        from tolka.runtime.eager import attention_by_head

        self._require_positions(max(len(source), len(target)))
        run = functools.partial(attention_by_head, self.models[0], source)
        return next(self._torch_workers.map(run, [[self.alphabet.start, *target[:-1]]], self.cores))


def _device(loading: Loading) -> str:
    """Apple's GPU launches a decoding step's many small operations one by one, so it is used only when asked for."""
    if loading.device == "auto":
        return "cuda" if loading.precision != "int8" and has_cuda() else "cpu"
    if loading.precision == "int8" and loading.device != "cpu":
        raise TolkaError("--precision int8 runs on the CPU only. Leave out --device, or use --precision auto.")
    return loading.device
