"""All the text that a run learns from: pairs in each direction, and text without translations."""

import hashlib
import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from tolka.corpus.cleaning import Cleaner
from tolka.corpus.columns import Table
from tolka.corpus.directions import corpora_for, open_corpora
from tolka.corpus.files import Layout
from tolka.corpus.reading import Corpus
from tolka.errors import TolkaError
from tolka.text import Medium
from tolka.training.distillation import distilled
from tolka.training.distributed import Team
from tolka.training.request import Request
from tolka.training.text import Text, TextPair
from tolka.training.unpaired import Unpaired, read_unpaired

log = logging.getLogger(__name__)


@dataclass
class Material:
    texts: list[Text]  # the directions that the model will offer
    helpers: list[Text]  # those that it learns only in order to back-translate
    unpaired: list[Unpaired]

    @property
    def medium(self) -> Medium:
        return self.texts[0].medium

    @property
    def every_text(self) -> list[Text]:
        return self.texts + self.helpers

    @property
    def sample(self) -> list[TextPair]:
        return [pair for text in self.texts for pair in text.sample]

    @property
    def bytes(self) -> int:
        """A corpus that is read both ways counts once."""
        return sum({text.digest: text.bytes for text in self.texts}.values())

    @property
    def digest(self) -> str:
        digests = [text.digest for text in self.texts] + [each.digest for each in self.unpaired]
        return digests[0] if len(digests) == 1 else hashlib.blake2b(repr(digests).encode()).hexdigest()[:32]


def read_material(request: Request, team: Team) -> Material:
    if isinstance(request.data, Table) and request.layout != Layout():
        raise TolkaError("encoding, separator and header say how files are saved, and these pairs are in no file.")
    if request.teacher is None:
        corpora = open_corpora(request.data, request.languages, request.layout)
    else:
        corpora = distilled(request, team)
    scratch: Path | None = request.output if team.leads else None
    valid = _validation_sets(request, corpora) if request.valid else [[] for _ in corpora]
    texts: list[Text] = []
    for corpus, given in zip(corpora, valid, strict=True):
        # Opposite directions hold the same pairs out, or each would be trained on the other's validation set.
        mirror = next((text for text, other in zip(texts, corpora, strict=False) if _is_mirror(corpus, other)), None)
        texts.append(mirror.swapped() if mirror else Text(corpus, given, scratch, len(corpora)))
    if len(texts) > 1 or request.settings.both_ways or request.unpaired:
        _require_languages(texts)
    if request.settings.both_ways:
        texts += _missing_opposites(texts, texts)
    unpaired = read_unpaired(request.unpaired, texts, Layout(encoding=request.layout.encoding))
    written = {each.language for each in unpaired}
    return Material(
        texts, _missing_opposites([text for text in texts if text.languages[1] in written], texts), unpaired
    )


def _missing_opposites(wanted: Sequence[Text], known: Sequence[Text]) -> list[Text]:
    directions = {text.languages for text in known}
    return [text.swapped() for text in wanted if text.languages[::-1] not in directions]


def _require_languages(texts: Sequence[Text]) -> None:
    for text in texts:
        if text.medium != "text":
            raise TolkaError(f"A corpus of {text.medium} has one direction. Leave out --both-ways and --unpaired.")
        if None in text.languages or text.languages[0] == text.languages[1]:
            raise TolkaError("--both-ways and --unpaired need a corpus in two known languages. Give --from and --to.")


def _validation_sets(request: Request, corpora: Sequence[Corpus]) -> list[list[TextPair]]:
    """For each corpus; empty where the user gave none for its direction."""
    if len(corpora) == 1:
        source, target = request.languages
        asked = source or corpora[0].source_language, target or corpora[0].target_language
        return [_pairs(open_corpora(request.valid, asked, request.layout)[0], corpora[0])]
    directions = [(corpus.source_language, corpus.target_language) for corpus in corpora]
    found = corpora_for(request.valid, directions, request.layout)
    return [_pairs(valid, corpus) if valid else [] for valid, corpus in zip(found, corpora, strict=True)]


def _is_mirror(one: Corpus, other: Corpus) -> bool:
    return list(one.parts) == [part._replace(source=part.target, target=part.source) for part in other.parts]


def _pairs(valid: Corpus, corpus: Corpus) -> list[TextPair]:
    if valid.medium != corpus.medium:
        raise TolkaError(f"The validation set has {valid.medium}, and the corpus has {corpus.medium}.")
    pairs = [pair[:2] for pair in Cleaner().clean(valid)]
    for report in valid.describe():
        log.info(f"For validation, {report}")
    return pairs
