"""The checkpoints that share BART's names: Marian's (OPUS-MT), M2M100, NLLB-200, mBART-50 and BART itself."""

from typing import Any

from tolka.errors import TolkaError
from tolka.settings import TransformerDesign
from tolka.storage.importers import lexicons
from tolka.storage.importers.checkpoint import Checkpoint, Imported, Modules, attention_modules, norm_of
from tolka.storage.importers.families import sources_of
from tolka.storage.language_tokens import M2M100_LANGUAGES, MARIAN, MBART_LANGUAGES, NLLB, style_of
from tolka.storage.weights import Stored
from tolka.text.languages import closest, language_tag
from tolka.text.vocabulary import START, Lexicon, Vocabulary

SIZES = {
    "width": "d_model",
    "heads": "encoder_attention_heads",
    "feed_forward": "encoder_ffn_dim",
    "encoder_layers": "encoder_layers",
    "decoder_layers": "decoder_layers",
    "scale_embeddings": "scale_embedding",
    "dropout": "dropout",
}
SHARED = {"layer_norm": True, "biases": True}
LEARNT = {"positions": "learnt", "position_offset": 2, "embedding_norm": True}
SETTINGS: dict[str, dict[str, Any]] = {
    "marian": SHARED | {"norm": "post", "positions": "sinusoids"},
    "m2m_100": SHARED | {"norm": "pre", "positions": "fairseq", "position_offset": 2},
    "mbart": SHARED | {"norm": "pre"} | LEARNT,
    "bart": SHARED | {"norm": "post"} | LEARNT,
}
SENTENCEPIECE = "sentencepiece.bpe.model"
NLLB_LICENCE = "cc-by-nc-4.0"
LONGEST_SENTENCE, FRAMING = 160, 2  # tokens; the second is for those around a text, such as its language's


def modules(design: TransformerDesign) -> Modules:
    names: Modules = {}
    if design.norm == "pre":
        names |= {"encoder_norm": ["model.encoder.layer_norm"], "output.norm": ["model.decoder.layer_norm"]}
    for stack, depth in ("encoder", design.encoder_layers), ("decoder", design.decoder_layers):
        if design.embedding_norm:
            names[f"{stack}_embedding_norm"] = [f"model.{stack}.layernorm_embedding"]
        for index in range(depth):
            ours, layer = f"{stack}.{index}", f"model.{stack}.layers.{index}"
            for block, name in [("own", "self_attn"), ("cross", "encoder_attn")][: 1 + (stack == "decoder")]:
                parts = ["q_proj", "k_proj", "v_proj", "out_proj"]
                names |= attention_modules(f"{ours}.{block}", f"{layer}.{name}", parts)
                names[norm_of(f"{ours}.{block}", design)] = [f"{layer}.{name}_layer_norm"]
            names |= {f"{ours}.feed_forward.up": [f"{layer}.fc1"], f"{ours}.feed_forward.down": [f"{layer}.fc2"]}
            names[norm_of(f"{ours}.feed_forward", design)] = [f"{layer}.final_layer_norm"]
    return names


def marian(checkpoint: Checkpoint) -> Imported:
    source, target = (
        lexicons.lexicon_of(checkpoint, lexicons.numbered_listing(checkpoint, f"{side}.spm"), embedding.shape[0])
        for side, embedding in zip(("source", "target"), _embeddings(checkpoint), strict=True)
    )
    only = language_tag(str(checkpoint.tokenizer.get("target_lang") or ""))
    tagged = {name: [token] for name, token in MARIAN.languages(source).items()}
    described = sources_of(checkpoint) | {"targets": tagged or ({only: []} if only else {})}
    return _imported(checkpoint, Vocabulary(source, target, checkpoint.start()), described)


def m2m100(checkpoint: Checkpoint) -> Imported:
    """NLLB is the same network with another tokenizer."""
    if (checkpoint.folder / lexicons.NUMBERING).exists() and "Nllb" not in _tokenizer_classes(checkpoint):
        is_standard = checkpoint.tokenizer.get("language_codes", "m2m100") == "m2m100"
        tags = [f"__{code}__" for code in M2M100_LANGUAGES.split()] if is_standard else []
        return _multilingual(checkpoint, lexicons.numbered_listing(checkpoint, SENTENCEPIECE, tags))
    if checkpoint.tokenizer.get("legacy_behaviour"):
        raise _language_last(checkpoint)
    return _multilingual(checkpoint, lexicons.listing_in(checkpoint, SENTENCEPIECE, fairseq=True))


def mbart(checkpoint: Checkpoint) -> Imported:
    classes = _tokenizer_classes(checkpoint)
    if "MBart50" not in classes or "MBartTokenizer" in classes:
        raise _language_last(checkpoint)
    listing = lexicons.listing_in(checkpoint, SENTENCEPIECE, fairseq=True, tags=MBART_LANGUAGES.split())
    return _multilingual(checkpoint, listing)


