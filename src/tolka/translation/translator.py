"""The translator that users call."""

import bisect
import heapq
import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from os import PathLike
from typing import Any, overload

import regex

from tolka.errors import TolkaError
from tolka.runtime.engine import Engine, Job, Source
from tolka.search.beam import Candidate, Hypothesis
from tolka.settings import Loading, SearchSettings
from tolka.storage.loaded import LoadedModel
from tolka.text.scripts import UNSPACED
from tolka.translation.glossary import Glossary
from tolka.translation.masking import Context
from tolka.translation.message import Message
from tolka.translation.protecting import Protector
from tolka.translation.result import Token, TranslatedSentence, Translation
from tolka.translation.sentence import Sentence
from tolka.translation.splitting import sentences

LONGEST_WHOLE = 2000  # tokens in a text that may not be split: one being scored, or one for a model without safeguards
CONSTRAINED_BEAM = 4  # extra places, for the hypotheses that are ahead with their glossary terms
WINDOW = 1 << 20  # characters in the pipeline at one time
Terms = Glossary | Mapping[str, str] | str | PathLike[str] | None
Progress = Callable[[int, int], object]  # sentences just finished, and sentences newly found
_SURROGATE = regex.compile(r"[\ud800-\udfff]")
_LINE = regex.compile(r"[^\n]+")


class Translator:
    """Safe to share between threads. Several models make an ensemble."""

    ONE: tuple[type, ...] = (str,)  # what counts as one source, and not as several
    SCORED_TOGETHER = 10_000

    def __init__(self, models: Sequence[LoadedModel], loading: Loading) -> None:
        self.model = models[0]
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
        self.protector = Protector(self.vocabulary.source)

    @property
    def source_language(self) -> str | None:
        return self.description.source_language

    @property
    def target_languages(self) -> list[str]:
        """The values that `to` takes; empty if the model does not say."""
        return list(self.description.targets)

    @overload
    def translate(self, texts: str, to: str | None = None, **options: Any) -> str: ...
    @overload
    def translate(self, texts: Iterable[str], to: str | None = None, **options: Any) -> list[str]: ...
    def translate(self, texts: str | Iterable[str], to: str | None = None, **options: Any) -> str | list[str]:
        """Translate a text, or each of several. The options are those of `translations`."""
        if options.get("n_best", 1) != 1:
            raise TolkaError("translate() gives one text for each input. For n-best lists, call translations().")
        results = [each.text for each in self.translations(texts, to, tokens=False, **options)]
        return results[0] if isinstance(texts, self.ONE) else results

    def translations(
        self,
        texts: Iterable[str],
        to: str | None = None,
        *,
        tokens: bool = True,
        glossary: Terms = None,
        progress: Progress | None = None,
        first: int = 0,
        **search: Any,
    ) -> list[Translation]:
        """Translations with their scores, their alternatives and, with `tokens`, their pieces' alignments.

        `search` takes the fields of `SearchSettings`. `first` numbers the first text, which seeds its samples.
        """
        settings = SearchSettings.checked(search)
        context = self._context(to, tokens)
        terms = self.glossary(glossary, to)
        results: list[Translation] = []
        for window in _windows([texts] if isinstance(texts, str) else texts):
            parts = [
                self._sentences(text, context, terms, first + len(results) + index) for index, text in enumerate(window)
            ]
            self._search(
                [sentence for part in parts for sentence in part if sentence.masked.has_words], settings, progress
            )
            results += [_joined(text, part, settings.n_best) for text, part in zip(window, parts, strict=True)]
        return results

    def glossary(self, terms: Terms, to: str | None = None) -> Glossary | None:
        """Read a glossary once, for several calls."""
        if terms is None or isinstance(terms, Glossary):
            return terms
        if isinstance(terms, Mapping):
            return Glossary(terms)
        return Glossary.read(terms, self.source_language, self.model.direction(to).target)

    def read(self, texts: Sequence[str], to: str | None = None) -> list[Source]:
        """What the model reads for each text, whole and as it is."""
        prefix = self.model.direction(to).source_prefix
        return [prefix + _bounded(tokens) for tokens in self.vocabulary.source.encode_all(texts, self.engine.cores)]

    def score(self, pairs: Iterable[tuple[str, str]], to: str | None = None) -> list[float]:
        """The natural logarithm of each target's probability, given its source."""
        scores, remaining = list[float](), iter(pairs)
        while chunk := list(itertools.islice(remaining, self.SCORED_TOGETHER)):
            sources, texts = zip(*chunk, strict=True)
            targets = map(_bounded, self.vocabulary.target.encode_all(texts, self.engine.cores))
            scores += self.engine.score(list(zip(self.read(sources, to), targets, strict=True)))
        return scores

    def trace(self, text: str, to: str | None = None, **search: Any) -> tuple[Hypothesis, list[list[Candidate]]]:
        """Search one sentence with no safeguards: the best hypothesis, and every candidate weighed at each step."""
        steps: list[list[Candidate]] = []
        (found,) = self.engine.search([self._whole_job(text, to)], SearchSettings.checked(search), True, trace=steps)
        return found[0], steps

    def require_text(self, name: str, job: str, remedy: str) -> None:
        if self.vocabulary.medium != "text":
            raise TolkaError(f"{job} is for models of text, and {name} reads {self.vocabulary.medium}. {remedy}.")

    def warm_up(self) -> None:
        """Load or compile the kernels now, so that no later call waits for that."""
        self.translations(["Hello."], next(iter(self.target_languages), None))

    def _whole_job(self, text: str, to: str | None) -> Job:
        sentence = Sentence(text, (0, len(text)), [], self._context(to, True)._replace(safeguards=False), ())
        _bounded(sentence.masked.tokens)
        return sentence.job()

    def _context(self, to: str | None, detailed: bool) -> Context:
        prefix, described = self.model.direction(to).source_prefix, self.description
        return Context(self.vocabulary, self.protector, prefix, described, described.safeguards, detailed)

    def _sentences(self, text: str, context: Context, glossary: Glossary | None, number: int) -> list[Sentence]:
        if not context.safeguards:
            whole = Sentence(text, (0, len(text)), glossary.find(text) if glossary else [], context, (number,))
            return [whole] if text.strip() and _bounded(whole.masked.tokens) else []
        found: list[Sentence] = []
        for match in _LINE.finditer(text):
            line, offset = match[0], match.start()
            items = self.protector.items(line, glossary.find(line) if glossary else [])
            for start, end in sentences(line, self.source_language, items, self._size, self.description.longest_source):
                inside = items[bisect.bisect_left(items, (start,)) : bisect.bisect_left(items, (end,))]
                inside = [item._replace(start=item.start + offset, end=item.end + offset) for item in inside]
                found.append(Sentence(text, (start + offset, end + offset), inside, context, (number, len(found))))
        return found

    def _size(self, text: str) -> int:
        return len(self.vocabulary.source.encode(text))

    def _search(self, waiting: list[Sentence], settings: SearchSettings, progress: Progress | None) -> None:
        report = None
        if progress:
            progress(0, len(waiting))
            report = lambda count: progress(count, 0)  # noqa: E731
        wider = settings.model_copy(update={"beam": settings.beam + CONSTRAINED_BEAM, "sample": False})
        while waiting:
            jobs, again = [sentence.job() for sentence in waiting], []
            for constrained in (False, True):
                chosen = [index for index, job in enumerate(jobs) if bool(job.demands) == constrained]
                align = constrained or any(waiting[index].needs_alignment for index in chosen)
                found = self.engine.search(
                    [jobs[index] for index in chosen], wider if constrained else settings, align, report
                )
                again += [
                    waiting[index]
                    for index, hypotheses in zip(chosen, found, strict=True)
                    if not waiting[index].accept(hypotheses)
                ]
            waiting, report = again, None


