"""A folder that CTranslate2 opens, with the model's tokenizer inside."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from tolka.settings import TransformerDesign
from tolka.storage.exporters.card import CARD, card
from tolka.storage.exporters.request import Request, named_pieces
from tolka.storage.exporters.tokenizer import word_tokenizer
from tolka.storage.importers.checkpoint import norm_of
from tolka.text.cutters import cutting_of
from tolka.text.vocabulary import START

ACTIVATIONS = {"relu": "RELU", "swish": "SWISH", "gelu": "GELU", "gelu_tanh": "GELUTanh"}
POSITIONS = 2048  # rows of the table that are kept
ROWS = 4096  # that are quantised at one time
NEVER = -1e4  # added to a token's score; 16-bit floats hold it
SENTENCEPIECE, TOKENIZER, SIDES = "sentencepiece.model", "tokenizer.json", ["source.spm", "target.spm"]
FILES = [
    *("model.bin", "config.json", SENTENCEPIECE, TOKENIZER, *SIDES),
    *(f"{side}_vocabulary.json" for side in ("shared", "source", "target")),
]
Weights = Mapping[str, np.ndarray]
Matrices = list[tuple[Any, str]]  # each of their layers, with our name for its matrix


def write(request: Request, folder: Path) -> None:
    vocabulary, direction = request.model.vocabulary, request.direction
    source, target = vocabulary.source, vocabulary.target
    write_network(request, folder, named_pieces(source), named_pieces(target))
    if cutting_of(source.model) == "sentencepiece":
        names = [SENTENCEPIECE] if source.model == target.model else SIDES
        for name, lexicon in zip(names, (source, target), strict=False):
            (folder / name).write_bytes(lexicon.model or b"")
        setting_up = f"cutter = sentencepiece.SentencePieceProcessor(model_file={names[0]!r})"
        library, cut, joined = (
            "sentencepiece",
            "cutter.encode(text, out_type=str)",
            'cutter.decode(found).replace("▁", " ").strip()',
        )
    else:
        (folder / TOKENIZER).write_bytes(source.model or word_tokenizer(source))
        setting_up = f"cutter = tokenizers.Tokenizer.from_file({TOKENIZER!r})"
        library, cut, joined = (
            "tokenizers",
            "cutter.encode(text, add_special_tokens=False).tokens",
            "cutter.decoder.decode(found).strip()",
        )
    prefix = [source.pieces[token] for token in direction.source_prefix]
    opening = [target.pieces[token] for token in direction.opening]
    lines = [
        f"import ctranslate2, {library}",
        "",
        'translator = ctranslate2.Translator(".")',
        setting_up,
        'text = "..."',
        f"pieces = {prefix} + {cut}" if prefix else f"pieces = {cut}",
        f"(result,) = translator.translate_batch([pieces], {f'[{opening}], ' if opening else ''}beam_size=4)",
        f"found = result.hypotheses[0]{f'[{len(opening)}:]' if opening else ''}",
        f"print({joined})",
    ]
    usage = "\n".join(
        [
            "Run this in the model's folder. The model adds the source's end token itself.",
            "",
            "```python",
            *lines,
            "```",
        ]
    )
    (folder / CARD).write_text(card(request, usage), encoding="utf-8")


def write_network(
    request: Request, folder: Path, source_pieces: list[str], target_pieces: list[str], first: str | None = None
) -> None:
    """`first` is a piece that the model itself is to put before each source."""
    from ctranslate2 import specs

    design, network = request.design, request.model.network
    tensors = [*network.named_parameters(remove_duplicate=False), *network.named_buffers(remove_duplicate=False)]
    weights = {name: tensor.detach().numpy() for name, tensor in tensors}
    options = {
        "num_heads": design.heads,
        "pre_norm": design.norm == "pre",
        "activation": specs.Activation[ACTIVATIONS[design.activation]],
        "layernorm_embedding": design.embedding_norm,
        "relative_attention_bias": design.distance_buckets > 0,
        "ffn_glu": design.gated,
        "rms_norm": not design.layer_norm,
    }
    encoder = specs.TransformerEncoderSpec(design.encoder_layers, **options)
    decoder = specs.TransformerDecoderSpec(design.decoder_layers, **options)
    matrices = [
        (encoder.embeddings[0], "source_embedding"),
        (decoder.embeddings, "target_embedding"),
        (decoder.projection, "output.weight"),
        *_fill_stack(encoder, "encoder", "encoder_norm", design, weights),
        *_fill_stack(decoder, "decoder", "output.norm", design, weights),
    ]
    for layer, name in matrices:
        if request.precision == "float32":
            layer.weight = weights[name]
        else:
            layer.weight, layer.weight_scale = _quantised(weights[name])
    if design.scale_output:
        decoder.scale_outputs = design.width**-0.5
    bias = weights.get("output.bias", np.zeros(len(target_pieces), np.float32)).copy()
    bias[request.unwanted()] = NEVER
    decoder.projection.bias = bias

    spec = specs.TransformerSpec(encoder, decoder)
    spec.config.layer_norm_epsilon = design.epsilon
    spec.config.decoder_start_token = target_pieces[request.model.vocabulary.start]
    spec.config.bos_token, spec.config.add_source_bos, spec.config.add_source_eos = first or START, bool(first), True
    spec.register_source_vocabulary(source_pieces)
    spec.register_target_vocabulary(target_pieces)
    spec.validate()
    spec.optimize()  # which keeps one copy of tied weights
    spec.save(str(folder))


def _quantised(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """In int8, with each row's scale.

    Without VNNI, x86 adds the products of two neighbours in 16 bits and clips the sum, which costs CTranslate2's own
    conversion up to a point of BLEU. So a row is scaled to keep the sum of each pair of weights within range too.
    """
    quantised, scales = np.empty(matrix.shape, np.int8), np.empty(len(matrix), np.float32)
    for start in range(0, len(matrix), ROWS):
        rows = matrix[start : start + ROWS]
        pairs = np.add.reduceat(rows, np.arange(0, rows.shape[1], 2), axis=1)
        largest = np.maximum(np.abs(rows).max(1), np.abs(pairs).max(1))
        scales[start : start + ROWS] = scale = 127 / np.maximum(largest, 1e-9)
        quantised[start : start + ROWS] = np.rint(rows * scale[:, None])
    return quantised, scales


def _fill_stack(spec: Any, stack: str, last_norm: str, design: TransformerDesign, weights: Weights) -> Matrices:
    """Sets all but the matrices, which it lists."""
    matrices: Matrices = []

    def norm(theirs: Any, ours: str) -> None:
        theirs.gamma = weights.get(f"{ours}.weight", np.ones(design.width, np.float32))
        if design.layer_norm:
            theirs.beta = weights[f"{ours}.bias"]

    def linear(theirs: Any, ours: str) -> None:
        matrices.append((theirs, f"{ours}.weight"))
        if design.biases:
            theirs.bias = weights[f"{ours}.bias"]

    def attention(theirs: Any, ours: str, parts: list[str]) -> None:
        norm(theirs.layer_norm, norm_of(ours, design))
        for product, part in zip(theirs.linear, parts, strict=True):
            linear(product, f"{ours}.{part}")
        theirs.queries_scale = (
            (design.head_size or design.width // design.heads) ** -0.5 if design.scale_scores else 1.0
        )

    spec.scale_embeddings = design.scale_embeddings
    if not design.distance_buckets:
        spec.position_encodings.encodings = weights[f"{stack}_positions"][design.position_offset :][:POSITIONS]
    if design.embedding_norm:
        norm(spec.layernorm_embedding, f"{stack}_embedding_norm")
    if design.norm == "pre":
        norm(spec.layer_norm, last_norm)
    for index, layer in enumerate(spec.layer):
        attention(layer.self_attention, f"{stack}.{index}.own", ["query_key_value", "output"])
        if design.distance_buckets:
            layer.self_attention.relative_attention_bias = weights[f"{stack}_bias.weight"]
            layer.self_attention.relative_attention_max_distance = np.int32(design.max_distance)
        if stack == "decoder":
            attention(layer.attention, f"{stack}.{index}.cross", ["query", "key_value", "output"])
        block = f"{stack}.{index}.feed_forward"
        norm(layer.ffn.layer_norm, norm_of(block, design))
        linear(layer.ffn.linear_0, f"{block}.up")
        linear(layer.ffn.linear_1, f"{block}.down")
        if design.gated:
            linear(layer.ffn.linear_0_noact, f"{block}.gate")
    return matrices