def bart(checkpoint: Checkpoint) -> Imported:
    """No translator, so it reads each text whole."""
    lexicon = _lexicon(checkpoint, lexicons.byte_listing(checkpoint))
    start = [lexicon.ids[START]] if START in lexicon.ids else []
    described = {"source_prefix": start, "opening": start, "safeguards": False, "loops": False}
    return _imported(checkpoint, Vocabulary(lexicon, lexicon, checkpoint.start(lexicon.end)), described)


def _tokenizer_classes(checkpoint: Checkpoint) -> str:
    return " ".join(str(stated.get("tokenizer_class")) for stated in (checkpoint.tokenizer, checkpoint.config))


def _language_last(checkpoint: Checkpoint) -> TolkaError:
    return TolkaError(
        f"{checkpoint.folder} has a tokenizer that does not put the language first, as mBART-50's and NLLB's do. "
        "tolka does not run such models, mBART-25 among them."
    )


def _lexicon(checkpoint: Checkpoint, listing: lexicons.Listing) -> Lexicon:
    return lexicons.lexicon_of(checkpoint, listing, _embeddings(checkpoint)[0].shape[0])


def _multilingual(checkpoint: Checkpoint, listing: lexicons.Listing) -> Imported:
    lexicon = _lexicon(checkpoint, listing)
    style = style_of(lexicon)
    if not style or not style.opens:
        raise TolkaError(f"The tokenizer in {checkpoint.folder} names no languages. Copy the whole model folder again.")
    tokens = {name: [token] for name, token in style.languages(lexicon).items()}
    described: dict[str, Any] = {"sources": tokens, "targets": {name: [] for name in tokens}, "openings": tokens}
    # A copy that was tuned for one pair says so. A source alone is only the tokenizer's default, and no sign of that.
    forced = [checkpoint.generation.get("forced_bos_token_id")]
    described["target_language"] = next((name for name, token in tokens.items() if token == forced), None)
    if checkpoint.tokenizer.get("src_lang") and checkpoint.tokenizer.get("tgt_lang"):
        described["source_language"] = closest(str(checkpoint.tokenizer["src_lang"]).strip("_"), tokens)
    imported = _imported(checkpoint, Vocabulary(lexicon, lexicon, checkpoint.start(lexicon.end)), described)
    return imported._replace(licence=NLLB_LICENCE if style is NLLB else None)


def _embeddings(checkpoint: Checkpoint) -> list[Stored]:
    """The encoder's and the decoder's."""
    own = [f"model.{stack}.embed_tokens.weight" for stack in ("encoder", "decoder")]
    if not checkpoint.config.get("share_encoder_decoder_embeddings", True):
        return [checkpoint.first(own[0]), checkpoint.first(own[1], "lm_head.weight")]
    if checkpoint.config.get("tie_word_embeddings", True):
        return [checkpoint.first("model.shared.weight", *own, "lm_head.weight")] * 2
    return [checkpoint.first(name, "model.shared.weight") for name in own]


def _imported(checkpoint: Checkpoint, vocabulary: Vocabulary, described: dict[str, Any]) -> Imported:
    config, kind = checkpoint.config, checkpoint.config["model_type"]
    for size in ("attention_heads", "ffn_dim"):
        if config.get(f"encoder_{size}") != config.get(f"decoder_{size}"):
            raise TolkaError(f"{checkpoint.folder}: the encoder and the decoder differ in {size}; tolka runs no such.")
    source, target = _embeddings(checkpoint)
    # Some files hold an output layer that contradicts their tied configuration, which is what counts.
    output = target if config.get("tie_word_embeddings", True) else checkpoint.first("lm_head.weight")
    tied = output == target and (source == target or not vocabulary.joint)
    weights = {"target_embedding": target}
    if not (tied and vocabulary.joint):
        weights["source_embedding"] = source
    if not tied:
        weights["output.weight"] = output
    if bias := checkpoint.tensors.get("final_logits_bias"):
        weights["output.bias"] = bias.flattened()

    settings = SETTINGS[kind] | {"tied": tied, "output_bias": bool(bias), "dropout": 0.1}
    positions = config.get("max_position_embeddings") or 512
    if settings["positions"] == "learnt":
        for stack in ("encoder", "decoder"):
            weights[f"{stack}_positions"] = checkpoint.first(f"model.{stack}.embed_positions.weight")
        settings["max_positions"] = weights["encoder_positions"].shape[0]
        positions = settings["max_positions"] - settings["position_offset"]
        described["longest_target"] = positions - FRAMING
    described["longest_source"] = min(LONGEST_SENTENCE, positions // 2)
    activation = config.get("activation_function", "relu" if kind == "m2m_100" else "gelu")
    design = checkpoint.design(SIZES, activation, scale_embeddings=kind == "m2m_100", **settings)
    return Imported(design, vocabulary, modules(design), weights, described)
