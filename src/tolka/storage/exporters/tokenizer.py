"""A lexicon as a tokenizer.json whose ids are the model's."""

import json
from collections.abc import Sequence, Set
from typing import Any

import tokenizers
from tokenizers import decoders, models, normalizers, pre_tokenizers, processors

from tolka.storage.exporters.request import named_pieces
from tolka.text.cutters import RARE, WORD, cutting_of
from tolka.text.vocabulary import END, UNKNOWN, Lexicon


def word_tokenizer(lexicon: Lexicon) -> bytes:
    ids = {piece: index for index, piece in enumerate(named_pieces(lexicon))}
    tokenizer = tokenizers.Tokenizer(models.WordLevel(ids, UNKNOWN))
    tokenizer.normalizer = normalizers.Sequence([normalizers.NFC(), normalizers.Prepend(" ")])
    tokenizer.pre_tokenizer = pre_tokenizers.Split(tokenizers.Regex(WORD.pattern), "isolated")
    tokenizer.decoder = decoders.Fuse()
    return tokenizer.to_str().encode()


def subword_tokenizer(lexicon: Lexicon, prefix: Sequence[str], cut_as_words: Set[str]) -> bytes:
    """It puts `prefix` before each text. Tags are lifted out of a text before it is cut, but for `cut_as_words`."""
    assert lexicon.model
    content = json.loads(lexicon.model if cutting_of(lexicon.model) == "tokenizers" else _converted(lexicon.model))
    pieces = named_pieces(lexicon)[: max(index for index, piece in enumerate(lexicon.pieces) if piece) + 1]
    _renumber(content["model"], pieces, cut_as_words)
    ordinary = [token for token in content["added_tokens"] if not token["special"] and token["content"] in lexicon.ids]
    content["added_tokens"] = [token | {"id": lexicon.ids[token["content"]]} for token in ordinary]
    tokenizer = tokenizers.Tokenizer.from_str(json.dumps(content | {"truncation": None, "padding": None}))
    special = (lexicon.controls | {UNKNOWN}) - cut_as_words
    tokenizer.add_special_tokens([piece for piece in pieces if piece in special])
    tokenizer.post_processor = processors.TemplateProcessing(
        single=[*prefix, "$A", END], special_tokens=[(piece, lexicon.ids[piece]) for piece in [*prefix, END]]
    )
    return tokenizer.to_str().encode()


def _renumber(model: dict[str, Any], pieces: list[str], likely: Set[str]) -> None:
    if isinstance(model["vocab"], list):
        scores = dict(model["vocab"]) | dict.fromkeys(likely, 0.0)
        model["vocab"] = [(piece, scores.get(piece, RARE)) for piece in pieces]
        model["unk_id"] = pieces.index(UNKNOWN)
        return
    model["vocab"] = ids = {piece: index for index, piece in enumerate(pieces)}
    merges = [merge.split(" ") if isinstance(merge, str) else merge for merge in model["merges"]]
    model["merges"] = [(left, right) for left, right in merges if left in ids and right in ids and left + right in ids]


def _converted(sentencepiece: bytes) -> str:
    from sentencepiece.sentencepiece_model_pb2 import ModelProto  # type: ignore[attr-defined]

    stored = ModelProto.FromString(sentencepiece)
    scores = {piece.piece: piece.score for piece in stored.pieces}
    ids, has_bytes = {piece: index for index, piece in enumerate(scores)}, stored.trainer_spec.byte_fallback
    if stored.trainer_spec.model_type == stored.trainer_spec.BPE:
        # SentencePiece merges whichever neighbours make the piece of the highest score.
        merges = [
            (piece[:cut], piece[cut:])
            for piece in sorted(scores, key=scores.__getitem__, reverse=True)
            for cut in range(1, len(piece))
            if piece[:cut] in ids and piece[cut:] in ids
        ]
        model: Any = models.BPE(ids, merges, unk_token=UNKNOWN, fuse_unk=True, byte_fallback=has_bytes)
    else:
        model = models.Unigram(list(scores.items()), ids[UNKNOWN], has_bytes)
    tokenizer, rules = tokenizers.Tokenizer(model), stored.normalizer_spec
    steps: list[Any] = [normalizers.Precompiled(rules.precompiled_charsmap)] if rules.precompiled_charsmap else []
    if rules.remove_extra_whitespaces:
        steps += [normalizers.Strip(), normalizers.Replace(tokenizers.Regex(" {2,}"), " ")]
    tokenizer.normalizer = normalizers.Sequence(steps)
    tokenizer.pre_tokenizer = pre_tokenizers.Metaspace()
    tokenizer.decoder = decoders.Sequence([decoders.Metaspace(), decoders.ByteFallback()])
    return tokenizer.to_str()
