"""The translator that users call."""

import functools
import gc
import itertools
import logging
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from os import PathLike
from typing import TYPE_CHECKING, Any, NamedTuple, Self, Unpack, overload

from tolka.errors import TolkaError
from tolka.runtime.engine import Engine, Job, Source
from tolka.search.beam import Candidate, Hypothesis
from tolka.settings import LengthPenalty, Loading, SearchOptions, SearchSettings
from tolka.storage.description import Direction
from tolka.storage.loaded import LoadedModel
from tolka.text.languages import language_code, language_name
from tolka.translation.completing import next_words
from tolka.translation.context import Context, carry_on
from tolka.translation.glossary import Glossary
from tolka.translation.inputs import (
    Text,
    as_message,
    check_entries,
    checked_pairs,
    is_blank,
    is_missing,
    several,
    valid,
    windows,
)
from tolka.translation.memory import Entries, Memory
from tolka.translation.message import Message
from tolka.translation.pivoting import Relay
from tolka.translation.plain import translate_all
from tolka.translation.result import Span, Translation, Word
from tolka.translation.safeguards.masking import Masked, Sentence
from tolka.translation.safeguards.repertoire import Repertoire
from tolka.translation.scheduling import Found, Search, run
from tolka.translation.texts import LONGEST_WHOLE, Translated, bounded, split_text, translate_text

if TYPE_CHECKING:
    from tolka.models.base import Network
    from tolka.projects.outcome import Outcome

log = logging.getLogger(__name__)
MOST_SHOWN = 4  # languages on each side of a repr
Terms = Glossary | Mapping[str, str | Sequence[str]] | str | PathLike[str] | None
Progress = Callable[[int, int], object]  # sentences just finished, and sentences newly found
_DEFAULT_SEARCH = SearchSettings()


class _Options(SearchOptions, total=False):
    source: str | None
    glossary: Terms
    memory: Memory | Entries | None
    reflow: bool
    prefix: str
    progress: Progress | None


class Inspection(NamedTuple):
    """A search that went into a translation."""

    translation: Translation  # of the whole text
    source: Span  # the sentence, or piece of one, that was searched
    read: str  # what the model read for it: stand-ins, and ordinary case
    hypothesis: Hypothesis  # the one that was chosen, with its attention
    steps: list[list[Candidate]]  # every candidate weighed at each step


