"""Text to token ids and back: subwords and characters through SentencePiece, or whole words."""

import io
import math
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import regex
import sentencepiece

from tolka.text import Medium
from tolka.text.vectors import VectorSpace

SPACE = "▁"  # at the start of a piece, stands for the space before it
END, UNKNOWN, START = "</s>", "<unk>", "<s>"
CHARACTERS_PER_PIECE = 1000  # of text to learn from; more only takes longer
MULTIPLE = 64  # vocabularies are filled up to this, for the kernels' vectors
# A word keeps its combining marks and joiners; anything else goes a grapheme at a time, as do unspaced scripts.
WORD = regex.compile(
    r" ?(?:(?:(?![\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}])[\p{L}\p{N}][\p{M}\u200c\u200d]*)+|(?! )\X)| "
)


def split_words(text: str) -> list[str]:
    """Words and punctuation marks, each with the space before it, so that joining them undoes the split."""
    return WORD.findall(" " + text)


@dataclass
class Lexicon:
    """One language's side of a vocabulary."""

    pieces: list[str]  # by id; "" for an id that nothing uses
    model: bytes | None = field(default=None, repr=False)  # SentencePiece's, which cuts text; None for words

    def __post_init__(self) -> None:
        self.ids = {piece: index for index, piece in enumerate(self.pieces)}
        self.end, self.unknown = self.ids[END], self.ids[UNKNOWN]
        self._cutter: Any = None if self.model is None else _cutter(self.model)

    @cached_property
    def surfaces(self) -> list[str]:
        """The text that each id stands for."""
        return ["" if piece == END else piece.replace(SPACE, " ") if self.model else piece for piece in self.pieces]

    def encode(self, text: str) -> list[int]:
        """Ids, with the end token."""
        return self.encode_all([text])[0]

    def encode_all(self, texts: Sequence[str], threads: int = 1) -> list[list[int]]:
        normal = [unicodedata.normalize("NFC", text) for text in texts]
        kind = int if self._has_cutters_ids else str
        if not self.model:
            cut: list[Any] = list(map(split_words, normal))
        elif len(normal) == 1:
            cut = [self._cutter.encode(normal[0], return_type=kind)]
        else:
            cut = self._cutter.encode(normal, return_type=kind, num_threads=threads)
        for pieces in cut:
            if kind is str:
                pieces[:] = [self.ids.get(piece, self.unknown) for piece in pieces]
            pieces.append(self.end)
        return cut

    @cached_property
    def _has_cutters_ids(self) -> bool:
        """Marian numbers the pieces in its own way."""
        return self.model is not None and (own := pieces_of(self.model)) == self.pieces[: len(own)]

    def decode(self, ids: Sequence[int]) -> str:
        return "".join(map(self.surfaces.__getitem__, ids)).strip(" ")

    def spans(self, text: str) -> list[tuple[int, int]]:
        """Where in `text`, which is in normal form C, each piece lies."""
        if self.model:
            spans = self._cutter.encode(text, return_type="offset_mapping")["offsets"]
        else:
            spans = [(max(word.start() - 1, 0), word.end() - 1) for word in WORD.finditer(" " + text)]
        return [(start + (start < end and text[start] == " "), end) for start, end in spans]

    @cached_property
    def _alphabet(self) -> frozenset[str]:
        return frozenset("".join(self.pieces))

    def lacks(self, character: str) -> bool:
        """Whether no sequence of pieces can stand for this character."""
        if not self.model:
            return character not in self._alphabet
        return self.unknown in self.encode(character)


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
        never = {"", START, "<pad>", UNKNOWN if self.target.model else ""}
        return [piece in never or (piece.startswith(">>") and piece.endswith("<<")) for piece in self.target.pieces]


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
    cutter = _cutter(model)
    return cutter.id_to_piece(list(range(len(cutter))))


def _cutter(model: bytes) -> Any:
    cutter = sentencepiece.SentencePieceProcessor()
    cutter.load_from_serialized_proto(model)  # the constructor would take an empty file for no file
    return cutter
