"""An imported model, fine-tuned or not, back in its own architecture. The importers' tables are read in reverse."""

from __future__ import annotations

import json
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from tolka.errors import TolkaError
from tolka.settings import TransformerDesign
from tolka.storage.exporters.card import CARD, card
from tolka.storage.exporters.request import Request, named_pieces
from tolka.storage.exporters.tokenizer import subword_tokenizer
from tolka.storage.folder import write_tensors
from tolka.storage.importers import bart, t5
from tolka.storage.importers.checkpoint import ACTIVATIONS, CONFIG, GENERATION, TOKENIZER_CONFIG, WEIGHTS, Config
from tolka.storage.importers.lexicons import NUMBERING, TARGET_NUMBERING, TOKENIZER
from tolka.storage.language_tokens import M2M100_LANGUAGES, MBART_LANGUAGES
from tolka.text.cutters import SPACE
from tolka.text.vocabulary import END, PAD, START, UNKNOWN, Lexicon

if TYPE_CHECKING:
    from torch import Tensor


class Architecture(NamedTuple):
    network: str  # transformers' classes
    tokenizer: str


ARCHITECTURES = {
    "marian": Architecture("MarianMTModel", "MarianTokenizer"),
    "m2m_100": Architecture("M2M100ForConditionalGeneration", "NllbTokenizer"),
    "mbart": Architecture("MBartForConditionalGeneration", "MBart50Tokenizer"),
    "bart": Architecture("BartForConditionalGeneration", "BartTokenizer"),
    "t5": Architecture("T5ForConditionalGeneration", "T5Tokenizer"),
    "mt5": Architecture("MT5ForConditionalGeneration", "T5Tokenizer"),
}
FILES = [
    *(CONFIG, GENERATION, WEIGHTS[0], TOKENIZER_CONFIG, TOKENIZER),
    *(NUMBERING, TARGET_NUMBERING, bart.SENTENCEPIECE, "source.spm", "target.spm"),
]
PLAIN_TOKENIZER = "PreTrainedTokenizerFast"  # which takes a tokenizer.json as it is
POSITIONS = 1024  # of sinusoids, which transformers works out in advance
LONGEST = 512  # tokens in a translation
USAGE = """
```python
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

tokenizer, model = AutoTokenizer.from_pretrained("."), AutoModelForSeq2SeqLM.from_pretrained(".")
text = "..."
found = model.generate(**tokenizer({text}, return_tensors="pt"){options})
print(tokenizer.decode(found[0], skip_special_tokens=True))
```
"""


def write(request: Request, folder: Path) -> None:
    if request.precision == "int8":
        raise TolkaError("Hugging Face's format holds no int8 weights. Leave out --precision.")
    kind, vocabulary, direction = _model_type(request), request.model.vocabulary, request.direction
    pad = PAD if PAD in vocabulary.target.ids else START
    tokens = {
        "decoder_start_token_id": vocabulary.start,
        "eos_token_id": vocabulary.target.end,
        "pad_token_id": vocabulary.target.ids[pad],
        "forced_eos_token_id": None,
    }
    config = {"model_type": kind, "architectures": [ARCHITECTURES[kind].network], "is_encoder_decoder": True}
    config |= tokens | (_t5_config(request) if request.design.distance_buckets else _bart_config(request))
    generation = tokens | {"num_beams": 4, "suppress_tokens": request.unwanted()}
    generation["max_length"] = min(LONGEST, request.model.description.longest_target)
    options = ""
    if direction.opening and request.is_chosen:
        generation["forced_bos_token_id"] = direction.opening[0]
    elif direction.opening:
        language = vocabulary.target.pieces[direction.opening[0]]
        options = f", forced_bos_token_id=tokenizer.convert_tokens_to_ids({language!r})"

    stated, files = _tokenizer(request, kind)
    stated |= {"eos_token": END, "unk_token": UNKNOWN, "pad_token": pad, "clean_up_tokenization_spaces": False}
    for name, content in (files | {CONFIG: config, GENERATION: generation, TOKENIZER_CONFIG: stated}).items():
        (folder / name).write_bytes(content if isinstance(content, bytes) else json.dumps(content, indent=2).encode())
    write_tensors(folder / WEIGHTS[0], _weights(request, kind), {"format": "pt"})
    prompt = "" if direction.opening else _prompt(vocabulary.source, direction.source_prefix)
    usage = USAGE.format(text=f"{prompt!r} + text" if prompt else "text", options=options)
    (folder / CARD).write_text(card(request, usage), encoding="utf-8")


