"""The translator that users call."""

import bisect
import heapq
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from os import PathLike
from typing import Any, overload

import regex

from tolka.errors import TolkaError
from tolka.search.beam import Candidate, Hypothesis
from tolka.settings import Loading, SearchSettings
from tolka.storage.bundle import Bundle
from tolka.translation.engine import Engine
from tolka.translation.glossary import Glossary
from tolka.translation.masking import Context
from tolka.translation.pieces import UNSPACED
from tolka.translation.protecting import Protector
from tolka.translation.result import Token, Translation
from tolka.translation.sentence import Sentence
from tolka.translation.splitting import sentences

LONGEST_WHOLE = 1000  # tokens in a text that may not be split: one being scored, or one for a model without safeguards
CONSTRAINED_BEAM = 4  # extra places, for the hypotheses that are ahead with their glossary terms
WINDOW = 1 << 20  # characters in the pipeline at one time
Terms = Glossary | Mapping[str, str] | str | PathLike[str] | None
Progress = Callable[[int, int], object]  # sentences just finished, and sentences newly found
_SURROGATE = regex.compile(r"[\ud800-\udfff]")
_LINE = regex.compile(r"[^\n]+")


class Translator:
    """Safe to share between threads. Several bundles make an ensemble."""

    def __init__(self, bundles: Sequence[Bundle], loading: Loading) -> None:
        self.bundle = bundles[0]
        self.description, self.vocabulary = self.bundle.description, self.bundle.vocabulary
        for other in bundles[1:]:
            if other.vocabulary != self.vocabulary:
                raise TolkaError(
                    "An ensemble's models must share a vocabulary. "
                    "Train them on the same pairs with the same --tokens and --vocabulary."
                )
            if (
                other.description.targets
                and self.description.targets
                and other.description.targets != self.description.targets
            ):
                raise TolkaError("An ensemble's models must translate into the same language.")
        self.engine = Engine([bundle.network for bundle in bundles], self.vocabulary, loading)
        self._protector = Protector(self.vocabulary.source)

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
        return results[0] if isinstance(texts, str) else results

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
        settings, context, terms = (
            SearchSettings.checked(search),
            self._context(to, tokens),
            self.glossary(glossary, to),
        )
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
        return (
            Glossary(terms)
            if isinstance(terms, Mapping)
            else Glossary.read(terms, self.source_language, self.bundle.target(to)[0])
        )

    def score(self, pairs: Iterable[tuple[str, str]], to: str | None = None) -> list[float]:
        """The natural logarithm of each target's probability, given its source."""
        prefix, source, target = self.bundle.target(to)[1], self.vocabulary.source, self.vocabulary.target
        return self.engine.score(
            [(prefix + _bounded(source.encode(one)), _bounded(target.encode(other))) for one, other in pairs]
        )

    def trace(self, text: str, to: str | None = None, **search: Any) -> tuple[Hypothesis, list[list[Candidate]]]:
        """Search one sentence with no safeguards: the best hypothesis, and every candidate weighed at each step."""
        sentence = Sentence(text, (0, len(text)), [], self._context(to, True)._replace(safeguards=False), ())
        _bounded(sentence.masked.tokens)
        steps: list[list[Candidate]] = []
        return self.engine.search([sentence.job()], SearchSettings.checked(search), align=True, trace=steps)[0][
            0
        ], steps

    def _context(self, to: str | None, detailed: bool) -> Context:
        prefix, described = self.bundle.target(to)[1], self.description
        return Context(self.vocabulary, self._protector, prefix, described.length_ratio, described.safeguards, detailed)

    def _sentences(self, text: str, context: Context, glossary: Glossary | None, number: int) -> list[Sentence]:
        if not context.safeguards:
            whole = Sentence(text, (0, len(text)), glossary.find(text) if glossary else [], context, (number,))
            return [whole] if text.strip() and _bounded(whole.masked.tokens) else []
        found: list[Sentence] = []
        for match in _LINE.finditer(text):
            line, offset = match[0], match.start()
            items = self._protector.items(line, glossary.find(line) if glossary else [])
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
    for text in texts:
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
    if len(parts) == 1 and most == 1 and parts[0].span == (0, len(text)):
        return options[0][0]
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
        tokens, size, end = [], 0, 0
        for part, each in zip(parts, reversed(chosen), strict=True):
            gap = text[end : part.span[0]]
            if (
                written
                and not gap
                and regex.match(UNSPACED, text[end - 1])
                and not regex.match(UNSPACED, written[-1][-1:])
            ):
                gap = " "  # the source's script does without spaces, and the target's does not
            size += len(gap)
            tokens += [
                Token((size + start, size + stop), source, value) for (start, stop), source, value in each.tokens
            ]
            written += [gap, each.text]
            size, end = size + len(each.text), part.span[1]
        whole = "".join(written) + text[end:]
        translations.setdefault(whole, Translation(whole, score, tokens))
    first, *first.alternatives = translations.values()
    return first