def _bounded(tokens: list[int]) -> list[int]:
    if len(tokens) > LONGEST_WHOLE:
        raise TolkaError(
            f"A text has {len(tokens):,} tokens, "
            f"and {LONGEST_WHOLE:,} is the most that go through the model whole. Split it."
        )
    return tokens


def _windows(texts: Iterable[str]) -> Iterator[list[str]]:
    window, size = [], 0
    for given in texts:
        text = given.text if isinstance(given, Message) else given
        if not isinstance(text, str):
            raise TolkaError(f"Only text can be translated, not {type(text).__name__}.")
        if _SURROGATE.search(text):
            raise TolkaError("A text holds half of a surrogate pair, so it is not valid Unicode. Save it as UTF-8.")
        window.append(text)
        size += len(text) + 16
        if size > WINDOW:
            yield window
            window, size = [], 0
    yield window


def _joined(text: str, parts: list[Sentence], most: int) -> Translation:
    """The sentences' translations, with the text's own spacing between them; and the next best combinations."""
    options = [part.results for part in parts]
    best: list[tuple[float, Any]] = [(0.0, ())]  # a score, and the choices as a linked list
    for results in options:
        best = heapq.nlargest(
            most,
            ((score + each.score, (each, before)) for score, before in best for each in results),
            key=lambda pair: pair[0],
        )
    translations: dict[str, Translation] = {}
    for score, link in best:
        chosen = []
        while link:
            each, link = link
            chosen.append(each)
        written: list[str] = []
        tokens, spans, size, end = [], [], 0, 0
        for part, each in zip(parts, reversed(chosen), strict=True):
            gap = text[end : part.span[0]]
            abuts = written and not gap and regex.search(UNSPACED, text[end - 1 : end + 1])
            if abuts and not regex.match(UNSPACED, written[-1][-1:]):
                gap = " "  # the source's script does without spaces, and the target's does not
            size += len(gap)
            tokens += [
                Token((size + start, size + stop), source, value) for (start, stop), source, value in each.tokens
            ]
            written += [gap, each.text]
            spans.append(TranslatedSentence(part.span, (size, size + len(each.text))))
            size, end = size + len(each.text), part.span[1]
        whole = "".join(written) + text[end:]
        translations.setdefault(whole, Translation(whole, score, tokens, sentences=spans))
    first, *first.alternatives = translations.values()
    return first
