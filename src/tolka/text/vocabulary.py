"""Text to token ids and back: subwords, characters or whole words."""

import codecs
import io
import itertools
import math
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from typing import Self

import regex
import sentencepiece

from tolka.text import Medium
from tolka.text.cutters import SentencePiece, Span, Tokenizer, cutter_for, split_words
from tolka.text.vectors import VectorSpace

END, UNKNOWN, START, PAD = "</s>", "<unk>", "<s>", "<pad>"
CHARACTERS_PER_PIECE = 1000  # of text to learn from; more only takes longer
MULTIPLE = 64  # vocabularies are filled up to this, for the kernels' vectors
MAIN_SCRIPTS = {"Hans": "Han", "Hant": "Han", "Jpan": "Hiragana", "Kore": "Hangul"}  # of codes that Unicode lacks
STRAY = 0.001  # of the pieces


@dataclass
class Lexicon:
    """One language's side of a vocabulary. A damaged one raises ValueError."""

    pieces: list[str]  # by id; "" for an id that nothing uses
    model: bytes | None = field(default=None, repr=False)  # SentencePiece's or a tokenizer.json; None for words
    tags: frozenset[str] = frozenset()  # pieces that instruct the model, such as languages' tokens, and are no text

    def __post_init__(self) -> None:
        self.ids = {piece: index for index, piece in enumerate(self.pieces)}
        if missing := {END, UNKNOWN} - self.ids.keys():
            raise ValueError(f"it has no {min(missing)}")
        self.end, self.unknown = self.ids[END], self.ids[UNKNOWN]
        self.cutter = cutter_for(self.model)
        self.tags = frozenset(self.tags).union(
            piece for piece in self.pieces if "<<" in piece and regex.fullmatch(r">>\w[\w-]*<<", piece)
        )
        self.controls = self.tags | {END, START, PAD}
        self._spelling = cache(self._spell)

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return Lexicon, (self.pieces, self.model, self.tags)

    @cached_property
    def surfaces(self) -> list[str]:
        """The text that each id stands for by itself. For a sequence, see `texts`."""
        return [self._spell(index).decode(errors="ignore") for index in range(len(self.pieces))]

    def _spell(self, index: int) -> bytes:
        piece = self.pieces[index]
        return b"" if piece in self.controls else self.cutter.spelling(piece)

    def texts(self, ids: Iterable[int]) -> list[str]:
        """The text of each token. A character that is spelt in bytes goes to the token of its last one."""
        decode = codecs.getincrementaldecoder("utf-8")("ignore").decode
        return [decode(self._spelling(index)) for index in ids]

    def decode(self, ids: Iterable[int]) -> str:
        return b"".join(map(self._spelling, ids)).decode(errors="ignore").strip(" ")

    def encode(self, text: str) -> list[int]:
        """Ids, with the end token."""
        return self.encode_all([text])[0]

    def encode_all(self, texts: Sequence[str], threads: int = 1) -> list[list[int]]:
        encoded, find, unknown = [], self.ids.get, self.unknown
        for pieces in self.cutter.cut([unicodedata.normalize("NFC", text) for text in texts], threads):
            if not self.controls.isdisjoint(pieces):
                pieces = [part for piece in pieces for part in self._as_text(piece)]
            encoded.append([*map(find, pieces, itertools.repeat(unknown)), self.end])
        return encoded

    def _as_text(self, piece: str) -> list[str]:
        """A text that holds "</s>" or a language's token must not end the sentence or steer the model."""
        return list(piece) if piece in self.controls else [piece]

    def spans(self, text: str) -> list[Span]:
        """Where in `text`, which is in normal form C, each piece lies."""
        cut = zip(self.cutter.cut([text], 1)[0], self.cutter.spans(text), strict=True)
        spans = [span for piece, span in cut for _ in self._as_text(piece)]
        return [(start + (start < end and text[start] == " "), end) for start, end in spans]

    @cached_property
    def _alphabet(self) -> frozenset[str]:
        return frozenset("".join(self.pieces))

    def lacks(self, character: str) -> bool:
        """Whether no sequence of pieces can stand for this character."""
        if not self.model:
            return character not in self._alphabet
        return self.unknown in self.encode(character)

    def has_script(self, script: str) -> bool:
        """Whether more than a few stray pieces have letters of a script, given by its four-letter code."""
        try:
            letter = regex.compile(rf"\p{{Script={MAIN_SCRIPTS.get(script, script)}}}")
        except regex.error:  # a variety that Unicode does not tell apart
            return True
        return sum(bool(letter.search(text)) for text in self.surfaces) > STRAY * len(self.pieces)

    def missing(self, wanted: Iterable[str]) -> list[str]:
        """The pieces that it takes to read the single characters, then the longer pieces that it lacks."""
        if not isinstance(self.cutter, SentencePiece | Tokenizer):
            return []
        pieces = dict.fromkeys(wanted)
        lacking = filter(self.lacks, (piece for piece in pieces if len(piece) == 1))
        letters = set("".join(map(self.cutter.normalised, lacking)))  # the cutter may swap a character for others
        pieces = dict.fromkeys([*sorted(letters), *(piece for piece in pieces if len(piece) > 1)])
        return [piece for piece in pieces if piece not in self.ids and not piece.isspace()]

    def grown(self, characters: Iterable[str], tags: Iterable[str] = ()) -> Self:
        """With those of the characters, subwords and tags that it lacks. Every old id keeps its piece."""
        letters, new_tags = self.missing(characters), [tag for tag in dict.fromkeys(tags) if tag not in self.ids]
        if not letters and not new_tags:
            return self
        return type(self)(
            _filled(self.pieces + new_tags + letters), self.model_with(letters), self.tags.union(new_tags)
        )

    def model_with(self, letters: Sequence[str]) -> bytes | None:
        """A model of the cutter that gives each of these as a piece."""
        if letters and isinstance(self.cutter, SentencePiece | Tokenizer):
            return self.cutter.with_pieces(letters)
        return self.model