def _model_type(request: Request) -> str:
    """A model that was fine-tuned before origins were recorded is known by its design."""
    origin, design = request.model.description.origin, request.design
    if origin:
        return origin.model_type
    if design.distance_buckets:
        return "t5"
    if request.model.vocabulary.source.model and bart.SETTINGS["marian"].items() <= design.model_dump().items():
        return "marian"
    raise TolkaError(
        f"{request.name} was not made from a Hugging Face model, and transformers has no architecture like its own. "
        "Use --format ctranslate2."
    )


def _activation(design: TransformerDesign) -> str:
    return next(theirs for theirs, ours in ACTIVATIONS.items() if ours == design.activation)


def _t5_config(request: Request) -> Config:
    design, model = request.design, request.model
    activation = "gelu" if design.gated and design.activation == "gelu_tanh" else _activation(design)
    config = {theirs: getattr(design, ours) for ours, theirs in t5.SIZES.items()} | {
        "vocab_size": len(model.vocabulary.target.pieces),
        "feed_forward_proj": f"gated-{activation}" if design.gated else activation,
        "tie_word_embeddings": design.scale_output,  # which is how transformers reads it
        "scale_decoder_outputs": design.scale_output,
    }
    if source := model.description.source_language:
        config["task_specific_params"] = {
            f"translation_{source}_to_{target}": {"prefix": _prompt(model.vocabulary.source, prefix)}
            for target, prefix in model.description.targets.items()
        }
    return config


def _bart_config(request: Request) -> Config:
    design, vocabulary = request.design, request.model.vocabulary
    is_learnt = design.positions == "learnt"
    config = {theirs: getattr(design, ours) for ours, theirs in bart.SIZES.items()} | {
        "vocab_size": len(vocabulary.source.pieces),
        "decoder_attention_heads": design.heads,
        "decoder_ffn_dim": design.feed_forward,
        "activation_function": _activation(design),
        "max_position_embeddings": design.max_positions - design.position_offset if is_learnt else POSITIONS,
        "tie_word_embeddings": design.tied,
        "encoder_layerdrop": 0.0,
        "decoder_layerdrop": 0.0,
    }
    if is_learnt and design.norm == "pre":  # or it would be taken for mBART-25
        config["tokenizer_class"] = ARCHITECTURES["mbart"].tokenizer
    if design.positions == "sinusoids":
        config["decoder_vocab_size"] = len(vocabulary.target.pieces)
        config["share_encoder_decoder_embeddings"] = design.tied and vocabulary.joint
    return config


def _weights(request: Request, kind: str) -> dict[str, Tensor]:
    design, ours = request.design, dict(request.model.network.named_parameters())
    modules, root = (t5.modules(design), "") if design.distance_buckets else (bart.modules(design), "model.")
    theirs = {
        f"{part}.{role}": share.clone() if len(parts) > 1 else share
        for name, parts in modules.items()
        for role in ("weight", "bias")
        if f"{name}.{role}" in ours
        for part, share in zip(parts, ours[f"{name}.{role}"].chunk(len(parts)), strict=True)
    }
    target = ours["target_embedding"]
    source = ours.get("source_embedding", target)
    is_shared = source is target or (kind in ("t5", "mt5") and source.equal(target))
    if not is_shared:
        theirs |= {f"{root}encoder.embed_tokens.weight": source, f"{root}decoder.embed_tokens.weight": target}
    if is_shared or kind != "marian":
        theirs[f"{root}shared.weight"] = source if is_shared else source.clone()
    if not design.tied:
        theirs["lm_head.weight"] = ours["output.weight"]
    if kind in ("marian", "mbart", "bart"):
        theirs["final_logits_bias"] = ours.get("output.bias", target.new_zeros(len(target)))[None]
    if design.positions == "learnt":
        theirs |= {
            f"model.{stack}.embed_positions.weight": ours[f"{stack}_positions"] for stack in ("encoder", "decoder")
        }
    return theirs