class Translator:
    """Safe to share between threads and to send to other processes. Several models make an ensemble."""

    ONE: tuple[type, ...] = (str, Message)  # what counts as one source, and not as several
    SCORED_TOGETHER = 10_000

    def __init__(self, models: Sequence[LoadedModel], loading: Loading) -> None:
        self.loading, self.description, self.vocabulary = loading, models[0].description, models[0].vocabulary
        if any(other.vocabulary != self.vocabulary for other in models[1:]):
            raise TolkaError(
                "An ensemble's models must share a vocabulary. "
                "Train them on the same pairs with the same --tokens and --vocabulary."
            )
        stated = [each.description for each in models if each.description.targets]
        if any(each.targets != stated[0].targets for each in stated):
            raise TolkaError("An ensemble's models must translate into the same language.")
        if len({frozenset(each.trained) for each in stated if each.trained}) > 1:
            raise TolkaError("An ensemble's models must have been taught the same directions.")
        self._engine: Engine | None = Engine(models, loading)
        self._repertoire = Repertoire(self.vocabulary)
        self._direction = functools.lru_cache(256)(self.model.direction)
        self._announced: set[tuple[str | None, str | None]] = set()  # directions that go through a pivot
        self._longest = min(LONGEST_WHOLE, *(each.description.design.longest for each in models))
        self._route: Search | None = None
        self._checkpoint: Callable[[], object] = carry_on

    def __reduce__(self) -> tuple[type, tuple[list[LoadedModel], Loading]]:
        return type(self), (self.models, self.loading)

    def __repr__(self) -> str:
        if not self._engine:
            return f"<{type(self).__name__}, closed>"
        names = " + ".join(repr(each.name) for each in self.models if each.name)
        sources = _shown(self.source_languages) or self.vocabulary.medium
        languages = f"{sources} to {_shown(self.target_languages) or 'text'}"
        title = f"{type(self).__name__} {names}".strip()
        return f"<{title}: {languages}; {self.engine.precision} on {self.engine.device}>"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Free the weights, buffers and threads. Calls that are under way may fail, and later ones do."""
        was_on_cuda = self._engine and self._engine.device == "cuda"
        self._engine = None
        self._direction = functools.lru_cache(256)(self.description.direction)  # the old one holds the model
        gc.collect()
        if was_on_cuda:
            import torch

            torch.cuda.empty_cache()

    @property
    def engine(self) -> Engine:
        if not self._engine:
            raise TolkaError("This translator is closed. Open the model again with tolka.load().")
        return self._engine

    @property
    def models(self) -> list[LoadedModel]:
        return list(self.engine.models)

    @property
    def model(self) -> LoadedModel:
        return self.engine.models[0]

    @property
    def network(self) -> "Network":
        """The PyTorch module, in float32; of an ensemble, the first."""
        return self.model.network

    @property
    def parameter_count(self) -> int:
        """Of all of an ensemble's networks. Tied weights count once."""
        return sum(each.parameter_count for each in self.models)

    @property
    def source_language(self) -> str | None:
        """The only one, or the default."""
        return self.description.source_language

    @property
    def source_languages(self) -> list[str]:
        """The values that `source` takes; empty if the model does not say."""
        return self.description.source_languages

    @property
    def target_languages(self) -> list[str]:
        """The values that `to` takes; empty if the model does not say."""
        return list(self.description.targets)

    @overload
    def translate(self, texts: Text, to: str | None = None, **options: Unpack[_Options]) -> str: ...  # type: ignore[overload-overlap]
    @overload
    def translate(self, texts: Iterable[Text], to: str | None = None, **options: Unpack[_Options]) -> list[str]: ...
    def translate(
        self,
        texts: Any,
        to: str | None = None,
        *,
        source: str | None = None,
        glossary: Terms = None,
        memory: Memory | Entries | None = None,
        reflow: bool = False,
        prefix: str = "",
        progress: Progress | None = None,
        beam: int | None = None,
        n_best: int | None = None,
        length_penalty: LengthPenalty | None = None,
        alpha: float | None = None,
        coverage: float | None = None,
        prune: bool | None = None,
        sample: bool | None = None,
        temperature: float | None = None,
        seed: int | None = None,
        batch_size: int | None = None,
    ) -> str | list[str]:
        """Translate a text, or each of several, as `translations` does. None and NaN stay as they are."""
        search = SearchSettings.among(locals())
        if search.get("n_best", 1) != 1:
            raise TolkaError("translate() gives one text for each input. For n-best lists, call translations().")
        is_one = isinstance(texts, self.ONE) or is_missing(texts)
        given: list[Any] = [texts] if is_one else list(several(texts))
        missing = {at: each for at, each in enumerate(given) if not isinstance(each, str) and is_missing(each)}
        for at in missing:
            given[at] = ""
        aids: dict[str, Any] = {"glossary": glossary, "memory": memory, "reflow": reflow, "prefix": prefix}
        found = self.translations(given, to, source=source, tokens=False, progress=progress, **aids, **search)
        results = [missing.get(at, each.text) for at, each in enumerate(found)]
        return results[0] if is_one else results

    def translations(
        self,
        texts: Iterable[Text],
        to: str | None = None,
        *,
        source: str | None = None,
        tokens: bool = True,
        glossary: Terms = None,
        memory: Memory | Entries | None = None,
        reflow: bool = False,
        prefix: str = "",
        progress: Progress | None = None,
        first: int = 0,
        beam: int | None = None,
        n_best: int | None = None,
        length_penalty: LengthPenalty | None = None,
        alpha: float | None = None,
        coverage: float | None = None,
        prune: bool | None = None,
        sample: bool | None = None,
        temperature: float | None = None,
        seed: int | None = None,
        batch_size: int | None = None,
    ) -> list[Translation]:
        """Translations with their flags, scores and alternatives and, with `tokens`, their tokens' alignments.

        `reflow` takes line ends within a paragraph for wrapping. Each translation begins with `prefix`. `first` numbers
        the first text, which seeds its samples. From `beam` on, None leaves a setting as `SearchSettings` has it.
        """
        context = self._context(to, source, tokens, glossary, memory, SearchSettings.among(locals()))
        given = [texts] if isinstance(texts, self.ONE) else several(texts)
        return self._translations(given, context, valid(prefix, "The prefix"), reflow, progress, first)

    def translate_file(
        self,
        path: str | PathLike[str],
        output: str | PathLike[str],
        to: str | Sequence[str] | None = None,
        *,
        source: str | None = None,
        column: str | None = None,
        new_column: str | None = None,
        glossary: Terms = None,
        memory: Memory | Entries | None = None,
        review: str | PathLike[str] | None = None,
        encoding: str | None = None,
        reflow: bool = False,
        jsonl: bool = False,
        strict: bool = False,
        overwrite: bool = False,
        progress: Progress | None = None,
        beam: int | None = None,
        n_best: int | None = None,
        length_penalty: LengthPenalty | None = None,
        alpha: float | None = None,
        coverage: float | None = None,
        prune: bool | None = None,
        sample: bool | None = None,
        temperature: float | None = None,
        seed: int | None = None,
        batch_size: int | None = None,
    ) -> "Outcome":
        """Translate a file or a folder as `tolka translate` does, with that command's options."""
        given = {name: value for name, value in locals().items() if name != "self" and value is not None}
        from tolka.projects import translate_file

        return translate_file(self, **given)

    def glossary(
        self, terms: Terms, to: str | None = None, source: str | None = None, encoding: str | None = None
    ) -> Glossary | None:
        """Read a glossary once, for several calls."""
        if terms is None or isinstance(terms, Glossary):
            return terms
        check_entries(terms, "glossary", may_list=True)
        if isinstance(terms, Mapping):
            return Glossary(terms)
        direction = self._direction(to, source)
        return Glossary.read(terms, direction.source, direction.target, encoding)

    def memory(
        self,
        entries: Memory | Entries | None,
        to: str | None = None,
        source: str | None = None,
        encoding: str | None = None,
    ) -> Memory | None:
        """Read a translation memory once, for several calls."""
        if entries is None or isinstance(entries, Memory):
            return entries
        check_entries(entries, "memory")
        direction = self._direction(to, source)
        return Memory.read(entries, direction.source, direction.target, encoding) if entries else None

    def split(self, text: Text, source: str | None = None) -> list[Span]:
        """Where the sentences lie that `translations` would translate."""
        some = self.model.some_direction()  # the target has no say in it
        context = self._context(some.target, some.source)
        context.source_language = _bare(source) or context.source_language
        return [(start, end) for start, end, _ in split_text(as_message(text), context)]

    def next_words(
        self, sentence: Text, prefix: str, to: str | None = None, source: str | None = None, count: int = 8
    ) -> list[Word]:
        """The words most likely to follow `prefix` in the translation of a sentence, best first."""
        context, message = self._context(to, source), as_message(sentence)
        segments = split_text(message, context)
        if not segments:
            return []
        bounded(
            self.vocabulary.source.encode(message.text) + self.vocabulary.target.encode(valid(prefix, "The prefix"))
        )
        prefix = prefix.removeprefix(message.text[: segments[0].start])
        masked = Masked(Sentence(message, segments[0], context, (0,), prefix))
        return next_words(self.engine, masked, self._last_leg(masked.request().job, context), count)

    def inspect(
        self,
        text: Any,
        to: str | None = None,
        *,
        source: str | None = None,
        glossary: Terms = None,
        memory: Memory | Entries | None = None,
        prefix: str = "",
        beam: int | None = None,
        n_best: int | None = None,
        length_penalty: LengthPenalty | None = None,
        alpha: float | None = None,
        coverage: float | None = None,
        prune: bool | None = None,
        sample: bool | None = None,
        temperature: float | None = None,
        seed: int | None = None,
        batch_size: int | None = None,
    ) -> list[Inspection]:
        """The searches that give a text's translation: one for each sentence, or piece of one, that the model gets."""
        context = self._context(to, source, True, glossary, memory, SearchSettings.among(locals()))
        return self._inspect(text, context, valid(prefix, "The prefix"))

    def score(self, pairs: Iterable[tuple[Any, str]], to: str | None = None, source: str | None = None) -> list[float]:
        """The natural logarithm of each target's probability, given its source; nan for a blank or over-long side."""
        opening = self._taught(to, source).opening
        scores, remaining = list[float](), checked_pairs(pairs, self.vocabulary.medium == "text")
        while chunk := list(itertools.islice(remaining, self.SCORED_TOGETHER)):
            given = [index for index, pair in enumerate(chunk) if not any(map(is_blank, pair))]
            sources = self.read([chunk[index][0] for index in given], to, source)
            targets = self.vocabulary.target.encode_all([chunk[index][1] for index in given], self.engine.cores)
            fitting = {
                index: (read, target)
                for index, read, target in zip(given, sources, targets, strict=True)
                if self._fits(read) and len(opening) + len(target) <= self._longest
            }
            values = self.engine.score(list(fitting.values()), opening) if fitting else []
            found = dict(zip(fitting, values, strict=True))
            scores += [found.get(index, math.nan) for index in range(len(chunk))]
        return scores

    def read(self, texts: Sequence[str], to: str | None = None, source: str | None = None) -> list[Source]:
        """What the model reads for each text, whole and as it is."""
        prefix = self._taught(to, source).source_prefix
        return [prefix + tokens for tokens in self.vocabulary.source.encode_all(texts, self.engine.cores)]

    def routed(self, search: Search, checkpoint: Callable[[], object]) -> Self:
        """A copy whose searches go to `search`. It calls `checkpoint` between sentences, which may raise to cancel."""
        copy = object.__new__(type(self))
        vars(copy).update(vars(self), _route=search, _checkpoint=checkpoint)
        return copy

    def require_text(self, name: str, job: str, remedy: str) -> None:
        if self.vocabulary.medium != "text":
            raise TolkaError(f"{job} is for models of text, and {name} reads {self.vocabulary.medium}. {remedy}.")

    def warm_up(self) -> None:
        """Load or compile the kernels now, so that no later call waits for that."""
        direction = self.model.some_direction()
        self.translations(["Hello."], direction.target, source=direction.source)

    def _translations(
        self, texts: Iterable[Any], context: Context, prefix: str, reflow: bool, progress: Progress | None, first: int
    ) -> list[Translation]:
        results: list[Translation] = []
        for window in windows(texts):
            work = translate_all(window, first + len(results), context, prefix, reflow)
            results += run(work, self._searcher(context, progress), self._searcher(context))
        return results

    def _inspect(self, text: Any, context: Context, prefix: str) -> list[Inspection]:
        search = self._searcher(context)
        translated: Translated = run(translate_text(as_message(text), context, (0,), prefix), search, search)
        inspections = []
        for draft in translated.drafts:
            masked, (job, settings) = draft.masked, draft.masked.request()
            span, steps = masked.sentence.segment[:2], self._steps(self._last_leg(job, context), settings)
            inspections.append(Inspection(translated.translation, span, masked.text, draft.hypothesis, steps))
        return inspections

    def _taught(self, to: str | None, source: str | None) -> Direction:
        direction = self._direction(to, source)
        if direction.pivot:
            raise TolkaError(
                f"This model goes from {direction.source} into {direction.target} only through {direction.pivot}, so "
                f"it cannot score such pairs. Give pairs into {direction.pivot}, or from it."
            )
        return direction

    def _searcher(self, context: Context, progress: Progress | None = None) -> Search:
        search = functools.partial(self._search, progress=progress) if progress else self._search
        return self._relay(context, search).search if context.direction.pivot else search

    def _last_leg(self, job: Job, context: Context) -> Job:
        return self._relay(context, self._search).last_leg(job) if context.direction.pivot else job

    def _relay(self, context: Context, search: Search) -> Relay:
        source, target, pivot = context.direction.source, context.direction.target, context.direction.pivot
        if (source, target) not in self._announced:
            self._announced.add((source, target))
            names = [language_name(each or "") for each in (source, target, pivot)]
            log.info("This model was not taught {} to {}, so it translates through {}.".format(*names))
        first = self._context(pivot, source, search=context.settings.given())
        return Relay(first, self._context(target, pivot), self._search, search, len(context.direction.source_prefix))

    def _fits(self, source: Source) -> bool:
        return len(source) <= self._longest

    def _context(
        self,
        to: str | None,
        source: str | None,
        detailed: bool = False,
        glossary: Terms = None,
        memory: Memory | Entries | None = None,
        search: dict[str, Any] | None = None,
    ) -> Context:
        direction = self._direction(to, source)
        return Context(
            self.description,
            self.vocabulary,
            self._repertoire,
            direction,
            _bare(direction.source),
            _bare(direction.target),
            SearchSettings.checked(search) if search else _DEFAULT_SEARCH,
            detailed,
            self.glossary(glossary, to, source),
            self.memory(memory, to, source),
            self._checkpoint,
        )

    def _search(
        self, jobs: Sequence[Job], settings: SearchSettings, align: bool, progress: Progress | None = None
    ) -> Found:
        if not progress:
            return (self._route or self.engine.search)(jobs, settings, align)
        progress(0, len(jobs))
        if not self._route:
            return self.engine.search(jobs, settings, align, lambda count: progress(count, 0))
        found = self._route(jobs, settings, align)
        progress(len(jobs), 0)
        return found

    def _steps(self, job: Job, settings: SearchSettings) -> list[list[Candidate]]:
        steps: list[list[Candidate]] = []
        self.engine.search([job], settings, True, trace=steps)
        return steps


def _shown(languages: list[str]) -> str:
    return ", ".join(languages) if len(languages) <= MOST_SHOWN else f"{len(languages)} languages"


def _bare(tag: str | None) -> str | None:
    """Two letters need no look-up, which would be a good part of a short command's time."""
    return tag if tag is None or len(tag) == 2 else language_code(tag)
