"""A checkpoint's pieces by id, from whichever files of its tokenizer it has."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from tolka.errors import TolkaError
from tolka.storage.folder import reading
from tolka.storage.importers.checkpoint import TOKENIZER_CONFIG, Checkpoint, read_json
from tolka.storage.remembering import remembered
from tolka.storage.weights import damaged
from tolka.text.vocabulary import END, PAD, START, UNKNOWN, Lexicon, pieces_of

TOKENIZER, NUMBERING, TARGET_NUMBERING, MERGES = "tokenizer.json", "vocab.json", "target_vocab.json", "merges.txt"
ADDED, SPECIAL = "added_tokens.json", "special_tokens_map.json"
FAIRSEQ_FIRST = [START, PAD, END, UNKNOWN]  # in place of SentencePiece's first three
LARGEST = 1 << 24  # id


class Listing(NamedTuple):
    pieces: list[str]  # by id
    tags: list[str]  # the special tokens among them
    cutter: Path
    model: bytes | None = None  # the cutter's, if that is not simply its file


def lexicon_of(checkpoint: Checkpoint, listing: Listing, rows: int) -> Lexicon:
    """With a piece for each of the embedding's rows. BART's tokenizer has a mask token beyond them."""
    if not set(listing.pieces[rows:]) <= {"", *listing.tags}:
        raise TolkaError(
            f"The tokenizer in {checkpoint.folder} has {len(listing.pieces):,} pieces, and the weights have {rows:,}. "
            "Copy the tokenizer that the model was trained with."
        )
    pieces = listing.pieces[:rows] + [""] * (rows - len(listing.pieces))
    suppressed = [pieces[token] for token in checkpoint.generation.get("suppress_tokens") or [] if token < rows]
    tags = frozenset([*listing.tags, *suppressed]).intersection(pieces).difference([*FAIRSEQ_FIRST, ""])
    with reading(listing.cutter):
        return Lexicon(pieces, listing.model or listing.cutter.read_bytes(), tags)


def listing_in(checkpoint: Checkpoint, sentencepiece: str, fairseq: bool = False, tags: Sequence[str] = ()) -> Listing:
    """A tokenizer.json has the last word on the ids. SentencePiece, which loads far quicker, cuts if it agrees."""
    own, whole = checkpoint.folder / sentencepiece, checkpoint.folder / TOKENIZER
    if whole.exists():
        return _tokenizer_listing(whole, own if own.exists() else None)
    if not own.exists():
        raise TolkaError(
            f"{checkpoint.folder} has no {sentencepiece} or {TOKENIZER}. Copy the whole model folder again."
        )
    pieces = remembered("pieces", [own], lambda: _pieces_in(own))
    if fairseq:
        pieces = FAIRSEQ_FIRST + pieces[3:]
    return _followed(pieces, [*tags, *_special_tokens(checkpoint)], own)


def numbered_listing(checkpoint: Checkpoint, sentencepiece: str, tags: Sequence[str] = ()) -> Listing:
    """Marian and M2M100 take their ids from a file of their own."""
    cutter = checkpoint.folder / sentencepiece
    if cutter.stem == "target" and checkpoint.tokenizer.get("separate_vocabs"):
        return Listing(_numbered(checkpoint.folder / TARGET_NUMBERING), [], cutter)
    return _followed(_numbered(checkpoint.folder / NUMBERING), [*tags, *_special_tokens(checkpoint)], cutter)


def _followed(pieces: list[str], tags: list[str], cutter: Path) -> Listing:
    known = set(pieces)
    return Listing(pieces + [tag for tag in dict.fromkeys(tags) if tag not in known], tags, cutter)


def byte_listing(checkpoint: Checkpoint) -> Listing:
    """BART's byte-level BPE."""
    import tokenizers

    folder = checkpoint.folder
    if (folder / TOKENIZER).exists():
        return _tokenizer_listing(folder / TOKENIZER, None)
    pieces = _numbered(folder / NUMBERING)
    with reading(folder / MERGES, also=Exception):  # the library raises no class of its own
        tokenizer = tokenizers.ByteLevelBPETokenizer(str(folder / NUMBERING), str(folder / MERGES), trim_offsets=True)
    return Listing(pieces, ["<mask>"], folder / MERGES, tokenizer.to_str().encode())


def _tokenizer_listing(whole: Path, sentencepiece: Path | None) -> Listing:
    def work_out() -> tuple[list[str], list[str], bool]:
        content = read_json(whole)
        with reading(whole):
            listed, added = content["model"]["vocab"], content.get("added_tokens") or []
            ids = listed if isinstance(listed, dict) else {piece: index for index, (piece, _) in enumerate(listed)}
            pieces = _by_id(ids | {token["content"]: token["id"] for token in added}, whole)
            tags = [token["content"] for token in added if token["special"]]
        if not sentencepiece:
            return pieces, tags, False
        own = set(_pieces_in(sentencepiece))
        return pieces, tags, own.difference(tags, FAIRSEQ_FIRST) == set(pieces).difference(tags, FAIRSEQ_FIRST, [""])

    pieces, tags, agrees = remembered("tokenizers", list(filter(None, [whole, sentencepiece])), work_out)
    return Listing(pieces, tags, sentencepiece if sentencepiece and agrees else whole)


def _pieces_in(sentencepiece: Path) -> list[str]:
    with reading(sentencepiece):
        return pieces_of(sentencepiece.read_bytes())


def _numbered(path: Path) -> list[str]:
    return _by_id(read_json(path), path)


def _by_id(ids: Mapping[str, Any], path: Path) -> list[str]:
    if not all(isinstance(index, int) and 0 <= index < LARGEST for index in ids.values()):
        raise damaged(path, "a piece has no proper id")
    pieces = [""] * (max(ids.values(), default=-1) + 1)
    for piece, index in ids.items():
        pieces[index] = piece
    return pieces


def _special_tokens(checkpoint: Checkpoint) -> list[str]:
    """In the order in which they are numbered. Each version of transformers has listed them in another place."""
    config, folder = checkpoint.tokenizer, checkpoint.folder
    with reading(folder / TOKENIZER_CONFIG):
        ids = {token["content"]: int(index) for index, token in config.get("added_tokens_decoder", {}).items()}
        ids |= read_json(folder / ADDED, optional=True)
        listed: list[str] = []
        for content in config, read_json(folder / SPECIAL, optional=True):
            for key in ("additional_special_tokens", "extra_special_tokens"):
                listed += _contents(content.get(key) or [])
    return [*sorted(ids, key=ids.__getitem__), *listed]


def _contents(tokens: Iterable[str | dict[str, str]]) -> list[str]:
    return [token if isinstance(token, str) else token["content"] for token in tokens]
