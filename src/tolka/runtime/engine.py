"""Token ids in, hypotheses out: batching, precision, threads and the device."""

import functools
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np
import torch

from tolka.backends.cpu import crew, int8
from tolka.corpus.batches import bucket, by_count, by_length
from tolka.errors import TolkaError
from tolka.models.base import Model, Readout
from tolka.models.ensemble import Ensemble, mix
from tolka.models.graphed import Graphed
from tolka.models.layers.sequences import Sequences
from tolka.runtime.devices import fastest_dtype, find_device
from tolka.runtime.threads import keep_freed_memory, pool, usable_cores
from tolka.search.beam import Alphabet, Candidate, Chooser, Hypothesis, likeliest, search
from tolka.search.constraints import Constrained, Demands
from tolka.search.sampling import Sampler
from tolka.settings import Loading, SearchSettings
from tolka.storage.loaded import LoadedModel

Result = TypeVar("Result")
Source = list[int] | np.ndarray  # tokens, or a row for each vector
# Source tokens times beam times width, in one batch: enough rows to pay for reading the weights, in bounded memory.
BATCH_UNITS = {"cpu": 3 << 20, "mps": 8 << 20, "cuda": 48 << 20}
MOST_HELPERS, HELPED_WIDTH = 3, 256  # a lone batch is bound by memory, and a narrow model by Python
# Hypotheses times weights, for each core. With less, threads only queue for Python, and helping one batch is quicker.
WORTH_A_CORE = 500_000_000
MARGIN = 0.65  # nats behind the best, for each place in the beam, so that a wider beam also prunes less
LOGITS = 1 << 22  # the most that exist at one time when all are needed; a larger block would be mapped afresh each time
SCORED_TOKENS = 1024  # in a batch


class Job(NamedTuple):
    source: Source
    limit: int
    demands: Demands | None = None
    seed: tuple[int, ...] = ()
    may_loop: bool = True