def _prompt(lexicon: Lexicon, prefix: list[int]) -> str:
    """The text that gives these tokens."""
    text = "".join(lexicon.pieces[token] for token in prefix).replace(SPACE, " ").strip()
    return text and f"{text} "


def _tokenizer(request: Request, kind: str) -> tuple[Config, dict[str, Config | bytes]]:
    """The tokenizer's settings and its files."""
    vocabulary, direction = request.model.vocabulary, request.direction
    lexicon, stated = vocabulary.source, dict[str, object](tokenizer_class=ARCHITECTURES[kind].tokenizer)
    assert lexicon.model and vocabulary.target.model
    if kind == "marian":
        stated |= {"source_lang": "+".join(request.model.source_languages) or None, "target_lang": direction.target}
        stated["separate_vocabs"] = not vocabulary.joint
        files: dict[str, Config | bytes] = {"source.spm": lexicon.model, "target.spm": vocabulary.target.model}
        files[NUMBERING] = _numbering(named_pieces(lexicon))
        return stated, files | (
            {} if vocabulary.joint else {TARGET_NUMBERING: _numbering(named_pieces(vocabulary.target))}
        )

    prefix = [lexicon.pieces[token] for token in direction.source_prefix] if direction.opening else []
    if prefix and kind != "bart":
        stated["src_lang"] = prefix[0]
        stated["tgt_lang"] = lexicon.pieces[direction.opening[0]] if request.is_chosen else None
    stated["additional_special_tokens"] = sorted(lexicon.tags, key=lexicon.ids.__getitem__)
    if words := _words_of_m2m100(lexicon):
        stated |= {side: str(stated[side]).strip("_") for side in ("src_lang", "tgt_lang") if stated.get(side)}
        stated["tokenizer_class"] = "M2M100Tokenizer"
        return stated, {NUMBERING: _numbering(words), bart.SENTENCEPIECE: lexicon.model}

    if kind == "mbart" and not set(prefix) <= set(MBART_LANGUAGES.split()):  # its own class takes no new source
        stated["tokenizer_class"] = PLAIN_TOKENIZER
    cut_as_words = frozenset[str]()
    if kind in ("t5", "mt5"):
        stated["extra_ids"] = 0
        if len(direction.source_prefix) == 2 and lexicon.pieces[direction.source_prefix[1]] in lexicon.tags:
            cut_as_words, stated["additional_special_tokens"] = lexicon.tags, []
        if "<0x00>" in lexicon.ids or lexicon.unknown != 2:  # T5's own class would drop the bytes, or mistake the id
            stated["tokenizer_class"] = PLAIN_TOKENIZER
    return stated, {TOKENIZER: subword_tokenizer(lexicon, prefix, cut_as_words)}


def _numbering(pieces: list[str]) -> dict[str, int]:
    return {piece: index for index, piece in enumerate(pieces)}


def _words_of_m2m100(lexicon: Lexicon) -> list[str]:
    """M2M100's own class counts on its 100 languages coming last. A lexicon that has grown goes into NLLB's."""
    tags, pieces = [f"__{code}__" for code in M2M100_LANGUAGES.split()], list(filter(None, lexicon.pieces))
    return pieces[: -len(tags)] if pieces[-len(tags) :] == tags else []
