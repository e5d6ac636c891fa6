"""T5, with its later forms: Flan-T5, mT5 and MADLAD-400."""

import re
from typing import Any

from tolka.settings import TransformerDesign
from tolka.storage.description import ANY
from tolka.storage.importers.checkpoint import Checkpoint, Imported, Modules, attention_modules, norm_of
from tolka.storage.importers.lexicons import lexicon_of, listing_in
from tolka.storage.language_tokens import style_of
from tolka.text.cutters import SPACE
from tolka.text.languages import closest
from tolka.text.vocabulary import Lexicon, Vocabulary

SIZES = {
    "width": "d_model",
    "heads": "num_heads",
    "head_size": "d_kv",
    "feed_forward": "d_ff",
    "encoder_layers": "num_layers",
    "decoder_layers": "num_decoder_layers",
    "distance_buckets": "relative_attention_num_buckets",
    "max_distance": "relative_attention_max_distance",
    "epsilon": "layer_norm_epsilon",
    "dropout": "dropout_rate",
}
DEFAULTS = {"distance_buckets": 32, "max_distance": 128, "epsilon": 1e-6, "dropout": 0.1}
SETTINGS = {"norm": "pre", "norm_gains": True, "scale_embeddings": False, "scale_scores": False}
SENTENCEPIECE = "spiece.model"


def modules(design: TransformerDesign) -> Modules:
    names: Modules = {"encoder_norm": ["encoder.final_layer_norm"], "output.norm": ["decoder.final_layer_norm"]}
    dense = {"up": "wi_0", "gate": "wi_1", "down": "wo"} if design.gated else {"up": "wi", "down": "wo"}
    for stack, depth in ("encoder", design.encoder_layers), ("decoder", design.decoder_layers):
        names[f"{stack}_bias"] = [f"{stack}.block.0.layer.0.SelfAttention.relative_attention_bias"]
        blocks = [("own", "SelfAttention"), ("cross", "EncDecAttention")][: 1 + (stack == "decoder")]
        for index in range(depth):
            ours, layer = f"{stack}.{index}", f"{stack}.block.{index}.layer"
            for place, (block, name) in enumerate(blocks):
                names |= attention_modules(f"{ours}.{block}", f"{layer}.{place}.{name}", list("qkvo"))
                names[norm_of(f"{ours}.{block}", design)] = [f"{layer}.{place}.layer_norm"]
            last = f"{layer}.{len(blocks)}"
            names |= {f"{ours}.feed_forward.{part}": [f"{last}.DenseReluDense.{name}"] for part, name in dense.items()}
            names[norm_of(f"{ours}.feed_forward", design)] = [f"{last}.layer_norm"]
    return names


def t5(checkpoint: Checkpoint) -> Imported:
    config, is_mt5 = checkpoint.config, checkpoint.config["model_type"] == "mt5"
    embedding = checkpoint.first(
        "shared.weight", "encoder.embed_tokens.weight", "decoder.embed_tokens.weight", "lm_head.weight"
    )
    # The files tell whether the output layer is tied. The setting of that name tells whether its input is scaled.
    output = checkpoint.tensors.get("lm_head.weight", embedding)
    scaled = config.get("scale_decoder_outputs", config.get("tie_word_embeddings", True))
    gated, _, activation = str(config.get("feed_forward_proj", "gated-gelu" if is_mt5 else "relu")).rpartition("-")
    design = checkpoint.design(
        SIZES,
        "gelu_new" if gated and activation == "gelu" else activation,
        decoder_layers=config.get("num_layers"),
        gated=bool(gated),
        tied=output == embedding,
        scale_output=bool(scaled) and not is_mt5,
        **DEFAULTS,
        **SETTINGS,
    )
    weights = {"target_embedding": embedding}
    if not design.tied:
        source, target = (checkpoint.tensors.get(f"{stack}.embed_tokens.weight") for stack in ("encoder", "decoder"))
        weights = {"source_embedding": source or embedding, "target_embedding": target or embedding}
        weights["output.weight"] = output

    listing = listing_in(checkpoint, SENTENCEPIECE)
    # The sentinels of pre-training are no text, and nothing asks for them.
    pieces = ["" if "<extra_id_" in piece and piece[0] == "<" else piece for piece in listing.pieces]
    tags = [*listing.tags, *(piece for piece in pieces if "<2" in piece and re.fullmatch(r"<2\w+>", piece))]
    lexicon = lexicon_of(checkpoint, listing._replace(pieces=pieces, tags=tags), embedding.shape[0])
    described = _prompted(lexicon, config.get("task_specific_params") or {})
    if tagged := _tagged(lexicon, listing.tags):  # a task then only names the pair that the model was tuned for
        named = list(described["targets"])
        described |= tagged | {"target_language": closest(named[0], tagged["targets"]) if len(named) == 1 else None}
    return Imported(design, Vocabulary(lexicon, lexicon, checkpoint.start(0)), modules(design), weights, described)


def _tagged(lexicon: Lexicon, added: list[str]) -> dict[str, Any]:
    """MADLAD's token is cut like a word, with a space before it, unless the tokenizer lifts it out first."""
    style = style_of(lexicon)
    if not style or style.opens:
        return {}
    tokens, lifted = style.languages(lexicon), set(added)
    targets = {
        name: [token] if lexicon.pieces[token] in lifted else [lexicon.ids[SPACE], token]
        for name, token in tokens.items()
    }
    return {"sources": {name: [] for name in [*tokens, ANY]}, "targets": targets}


def _prompted(lexicon: Lexicon, tasks: dict[str, Any]) -> dict[str, Any]:
    """T5 is asked in words: "translate English to German: "."""
    matches = filter(None, (re.fullmatch(r"translation_(\w+?)_to_(\w+)", task) for task in tasks))
    prompts = {match.groups(): tasks[match[0]].get("prefix", "") for match in matches}
    source = next((source for source, _ in prompts), None)
    targets = {to: lexicon.encode(prompt.strip())[:-1] for (start, to), prompt in prompts.items() if start == source}
    return {"source_language": source, "targets": targets}
