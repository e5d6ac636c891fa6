"""Hugging Face's MarianMT and T5 checkpoints, as settings and weights of the one Transformer."""

import json
import pickle
import re
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from torch import Tensor

from tolka.errors import TolkaError
from tolka.settings import TransformerDesign
from tolka.storage.folder import reading
from tolka.storage.loaded import Description, LoadedModel, assemble
from tolka.text.languages import language_code
from tolka.text.vocabulary import Lexicon, Vocabulary, pieces_of

CONFIG = "config.json"
SMALL_FILES = [CONFIG, "tokenizer_config.json", "vocab.json", "target_vocab.json", "*.spm", "spiece.model"]
WEIGHTS = [["model.safetensors", "model-*-of-*.safetensors"], ["pytorch_model.bin", "pytorch_model-*-of-*.bin"]]
ACTIVATIONS = {"relu": "relu", "swish": "swish", "silu": "swish", "gelu": "gelu", "gelu_new": "gelu_tanh"}
Config = dict[str, Any]
Names = dict[str, list[str]]  # each of our modules, and those of theirs whose weights are stacked to make it


def read_config(path: Path, name: str) -> Config:
    with reading(path):
        config = json.loads(path.read_bytes())
        kind = config.get("model_type")
    if kind not in ("marian", "t5"):
        raise TolkaError(f"{name} is a '{kind}' model. Of Hugging Face's architectures, tolka runs MarianMT and T5.")
    return config


def _weight_files(folder: Path) -> list[Path]:
    found = ([path for pattern in kind for path in sorted(folder.glob(pattern))] for kind in WEIGHTS)
    return next(filter(None, found), [])


def is_complete(folder: Path) -> bool:
    """Whether a download got to its end."""
    files = _weight_files(folder)
    shards = re.search(r"-of-(\d+)", files[0].name) if files else None
    cutters = [["spiece.model"], ["source.spm", "target.spm", "vocab.json"]]
    return len(files) == (int(shards[1]) if shards else 1) and any(
        all((folder / name).exists() for name in names) for names in cutters
    )


def load(folder: Path) -> LoadedModel:
    config = read_config(folder / CONFIG, str(folder))
    theirs: dict[str, Tensor] = {}
    for path in _weight_files(folder) or [folder / WEIGHTS[0][0]]:
        with reading(path):
            try:
                theirs |= (
                    torch.load(path, "cpu", weights_only=True)
                    if path.suffix == ".bin"
                    else safetensors.torch.load_file(path)
                )
            except (pickle.UnpicklingError, EOFError):
                raise TolkaError(
                    f"{path} is damaged or holds more than weights, and tolka never runs a model's code."
                ) from None
    with reading(folder):
        description, vocabulary, names, weights = (_marian if config["model_type"] == "marian" else _t5)(
            folder, config, theirs
        )
        for ours, parts in names.items():
            for kind in ("weight", "bias"):
                if f"{parts[0]}.{kind}" in theirs:
                    stack = [theirs[f"{part}.{kind}"] for part in parts]
                    weights[f"{ours}.{kind}"] = torch.cat(stack) if len(stack) > 1 else stack[0]
        return assemble(description, vocabulary, weights)


def _activation(name: str) -> Any:
    if name not in ACTIVATIONS:
        raise TolkaError(f"This model's activation, '{name}', is not one that tolka runs: {', '.join(ACTIVATIONS)}.")
    return ACTIVATIONS[name]


def _attention_names(ours: str, theirs: str, parts: list[str]) -> Names:
    query, key, value, out = (f"{theirs}.{part}" for part in parts)
    if ours.endswith("cross"):
        return {f"{ours}.query": [query], f"{ours}.key_value": [key, value], f"{ours}.output": [out]}
    return {f"{ours}.query_key_value": [query, key, value], f"{ours}.output": [out]}


def _first(weights: dict[str, Tensor], *names: str) -> Tensor:
    """Files keep just one of the names of a tied weight."""
    return weights[next((name for name in names if name in weights), names[0])]


