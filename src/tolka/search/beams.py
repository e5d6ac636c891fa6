"""The hypotheses of one batch: those that are live, and those that are finished."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from tolka.backends.cpu.kernel import Bound
from tolka.models.layout import Room, Source
from tolka.search import bookkeeping
from tolka.search.bookkeeping import CHOSEN, FINISHED, FINISHED_NODES, LENGTH, LIVE, ROWS_SO_FAR, Ledger
from tolka.settings import SearchSettings

MARGIN = 0.65  # nats behind the best, for each place in the beam, so that a wider beam also prunes less
UNSURE = -0.7  # nats a token; a likelier hypothesis is not held to a least length


class Phrase(NamedTuple):
    tokens: tuple[int, ...]
    source: range  # of source tokens


class Demands(NamedTuple):
    limit: int  # the tokens, the end included, by which everything must be there
    phrases: Sequence[Phrase] = ()
    no_repeats: bool = False


class Job(NamedTuple):
    """One sentence to search."""

    source: Source
    limit: int  # on its translation's tokens
    demands: Demands | None = None
    seed: tuple[int, ...] = ()
    may_loop: bool = True
    opening: Sequence[int] = ()  # what the decoder reads after its start token; no part of the translation
    prefix: Sequence[int] = ()  # the translation's first tokens
    guide: Sequence[int] = ()  # a translation whose wording is favoured
    guide_rewards: Sequence[Sequence[float]] = ()  # for each of its tokens, as `guiding.guide_rewards` gives them
    shortest: int = 0  # tokens, the end included, of a translation that the model is unsure of


@dataclass(slots=True)
class Hypothesis:
    tokens: list[int]  # with the end token, unless it ran into its limit
    log_probabilities: list[float]
    score: float
    ended: bool
    attention: np.ndarray | None  # [tokens, source tokens]


@functools.lru_cache(64)
def _penalties(kind: str, alpha: float, longest: int) -> np.ndarray:
    lengths = np.arange(longest + 1.0)
    return {"length": lengths, "gnmt": (5 + lengths) / 6, "none": np.ones_like(lengths)}[kind] ** alpha


class Beams:
    """At each step someone makes the choice, with `choose` or `choose_best`, and then the search calls `advance`."""

    def __init__(self, jobs: Sequence[Job], room: Room, end: int, vocabulary: int, settings: SearchSettings) -> None:
        count, rows, longest = len(jobs), room.rows, max(len(job.source) for job in jobs)
        self.jobs, self.room, self.end = jobs, room, end
        # No row needs to offer more than the beam can hold, and one in place of a token that would make a loop.
        self.offers = min(settings.width + 1, vocabulary)
        fitted = settings.model_fields_set.isdisjoint({"alpha", "length_penalty"})  # or the user sees to the length
        self._ledger = ledger = Ledger(
            counts=np.array([0, count, 0, 0, 0, 0, 0]),
            end=end,
            margin=MARGIN * settings.beam if settings.prunes else np.inf,
            unsure=UNSURE,
            coverage=float(settings.coverage),
            gives_up=settings.n_best == 1,
            patience=settings.width // 2 if settings.prunes else room.steps,
            penalties=_penalties(settings.length_penalty, settings.alpha, 1 << room.steps.bit_length()),
            limit=np.array([job.limit for job in jobs]),
            shortest=np.array([job.shortest if fitted else 0 for job in jobs]),
            source_length=np.array([len(job.source) for job in jobs]),
            may_loop=np.array([job.may_loop for job in jobs], bool),
            places=np.array([settings.width] * count),
            best=np.array([-np.inf] * count),
            sentence=np.empty((2, rows), np.int32),
            total=np.zeros((2, rows)),
            paths=np.empty((2 * rows, room.steps), np.int32),
            offered_values=np.empty((rows, self.offers), np.float32),
            offered_tokens=np.empty((rows, self.offers), np.int32),
            parent=np.empty(rows, np.int32),
            token=np.empty(rows, np.int32),
            log_probability=np.empty(rows, np.float32),
            node_token=np.empty(room.slots, np.int32),
            node_log_probability=np.empty(room.slots, np.float32),
            node_row=np.empty(room.slots, np.int32),
            attention=np.empty((room.slots, longest if room.align else 0), np.float32),
            finished=np.empty((rows, 5)),
            finished_paths=np.empty(room.slots, np.int32),
            work=np.empty((2, rows), np.int32),
        )
        ledger.sentence[0, :count] = np.arange(count)
        bound = Bound(ledger)
        self._merge, self._advance = bound.to(bookkeeping.merge), bound.to(bookkeeping.advance)

    @property
    def length(self) -> int:
        return int(self._ledger.counts[LENGTH])

    @property
    def sentence(self) -> np.ndarray:
        """[R] The live hypotheses are grouped by sentence."""
        return self._ledger.sentence[self.length % 2, : self._ledger.counts[LIVE]]

    @property
    def total(self) -> np.ndarray:
        """[R]"""
        return self._ledger.total[self.length % 2, : self._ledger.counts[LIVE]]

    @property
    def tokens(self) -> np.ndarray:
        """[R, length]"""
        paths = self._ledger.paths[self.length % 2 * self.room.rows :]
        return self._ledger.node_token[paths[: self._ledger.counts[LIVE], : self.length]]

    @property
    def places(self) -> np.ndarray:
        """[B] how many hypotheses each sentence may still have."""
        return self._ledger.places

    @property
    def choice(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The parents, tokens and log-probabilities that have just been chosen."""
        ledger, count = self._ledger, self._ledger.counts[CHOSEN]
        return ledger.parent[:count], ledger.token[:count], ledger.log_probability[:count]

    def choose(self, parents: np.ndarray, tokens: np.ndarray, log_probabilities: np.ndarray) -> None:
        """Grouped by sentence, and no more for any than it has places."""
        self._ledger.counts[CHOSEN] = len(parents)
        for kept, chosen in zip(self.choice, (parents, tokens, log_probabilities), strict=True):
            kept[:] = chosen

    def choose_best(self, log_probabilities: np.ndarray, tokens: np.ndarray) -> None:
        """From [R, offers], best first; less any that trail too far behind, or complete a forbidden loop."""
        self._ledger.offered_values[: len(log_probabilities)] = log_probabilities
        self._ledger.offered_tokens[: len(log_probabilities)] = tokens
        self._merge()

    def advance(self, attention: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The parents and the last tokens of the hypotheses that go on."""
        ledger = self._ledger
        if self.room.align:
            first = ledger.counts[ROWS_SO_FAR]
            ledger.attention[first : first + len(attention)] = attention[:, : ledger.attention.shape[1]]
        live = self._advance()
        return ledger.parent[:live], ledger.token[:live]

    def hypotheses(self) -> list[list[Hypothesis]]:
        """All that have finished, best first. Those that ran into their limit count only where none has ended."""
        ledger = self._ledger
        nodes = ledger.finished_paths[: ledger.counts[FINISHED_NODES]]
        tokens, values = ledger.node_token.take(nodes).tolist(), ledger.node_log_probability.take(nodes).tolist()
        attention = ledger.attention.take(ledger.node_row.take(nodes), 0) if self.room.align else None
        entries, lengths = ledger.finished[: ledger.counts[FINISHED]], ledger.source_length.tolist()
        rows = zip(entries[:, :2].tolist(), entries[:, 2:].astype(int).tolist(), strict=True)
        found: list[list[Hypothesis]] = [[] for _ in self.jobs]
        for (ended, score), (sentence, start, end) in sorted(rows, key=itemgetter(0), reverse=True):
            better = found[sentence]
            if not better or ended == better[0].ended:
                weights = None if attention is None else attention[start:end, : lengths[sentence]]
                better.append(Hypothesis(tokens[start:end], values[start:end], score, ended > 0, weights))
        return found
