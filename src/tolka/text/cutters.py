"""The three ways of cutting text into pieces: SentencePiece, Hugging Face's tokenizers library, and whole words."""

import json
import struct
from collections.abc import Sequence
from functools import cached_property
from typing import Any, Literal, Protocol

import regex
import sentencepiece

Span = tuple[int, int]
Cutting = Literal["sentencepiece", "tokenizers", "words"]
SPACE = "▁"  # at the start of a piece, stands for the space before it
# A word keeps its combining marks and joiners; anything else goes a grapheme at a time, as do unspaced scripts.
WORD = regex.compile(
    r" ?(?:(?:(?![\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}])[\p{L}\p{N}][\p{M}\u200c\u200d]*)+|(?! )\X)| "
)
RARE = -20.0  # the log-probability of an added piece


def split_words(text: str) -> list[str]:
    """Words and punctuation marks, each with the space before it, so that joining them undoes the split."""
    return WORD.findall(" " + text)


class Cutter(Protocol):
    """Gives pieces and no ids, since each kind of checkpoint numbers them in its own way."""

    def cut(self, texts: Sequence[str], threads: int) -> list[list[str]]: ...

    def spans(self, text: str) -> list[Span]: ...

    def spelling(self, piece: str) -> bytes:
        """The UTF-8 that a piece stands for, which may be part of a character."""


def _marked_spelling(piece: str) -> bytes:
    if len(piece) == 6 and piece.startswith("<0x") and piece.endswith(">"):  # a byte of a character without a piece
        return bytes.fromhex(piece[3:5])
    return piece.replace(SPACE, " ").encode()


def _scored(pieces: Sequence[str]) -> list[tuple[str, float]]:
    """Falling a little, since byte-pair encoding merges in the order of the scores."""
    return [(piece, RARE - rank / len(pieces)) for rank, piece in enumerate(pieces)]


class Words:
    def cut(self, texts: Sequence[str], threads: int) -> list[list[str]]:
        return list(map(split_words, texts))

    def spans(self, text: str) -> list[Span]:
        return [(max(word.start() - 1, 0), word.end() - 1) for word in WORD.finditer(" " + text)]

    def spelling(self, piece: str) -> bytes:
        return piece.encode()


class SentencePiece:
    def __init__(self, model: bytes) -> None:
        self.model = model
        self.processor: Any = sentencepiece.SentencePieceProcessor()
        try:
            self.processor.load_from_serialized_proto(model)  # the constructor would take an empty file for no file
        except RuntimeError:
            raise ValueError("it is no SentencePiece model") from None

    def pieces(self) -> list[str]:
        return self.processor.id_to_piece(list(range(len(self.processor))))

    def cut(self, texts: Sequence[str], threads: int) -> list[list[str]]:
        if len(texts) == 1:  # a list would start threads
            return [self.processor.encode(texts[0], return_type=str)]
        return self.processor.encode(list(texts), return_type=str, num_threads=threads)

    def spans(self, text: str) -> list[Span]:
        return self.processor.encode(text, return_type="offset_mapping")["offsets"]

    def spelling(self, piece: str) -> bytes:
        return _marked_spelling(piece)

    def normalised(self, text: str) -> str:
        return self.processor.normalize(text)

    def with_pieces(self, pieces: Sequence[str]) -> bytes:
        """Protocol buffers merge when they are joined, so a piece is added by appending its record."""
        model = self.model
        for piece, score in _scored(pieces):
            if self.processor.piece_to_id(piece) == self.processor.unk_id():
                text = piece.encode()
                record = struct.pack(f"<BB{len(text)}sBf", 0x0A, len(text), text, 0x15, score)  # fields 1 and 2
                model += struct.pack("<BB", 0x0A, len(record)) + record
        return model


class Tokenizer:
    """The content of a tokenizer.json."""

    def __init__(self, model: bytes) -> None:
        import tokenizers

        self.model = model
        self.tokenizer = tokenizers.Tokenizer.from_buffer(model)
        self.tokenizer.no_padding()
        self.tokenizer.no_truncation()  # a file keeps the limit of the last call before it was saved
        self.tokenizer.encode_special_tokens = True  # as the text that they are
        self._is_byte_level = isinstance(self.tokenizer.decoder, tokenizers.decoders.ByteLevel)

    def cut(self, texts: Sequence[str], threads: int) -> list[list[str]]:
        """One at a time: the library's batches take every core, and its threads do not survive a fork."""
        return [self.tokenizer.encode(text, add_special_tokens=False).tokens for text in texts]

    def spans(self, text: str) -> list[Span]:
        return self.tokenizer.encode(text, add_special_tokens=False).offsets

    @cached_property
    def _bytes(self) -> dict[str, bytes]:
        """GPT-2's alphabet: a printable byte stands for itself, and the others take the characters from 256 on."""
        printable = [*range(0x21, 0x7F), *range(0xA1, 0xAD), *range(0xAE, 0x100)]
        others = [byte for byte in range(0x100) if byte not in printable]
        codes = [*printable, *range(0x100, 0x100 + len(others))]
        return {chr(code): bytes([byte]) for code, byte in zip(codes, printable + others, strict=True)}

    def spelling(self, piece: str) -> bytes:
        if not self._is_byte_level:
            return _marked_spelling(piece)
        if self.tokenizer.model.token_to_id(piece) is None:  # added tokens are plain text
            return piece.encode()
        return b"".join(self._bytes.get(letter) or letter.encode() for letter in piece)

    def normalised(self, text: str) -> str:
        normaliser = self.tokenizer.normalizer
        return normaliser.normalize_str(text) if normaliser else text

    def with_pieces(self, pieces: Sequence[str]) -> bytes:
        content = json.loads(self.model)
        listing = content["model"]["vocab"]
        for piece, score in _scored(pieces):
            if self.tokenizer.model.token_to_id(piece) is not None:
                continue
            if isinstance(listing, list):  # Unigram's, with scores
                listing.append([piece, score])
            else:
                listing[piece] = len(listing)
        return json.dumps(content, ensure_ascii=False).encode()


def cutting_of(model: bytes | None) -> Cutting:
    """A SentencePiece model is a protocol buffer, which never begins as JSON does."""
    return "words" if model is None else "tokenizers" if model.startswith(b"{") else "sentencepiece"


def cutter_for(model: bytes | None) -> Cutter:
    """A damaged model raises ValueError."""
    if model is None:
        return Words()
    return Tokenizer(model) if cutting_of(model) == "tokenizers" else SentencePiece(model)