def _t5(
    folder: Path, config: Config, theirs: dict[str, Tensor]
) -> tuple[Description, Vocabulary, Names, dict[str, Tensor]]:
    gated, _, activation = config.get("feed_forward_proj", "relu").rpartition("-")
    embedding = _first(theirs, "shared.weight", "encoder.embed_tokens.weight")
    output = theirs.get("lm_head.weight", embedding)
    tied = output is embedding or torch.equal(output, embedding)
    design = TransformerDesign(
        width=config["d_model"],
        heads=config["num_heads"],
        head_size=config["d_kv"],
        feed_forward=config["d_ff"],
        encoder_layers=config["num_layers"],
        decoder_layers=config.get("num_decoder_layers") or config["num_layers"],
        activation=_activation("gelu_new" if gated and activation == "gelu" else activation),
        gated=bool(gated),
        tied=tied,
        norm_gains=True,
        epsilon=config.get("layer_norm_epsilon", 1e-6),
        scale_embeddings=False,
        scale_scores=False,
        scale_output=bool(config.get("scale_decoder_outputs", config.get("tie_word_embeddings", True))),
        distance_buckets=config.get("relative_attention_num_buckets", 32),
        max_distance=config.get("relative_attention_max_distance", 128),
        dropout=config.get("dropout_rate", 0.1),
    )
    names: Names = {"encoder_norm": ["encoder.final_layer_norm"], "output.norm": ["decoder.final_layer_norm"]}
    for stack, depth in ("encoder", design.encoder_layers), ("decoder", design.decoder_layers):
        names[f"{stack}_bias"] = [f"{stack}.block.0.layer.0.SelfAttention.relative_attention_bias"]
        blocks = [("own", "SelfAttention"), ("cross", "EncDecAttention")][: 1 + (stack == "decoder")]
        for index in range(depth):
            ours, layer = f"{stack}.{index}", f"{stack}.block.{index}.layer"
            for place, (block, name) in enumerate(blocks):
                names |= _attention_names(f"{ours}.{block}", f"{layer}.{place}.{name}", list("qkvo"))
                first = "query" if block == "cross" else "query_key_value"
                names[f"{ours}.{block}.{first}.norm"] = [f"{layer}.{place}.layer_norm"]
            dense = {"up": "wi_0", "gate": "wi_1", "down": "wo"} if gated else {"up": "wi", "down": "wo"}
            names |= {
                f"{ours}.feed_forward.{part}": [f"{layer}.{len(blocks)}.DenseReluDense.{name}"]
                for part, name in dense.items()
            }
            names[f"{ours}.feed_forward.up.norm"] = [f"{layer}.{len(blocks)}.layer_norm"]

    model = (folder / "spiece.model").read_bytes()
    pieces = pieces_of(model)
    lexicon = Lexicon(pieces + [""] * (len(embedding) - len(pieces)), model)
    tasks = {
        name: re.fullmatch(r"translation_(\w+?)_to_(\w+)", name) for name in config.get("task_specific_params") or {}
    }
    pairs = {pair.groups(): config["task_specific_params"][name]["prefix"] for name, pair in tasks.items() if pair}
    source = next((source for source, _ in pairs), None)
    targets = {target: lexicon.encode(prefix)[:-1] for (start, target), prefix in pairs.items() if start == source}
    weights = {"target_embedding": embedding} | (
        {} if tied else {"source_embedding": embedding, "output.weight": output}
    )
    description = Description(design=design, source_language=source, targets=targets, length_ratio=2.5)
    return description, Vocabulary(lexicon, lexicon, config.get("decoder_start_token_id", 0)), names, weights


def _marian(
    folder: Path, config: Config, theirs: dict[str, Tensor]
) -> tuple[Description, Vocabulary, Names, dict[str, Tensor]]:
    for size in ("attention_heads", "ffn_dim"):
        if config[f"encoder_{size}"] != config[f"decoder_{size}"]:
            raise TolkaError(f"{folder}: the encoder and the decoder differ in {size}, which tolka does not run.")
    described = folder / "tokenizer_config.json"
    tokenizer = json.loads(described.read_bytes()) if described.exists() else {}
    shared = config.get("share_encoder_decoder_embeddings", True)
    embeddings = [
        _first(theirs, *["model.shared.weight"] * shared, f"model.{stack}.embed_tokens.weight", "lm_head.weight")
        for stack in ("encoder", "decoder")
    ]
    lexicons = []
    for side, embedding in zip(("source", "target"), embeddings, strict=True):
        listing = "target_vocab.json" if side == "target" and tokenizer.get("separate_vocabs") else "vocab.json"
        pieces = [""] * len(embedding)
        for piece, index in json.loads((folder / listing).read_bytes()).items():
            pieces[index] = piece
        lexicons.append(Lexicon(pieces, (folder / f"{side}.spm").read_bytes()))
    vocabulary = Vocabulary(lexicons[0], lexicons[1], config["decoder_start_token_id"])

    # Some files hold an output layer that contradicts their tied configuration, which is what counts.
    output = embeddings[1] if config.get("tie_word_embeddings", True) else theirs["lm_head.weight"]
    tied = output is embeddings[1] and (shared or not vocabulary.joint)
    weights = {
        "target_embedding": embeddings[1],
        "output.bias": theirs.get("final_logits_bias", torch.zeros(len(output))).flatten(),
    }
    weights |= {} if tied and vocabulary.joint else {"source_embedding": embeddings[0]}
    weights |= {} if tied else {"output.weight": output}
    design = TransformerDesign(
        width=config["d_model"],
        heads=config["encoder_attention_heads"],
        feed_forward=config["encoder_ffn_dim"],
        encoder_layers=config["encoder_layers"],
        decoder_layers=config["decoder_layers"],
        activation=_activation(config.get("activation_function", "gelu")),
        tied=tied,
        norm="post",
        layer_norm=True,
        biases=True,
        output_bias=True,
        scale_embeddings=config.get("scale_embedding", False),
        dropout=config.get("dropout", 0.1),
    )
    names: Names = {}
    for stack, depth in ("encoder", design.encoder_layers), ("decoder", design.decoder_layers):
        for index in range(depth):
            ours, layer = f"{stack}.{index}", f"model.{stack}.layers.{index}"
            for block, name in [("own", "self_attn"), ("cross", "encoder_attn")][: 1 + (stack == "decoder")]:
                names |= _attention_names(
                    f"{ours}.{block}", f"{layer}.{name}", ["q_proj", "k_proj", "v_proj", "out_proj"]
                )
                names[f"{ours}.{block}.after"] = [f"{layer}.{name}_layer_norm"]
            dense = {"up": "fc1", "down": "fc2", "after": "final_layer_norm"}
            names |= {f"{ours}.feed_forward.{part}": [f"{layer}.{name}"] for part, name in dense.items()}

    source, target = (language_code(tokenizer.get(f"{side}_lang") or "") for side in ("source", "target"))
    tags = {piece[2:-2]: [index] for piece, index in lexicons[0].ids.items() if re.fullmatch(">>.+<<", piece)}
    longest = min(160, config.get("max_position_embeddings", 512) // 2)
    description = Description(
        design=design,
        source_language=source,
        targets=tags or ({target: []} if target else {}),
        longest_source=longest,
        length_ratio=2.5,
    )
    return description, vocabulary, names, weights