@dataclass
class Vocabulary:
    source: Lexicon
    target: Lexicon
    start: int  # the token that a decoder reads first
    vectors: VectorSpace | None = None  # takes the place of the source's lexicon, if the sources are not text

    @property
    def medium(self) -> Medium:
        return "text" if not self.vectors else "pictures" if self.vectors.encoder else "vectors"

    @property
    def joint(self) -> bool:
        return self.source.pieces == self.target.pieces

    def banned(self) -> list[bool]:
        """The tokens that a translation never holds. Only a vocabulary of words may write the unknown token."""
        never = (self.target.controls - {END}) | {"", UNKNOWN if self.target.model else ""}
        return [piece in never for piece in self.target.pieces]

    def grown(self, characters: tuple[Iterable[str], Iterable[str]], tags: Sequence[str] = ()) -> Self:
        """With the source's and the target's missing characters, and the source's tags. A joint one stays joint."""
        if not self.joint:
            return replace(self, source=self.source.grown(characters[0], tags), target=self.target.grown(characters[1]))
        both = [*characters[0], *characters[1]]
        source = self.source.grown(both, tags)
        if self.target.model == self.source.model:
            return replace(self, source=source, target=source)
        model = self.target.model_with(self.source.missing(both))  # Marian has one list of pieces, and two cutters
        return replace(self, source=source, target=Lexicon(source.pieces, model, source.tags))


def learn_vocabulary(
    pairs: Sequence[tuple[str, str]], tokens: str, size: int, target_size: int | None = None
) -> Vocabulary:
    """At most about `size` entries; a corpus too small for that gets fewer."""
    sides = [[unicodedata.normalize("NFC", pair[side]) for pair in pairs] for side in (0, 1)]
    if tokens == "word":
        source, target = _frequent_words(sides[0], size), _frequent_words(sides[1], target_size or size)
    else:
        lines = sides[0] + sides[1]
        stride = 1 if tokens == "char" else math.ceil(sum(map(len, lines)) / max(CHARACTERS_PER_PIECE * size, 1 << 22))
        source = target = _pieces(lines[::stride], tokens, size)
    return Vocabulary(source, target, target.ids[START])


def _filled(pieces: list[str]) -> list[str]:
    return pieces + [""] * (-len(pieces) % MULTIPLE)


def _frequent_words(lines: list[str], size: int) -> Lexicon:
    counts = Counter(word for line in lines for word in split_words(line))
    words = [word for word, _ in counts.most_common(size)]
    return Lexicon(_filled([END, UNKNOWN, START, *words]))


def _pieces(lines: list[str], tokens: str, size: int) -> Lexicon:
    letters = Counter("".join(lines))
    # A large script's rarest characters are left out, and the rest get their own room beside the merged pieces.
    common = sum(count for count in letters.values() if count > 2) / letters.total()
    coverage = 1.0 if len(letters) < 500 else max(common, 0.9995)
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(lines),
        model_writer=model,
        model_type="bpe" if tokens == "subword" else "char",
        vocab_size=max(size, len(letters) + 4 + size // 2),
        hard_vocab_limit=False,
        character_coverage=coverage,
        normalization_rule_name="identity",  # the default would flatten full-width forms and no-break spaces
        split_digits=True,
        max_sentence_length=1 << 16,
        eos_id=0,
        unk_id=1,
        bos_id=2,
        num_threads=1,
        minloglevel=2,
    )
    return Lexicon(_filled(pieces_of(model.getvalue())), model.getvalue())


def pieces_of(model: bytes) -> list[str]:
    return SentencePiece(model).pieces()