class Engine:
    """Takes over the networks, which it may move or quantise. Any number of threads may call it."""

    def __init__(self, models: Sequence[LoadedModel], loading: Loading) -> None:
        networks, vocabulary = [model.network for model in models], models[0].vocabulary
        # Apple's GPU launches a decoding step's many small operations one by one, so it is used only when asked for.
        prefers_cpu = loading.precision == "int8" or not torch.cuda.is_available()
        self.device = find_device("cpu" if prefers_cpu and loading.device == "auto" else loading.device)
        on_cpu = self.device.type == "cpu"
        if loading.precision == "int8" and not on_cpu:
            raise TolkaError("--precision int8 runs on the CPU only. Leave out --device, or use --precision auto.")
        self.networks = networks
        self.vocabulary = vocabulary
        self.cores = usable_cores(loading.threads) if on_cpu else 1
        self.width = sum(network.design.width for network in networks)
        self._weights = sum(weight.numel() for network in networks for weight in network.parameters())
        quantised = on_cpu and loading.precision != "float32" and int8.AVAILABLE
        dtype = fastest_dtype(self.device) if loading.precision == "auto" and not on_cpu else torch.float32
        self.precision = "int8" if quantised else str(dtype).removeprefix("torch.")
        for network in networks:
            network.eval().requires_grad_(False).to(self.device, dtype)
            if quantised:
                int8.quantise(network)
                network.memory_dtype = torch.bfloat16
        members: Sequence[Model] = (
            [Graphed(network) for network in networks] if self.device.type == "cuda" else networks
        )
        self.model: Model = members[0] if len(members) == 1 else Ensemble(members)
        self.aligns = self.model.aligns
        self.alphabet = Alphabet(
            vocabulary.start, vocabulary.target.end, torch.tensor(vocabulary.banned(), device=self.device)
        )
        self._pool = pool(self.cores)
        self._wide_pool = pool(1, self.cores) if self.cores > 1 and not quantised else self._pool
        self._helpers = min(self.cores - 1, MOST_HELPERS) if quantised and self.width >= HELPED_WIDTH else 0
        keep_freed_memory()

    def _map(self, work: Callable[[Any], Result], batches: Sequence[Any]) -> Iterator[Result]:
        """A batch for each core. A core that finds none left helps with the others' products."""
        boards = [crew.new_board() for _ in batches]

        def run(batch: Any, board: np.ndarray) -> Result:
            with torch.inference_mode(), crew.posting(board):
                return work(batch)

        def help_out(number: int) -> None:
            while unfinished := [board for board in boards if not board[crew.CLOSED, 0]]:
                int8.assist(unfinished[number % len(unfinished)])

        try:
            results = (self._wide_pool if len(batches) == 1 else self._pool).map(run, batches, boards)
            for number in range(self._helpers):
                self._pool.submit(help_out, number)
            yield from results
        finally:  # after a failure or Ctrl-C, some batches never start
            for board in boards:
                board[crew.CLOSED, 0] = 1

    def _sequences(self, sentences: list[Source]) -> Sequences:
        shape = (bucket(len(sentences)), bucket(max(map(len, sentences)))) if self.device.type == "cuda" else None
        batch = Sequences.of(sentences, shape)
        return batch if self.device.type == "cpu" else batch.to(self.device)

    def _batches(self, sources: Sequence[Source], beam: int, most: int | None) -> list[np.ndarray]:
        """Sources of like length go together, and each core gets about as many tokens."""
        lengths = np.array([len(source) for source in sources])
        tokens, order = BATCH_UNITS[self.device.type] // (self.width * (beam + 1)), np.argsort(-lengths, kind="stable")
        cores = min(len(lengths) * beam * self._weights // (WORTH_A_CORE * (2 if self._helpers else 1)), self.cores)
        shares = [order]
        if cores > 1:
            shares = [order[share] for share in by_count(lengths[order], math.ceil(lengths.sum() / cores))]
        return [share[batch] for share in shares for batch in by_length(lengths[share], max(tokens, 1), most)]

    @functools.cached_property
    def _joins_word(self) -> np.ndarray:
        return np.array(
            [text[:1].isupper() or text[:1].islower() or text[:1].isdigit() for text in self.vocabulary.target.surfaces]
        )

    def search(
        self,
        jobs: Sequence[Job],
        settings: SearchSettings,
        align: bool = False,
        progress: Callable[[int], object] | None = None,
        shortest: int = 1,
        trace: list[list[Candidate]] | None = None,
    ) -> list[list[Hypothesis]]:
        """Either every job has demands or none has."""
        if settings.coverage and not self.model.aligns:
            raise TolkaError("--coverage is measured on attention, and this model has none. Leave it out.")

        margin = MARGIN * settings.beam if settings.prunes and trace is None else math.inf

        def run(batch: np.ndarray) -> list[list[Hypothesis]]:
            sources, limits, demands, seeds, may_loop = zip(*(jobs[index] for index in batch), strict=True)
            choose: Chooser = functools.partial(likeliest, may_loop=np.array(may_loop), margin=margin)
            if demands[0]:
                choose = Constrained(demands, self.alphabet.end, self._joins_word)
            elif settings.sample:
                choose = Sampler([(settings.seed, *seed) for seed in seeds], settings.temperature)
            source = self._sequences(list(sources))
            return search(self.model, source, limits, self.alphabet, settings, choose, align, shortest, trace)

        beam, most = max(settings.beam, settings.n_best), settings.batch_size
        if jobs and (jobs[0].demands or settings.sample or len(self.networks) > 1 or self.precision == "float32"):
            most = min(most or LOGITS, max(LOGITS // (beam * len(self.alphabet.banned)), 1))
        batches = self._batches([job.source for job in jobs], beam, most)
        found: list[list[Hypothesis]] = [[] for _ in jobs]
        for batch, results in zip(batches, self._map(run, batches), strict=True):
            for index, hypotheses in zip(batch, results, strict=True):
                found[index] = hypotheses
            if progress:
                progress(len(batch))
        if not all(found):
            raise TolkaError("The model gives no token a probability, so its weights are damaged. Copy it again.")
        return found

    def score(self, pairs: Sequence[tuple[Source, list[int]]]) -> list[float]:
        """The log-probability of each target given its source."""

        def run(batch: np.ndarray) -> list[float]:
            source, target = (Sequences.of([pairs[index][side] for index in batch]).to(self.device) for side in (0, 1))
            each = []
            for network in self.networks:
                features = network(source, target.shifted(self.alphabet.start)).split(rows)
                parts = zip(features, target.tokens[:, None].split(rows), strict=True)
                each.append(
                    torch.cat([Readout(network.output, x).log_probabilities().gather(1, at) for x, at in parts])
                )
            return np.bincount(target.sentence.cpu(), mix(each)[:, 0].cpu()).tolist()

        rows = max(LOGITS // len(self.alphabet.banned), 1)
        batches = by_length(np.array([max(map(len, pair)) for pair in pairs]), SCORED_TOKENS)
        scores = np.zeros(len(pairs))
        for batch, values in zip(batches, self._map(run, batches), strict=True):
            scores[batch] = values
        return scores.tolist()

    def sentence_vectors(self, sources: Sequence[Source]) -> np.ndarray:
        """The first network's summary of each source."""

        def run(batch: np.ndarray) -> np.ndarray:
            source = Sequences.of([sources[index] for index in batch]).to(self.device)
            return self.networks[0].sentence_vectors(source).float().cpu().numpy()

        batches = self._batches(sources, 1, None)
        return np.concatenate(list(self._map(run, batches)))[np.concatenate(batches).argsort()]
