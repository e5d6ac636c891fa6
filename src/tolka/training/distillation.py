"""A teacher's translations as the corpus of a student (Kim and Rush 2016).

They are appended to a file in the output folder, so that a run which is killed does not ask for them again.
"""

import hashlib
import json
import logging
import math
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from tolka.corpus.aligned import distinct_language
from tolka.corpus.columns import Row, Table
from tolka.corpus.directions import listed, open_corpora
from tolka.corpus.files import File, files_in
from tolka.corpus.reading import Corpus, Part, is_plain_text
from tolka.errors import TolkaError, advice
from tolka.progress import counting
from tolka.settings import Loading
from tolka.storage.description import Direction
from tolka.storage.loaded import LoadedModel
from tolka.storage.locating import open_model
from tolka.text.languages import language_code
from tolka.training.distributed import Team
from tolka.training.output import TAUGHT
from tolka.training.request import Request
from tolka.training.unpaired import sentences_in
from tolka.training.variations import variations
from tolka.translation.flags import CUT_SHORT, REPETITION, UNTRANSLATED
from tolka.translation.translator import Translator

log = logging.getLogger(__name__)
TEACHERS_SHARE, VARIATIONS_SHARE = 0.4, 0.3  # of --minutes: the most for the given sentences, and with variations
VARIATIONS, ENOUGH = 4, 250_000  # for each given sentence; and sentences in all
FIRST_CHUNK, CHUNK_SECONDS = 16, 10.0
USELESS = {UNTRANSLATED, CUT_SHORT, REPETITION}


def distilled(request: Request, team: Team) -> list[Corpus]:
    """A corpus for each target language. People's pairs are kept beside the teacher's."""
    name = request.teacher or ""
    teacher = open_model(name)
    if teacher.vocabulary.vectors:
        raise TolkaError(f"{name} reads {teacher.vocabulary.medium}, and a teacher must read text. Give another.")
    lessons = list(_lessons(request, teacher))
    corpora = []
    for number, (corpus, direction, sources) in enumerate(lessons, 1):
        seconds = 60 * (request.settings.minutes or math.inf) * number / len(lessons)
        teaching = _Teaching(request, teacher, direction, sources)
        rows = team.from_leader(lambda: teaching.rows(seconds))  # noqa: B023 - called at once
        table = Table(f"The translations of {name}", ["", ""], rows.__iter__)
        corpora.append(Corpus(corpus.source_language, corpus.target_language, [*corpus.parts, Part(table, 0, 1)]))
    return corpora


def _lessons(request: Request, teacher: LoadedModel) -> Iterator[tuple[Corpus, Direction, list[str]]]:
    """For each direction: the pairs that there are, and the sources for the teacher."""
    paths = [] if isinstance(request.data, Table) else request.data
    files = [file for path in paths for file in files_in(path, request.layout)]
    if files and _are_sources(files):
        source = request.languages[0] or distinct_language(files[0].basename, "") or None
        for target in listed(request.languages[1]) or [""]:
            direction = teacher.direction(target or None, source)
            yield Corpus(direction.source, direction.target, []), direction, list(sentences_in(files, direction.source))
    else:
        for corpus in open_corpora(request.data, request.languages, request.layout):
            direction = teacher.direction(corpus.target_language, corpus.source_language)
            yield corpus, direction, [pair.source for pair in corpus]


def _are_sources(files: Sequence[File]) -> bool:
    """Plain files are sources unless their names give two languages, as those of aligned files do."""
    languages = {language_code(distinct_language(file.basename, "")) for file in files} - {None}
    if len(languages) > 1 or not all(map(is_plain_text, files)):
        return False
    if not languages and len(files) == 2 and len({sum(1 for _ in file.lines()) for file in files}) == 1:
        raise TolkaError(
            f"{files[0].name} and {files[1].name} may be aligned, or both be sources for the teacher. "
            "Name their languages, as in first.en and second.de."
        )
    return True


class _Teaching:
    """Its file has a line for each chunk of translations, and an empty chunk once the teacher has stopped."""

    def __init__(self, request: Request, teacher: LoadedModel, direction: Direction, sources: list[str]) -> None:
        self._request, self._teacher, self._direction = request, teacher, direction
        self._sources = sorted(set(filter(None, sources)), key=lambda text: hashlib.blake2b(text.encode()).digest())
        stamps = [(str(file.resolve()), file.stat().st_size, file.stat().st_mtime_ns) for file in teacher.files]
        job = repr((stamps, direction.source, direction.target, request.settings.minutes, self._sources))
        self._path: Path = request.output / TAUGHT.replace("*", hashlib.blake2b(job.encode()).hexdigest()[:16])
        self._given = len(self._sources)
        if request.settings.minutes and self._given < ENOUGH:
            self._sources += variations(self._sources, min(VARIATIONS * self._given, ENOUGH - self._given))

    def rows(self, seconds: float) -> list[Row]:
        """The teacher takes its share of so many `seconds`, counted from the run's start."""
        kept = self._path.read_bytes() if self._path.exists() else b""
        kept = kept[: kept.rfind(b"\n") + 1]  # a kill may have left half a line
        chunks = list(map(json.loads, kept.splitlines()))
        done = [text for chunk in chunks for text in chunk]
        if chunks[-1:] != [[]]:
            with self._path.open("ab") as file:
                file.truncate(len(kept))
                for chunk in self._translate(len(done), seconds):
                    file.write(json.dumps(chunk).encode() + b"\n")
                    file.flush()
                    done += chunk
        if len(done) < self._given:
            log.warning(
                advice(
                    f"The teacher had time for {len(done):,} of {self._given:,} sentences. "
                    "Give more --minutes to use them all."
                )
            )
        elif len(done) > self._given:
            log.info(f"The teacher also translated {len(done) - self._given:,} variations of the sentences")
        if doubtful := done.count(""):
            log.info(f"Left out {doubtful:,} of the teacher's translations, whose flags say that they are unsound")
        pairs = enumerate(zip(self._sources, done, strict=False), 1)
        return [(number, pair) for number, pair in pairs if pair[1]]

    def _translate(self, start: int, seconds: float) -> Iterator[list[str]]:
        settings, (source, target) = self._request.settings, self._direction[:2]
        translator = Translator([self._teacher], Loading(threads=settings.threads, device=settings.device))
        more = ", and then variations of them while there is time" if len(self._sources) > self._given else ""
        log.info(f"{self._request.teacher} translates {self._given:,} sentences{more}")
        size = FIRST_CHUNK
        with counting("Teacher") as progress:
            progress(start, len(self._sources))
            while start < len(self._sources):
                share = TEACHERS_SHARE if start < self._given else VARIATIONS_SHARE
                began, deadline = time.monotonic(), self._request.started + share * seconds
                if start and began > deadline:
                    break
                chunk = self._sources[start : start + size]
                found = translator.translations(chunk, target, source=source, tokens=False)
                yield ["" if USELESS.intersection(each.flags) else each.text for each in found]
                progress(len(chunk), 0)
                now, start = time.monotonic(), start + len(chunk)
                size = max(int(size * min(min(CHUNK_SECONDS, deadline - now) / (now - began), 8)), FIRST_CHUNK)
        yield []
