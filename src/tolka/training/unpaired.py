"""Reading text that has no translation."""

import hashlib
import heapq
import logging
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from tolka.corpus.columns import name_words
from tolka.corpus.files import File, Layout, files_in
from tolka.corpus.reading import is_plain_text, normalise
from tolka.errors import TolkaError
from tolka.text.languages import language_code, language_name, likely_language
from tolka.text.scripts import LETTER
from tolka.text.sentences import sentence_starts
from tolka.training.text import Text, same_sentence

log = logging.getLogger(__name__)
MOST_SENTENCES = 500_000  # in each language; of more, a sample is taken
CLEARLY = 1.2  # how much more of an unnamed file one language must explain than the next


class Unpaired(NamedTuple):
    language: str
    sentences: list[str]  # distinct, and in an order that does not depend on the files'
    digest: str


def read_unpaired(paths: Sequence[Path], texts: Sequence[Text], layout: Layout) -> list[Unpaired]:
    if not paths:
        return []
    samples: dict[str, list[str]] = {}
    for text in texts:
        for side, language in enumerate(text.languages):
            samples.setdefault(language or "", []).extend(pair[side] for pair in text.sample[:5000])
    files: dict[str, list[File]] = {}
    for file in (file for path in paths for file in files_in(path, layout)):
        if not is_plain_text(file):
            raise TolkaError(f"{file.name} holds pairs, and --unpaired takes plain text. Give it as a corpus.")
        files.setdefault(_language(file, samples), []).append(file)
    unseen = {same_sentence(side) for text in texts for pair in text.valid for side in pair}
    found = []
    for language, its_files in files.items():
        sentences = _sample(each for each in sentences_in(its_files, language) if same_sentence(each) not in unseen)
        names = ", ".join(file.name for file in its_files)
        if not sentences:
            raise TolkaError(f"{names} holds no sentence but those for validation. Give --unpaired other text.")
        log.info(f"{names}: {len(sentences):,} unpaired sentences in {language_name(language)}")
        found.append(Unpaired(language, sentences, hashlib.blake2b(repr(sentences).encode()).hexdigest()))
    return found


def sentences_in(files: Iterable[File], language: str | None) -> Iterator[str]:
    """A line may be a whole paragraph."""
    code = language and language_code(language)
    for line in (normalise(line) for file in files for line in file.lines()):
        starts = sorted({0, *sentence_starts(line, code)})
        sentences = (line[start:end].strip() for start, end in zip(starts, [*starts[1:], len(line)], strict=True))
        yield from filter(LETTER.search, sentences)


def _sample(sentences: Iterable[str]) -> list[str]:
    def rank(sentence: str) -> bytes:
        return hashlib.blake2b(sentence.encode(), digest_size=8).digest()

    return list(dict.fromkeys(heapq.nsmallest(MOST_SENTENCES, sentences, key=rank)))


def _language(file: File, samples: dict[str, list[str]]) -> str:
    """The corpus's language that the file's name gives, or else the one that its text is most like."""
    words = name_words(file.basename)[::-1]
    for word in words:
        for language in samples:
            if language_code(word) == language_code(language):
                return language
    remedy = f"Name it with one of the corpus's languages ({', '.join(samples)}), as in text.{[*samples][-1]}."
    if other := file.suffix and likely_language(file.suffix[1:]):
        raise TolkaError(f"{file.name} is in {language_name(other)}, which the corpus lacks. {remedy}")
    own = _letter_runs(file.head)
    shared = {language: len(own & _letter_runs(sample)) for language, sample in samples.items()}
    best, second = heapq.nlargest(2, shared, key=shared.__getitem__)
    if shared[best] <= CLEARLY * shared[second]:
        raise TolkaError(f"It is not clear which language {file.name} is in. {remedy}")
    return best


def _letter_runs(lines: Sequence[str]) -> set[str]:
    text = " ".join(lines).casefold()
    return {text[start : start + 4] for start in range(len(text))}
