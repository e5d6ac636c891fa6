"""The translator that users call."""

import functools
import itertools
import math
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from os import PathLike
from typing import Any, NamedTuple, Self, overload

from tolka.errors import TolkaError
from tolka.runtime.engine import Engine, Job, Source
from tolka.search.beam import Candidate, Hypothesis
from tolka.settings import Loading, SearchSettings
from tolka.storage.loaded import LoadedModel
from tolka.text.languages import language_code
from tolka.translation.completing import next_words
from tolka.translation.context import Context, carry_on
from tolka.translation.glossary import Glossary
from tolka.translation.memory import Entries, Memory
from tolka.translation.message import Message
from tolka.translation.plain import translate_all
from tolka.translation.result import Span, Translation, Word
from tolka.translation.safeguards.masking import Sentence
from tolka.translation.safeguards.repertoire import Repertoire
from tolka.translation.scheduling import Found, Search, run
from tolka.translation.texts import LONGEST_WHOLE, Translated, bounded, split_text, translate_text

WINDOW = 1 << 20  # characters in the pipeline at one time
Text = str | Message
Terms = Glossary | Mapping[str, str | Sequence[str]] | str | PathLike[str] | None
Progress = Callable[[int, int], object]  # sentences just finished, and sentences newly found
_SURROGATE = re.compile(r"[\ud800-\udfff]")
_DEFAULT_SEARCH = SearchSettings()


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
        self.models, self.model, self.loading = list(models), models[0], loading
        self.description, self.vocabulary = self.model.description, self.model.vocabulary
        if any(other.vocabulary != self.vocabulary for other in models[1:]):
            raise TolkaError(
                "An ensemble's models must share a vocabulary. "
                "Train them on the same pairs with the same --tokens and --vocabulary."
            )
        stated = [each.description.targets for each in models if each.description.targets]
        if any(targets != stated[0] for targets in stated):
            raise TolkaError("An ensemble's models must translate into the same language.")
        self.engine = Engine(models, loading)
        self._repertoire = Repertoire(self.vocabulary)
        self._direction = functools.lru_cache(256)(self.model.direction)
        self._longest = min(LONGEST_WHOLE, *(each.description.design.longest for each in models))
        self._route: Search | None = None
        self._checkpoint: Callable[[], object] = carry_on

    def __reduce__(self) -> tuple[type, tuple[list[LoadedModel], Loading]]:
        return type(self), (self.models, self.loading)

    @property
    def source_language(self) -> str | None:
        return self.description.source_language

    @property
    def target_languages(self) -> list[str]:
        """The values that `to` takes; empty if the model does not say."""
        return list(self.description.targets)

    @overload
    def translate(self, texts: Text, to: str | None = None, **options: Any) -> str: ...
    @overload
    def translate(self, texts: Iterable[Text], to: str | None = None, **options: Any) -> list[str]: ...
    def translate(self, texts: Any, to: str | None = None, **options: Any) -> str | list[str]:
        """Translate a text, or each of several. The options are those of `translations`."""
        if options.get("n_best", 1) != 1:
            raise TolkaError("translate() gives one text for each input. For n-best lists, call translations().")
        results = [each.text for each in self.translations(texts, to, tokens=False, **options)]
        return results[0] if isinstance(texts, self.ONE) else results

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
        **search: Any,
    ) -> list[Translation]:
        """Translations with their flags, scores and alternatives and, with `tokens`, their tokens' alignments.

        `reflow` takes line ends within a paragraph for wrapping. Each translation begins with `prefix`. `search` takes
        the fields of `SearchSettings`. `first` numbers the first text, which seeds its samples.
        """
        context = self._context(to, source, tokens, glossary, memory, search)
        results: list[Translation] = []
        for window in _windows([texts] if isinstance(texts, str | Message) else texts):
            work = translate_all(window, first + len(results), context, _valid(prefix), reflow)
            searches = functools.partial(self._search, progress=progress) if progress else self._search
            results += run(work, searches, self._search)
        return results

    def translate_file(
        self, path: str | PathLike[str], output: str | PathLike[str], to: str | None = None, **options: Any
    ) -> Any:
        """Translate a file or a folder as `tolka translate` does, with that command's options."""
        from tolka.projects import translate_file

        return translate_file(self, path, output, to=to, **options)

    def glossary(self, terms: Terms, to: str | None = None, source: str | None = None) -> Glossary | None:
        """Read a glossary once, for several calls."""
        if terms is None or isinstance(terms, Glossary):
            return terms
        if isinstance(terms, Mapping):
            return Glossary(terms)
        return Glossary.read(terms, *self._direction(to, source)[:2])

    def memory(
        self, entries: Memory | Entries | None, to: str | None = None, source: str | None = None
    ) -> Memory | None:
        """Read a translation memory once, for several calls."""
        if entries is None or isinstance(entries, Memory):
            return entries
        return Memory.read(entries, *self._direction(to, source)[:2]) if entries else None

    def split(self, text: Text, source: str | None = None) -> list[Span]:
        """Where the sentences lie that `translations` would translate."""
        some = self.model.some_direction()  # the target has no say in it
        context = self._context(some.target, some.source)
        context.source_language = _bare(source) or context.source_language
        return [(start, end) for start, end, _ in split_text(_message(text), context)]

    def next_words(
        self, sentence: Text, prefix: str, to: str | None = None, source: str | None = None, count: int = 8
    ) -> list[Word]:
        """The words most likely to follow `prefix` in the translation of a sentence, best first."""
        context, message = self._context(to, source), _message(sentence)
        segments = split_text(message, context)
        if not segments:
            return []
        bounded(self.vocabulary.source.encode(message.text) + self.vocabulary.target.encode(_valid(prefix)))
        prefix = prefix.removeprefix(message.text[: segments[0].start])
        return next_words(self.engine, Sentence(message, segments[0], context, (0,), prefix), count)

    def inspect(
        self,
        text: Any,
        to: str | None = None,
        *,
        source: str | None = None,
        glossary: Terms = None,
        memory: Memory | Entries | None = None,
        prefix: str = "",
        **search: Any,
    ) -> list[Inspection]:
        """The searches that give a text's translation: one for each sentence, or piece of one, that the model gets."""
        context = self._context(to, source, True, glossary, memory, search)
        work = translate_text(_message(text), context, (0,), _valid(prefix))
        translated: Translated = run(work, self._search, self._search)
        return [
            Inspection(
                translated.translation,
                draft.masked.sentence.segment[:2],
                draft.masked.text,
                draft.hypothesis,
                self._steps(*draft.masked.request()),
            )
            for draft in translated.drafts
        ]

    def score(self, pairs: Iterable[tuple[Any, str]], to: str | None = None, source: str | None = None) -> list[float]:
        """The natural logarithm of each target's probability, given its source; nan for a blank or over-long side."""
        opening = self._direction(to, source).opening
        scores, remaining = list[float](), iter(pairs)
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
        prefix = self._direction(to, source).source_prefix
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


def is_blank(source: object) -> bool:
    return isinstance(source, str) and not source.strip()


def _bare(tag: str | None) -> str | None:
    """Two letters need no look-up, which would be a good part of a short command's time."""
    return tag if tag is None or len(tag) == 2 else language_code(tag)


def _valid(text: str) -> str:
    if not isinstance(text, str):
        raise TolkaError(f"Only text can be translated, not {type(text).__name__}.")
    if not text.isascii() and _SURROGATE.search(text):
        raise TolkaError("A text holds half of a surrogate pair, so it is not valid Unicode. Save it as UTF-8.")
    return text


def _message(text: Text) -> Message:
    message = text if isinstance(text, Message) else Message(text)
    _valid(message.text)
    return message


def _windows(texts: Iterable[Text]) -> Iterator[list[Text]]:
    window, size = [], 0
    for text in texts:
        size += len(_valid(text.text if isinstance(text, Message) else text)) + 16
        window.append(text)
        if size > WINDOW:
            yield window
            window, size = [], 0
    yield window
