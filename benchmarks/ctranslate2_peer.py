"""CTranslate2 in int8 on the same weights as tolka, from text to text."""

from pathlib import Path

import ctranslate2
import sentencepiece

THREADS = 2
PREFIX = "translate English to German: "


def convert_published(model: str | Path, output: Path) -> Path:
    ctranslate2.converters.TransformersConverter(str(model)).convert(str(output), quantization="int8", force=True)
    return output


def convert_ours(model: Path, output: Path) -> Path:
    """A Transformer as tolka trains it by default: tied, without biases or gains."""
    import numpy as np

    from tolka.storage.locating import open_model

    loaded = open_model(model)
    network, design = loaded.network.requires_grad_(False), loaded.description.design
    options = {"num_heads": design.heads, "pre_norm": design.norm == "pre", "rms_norm": True}
    encoder = ctranslate2.specs.TransformerEncoderSpec(design.encoder_layers, **options)
    decoder = ctranslate2.specs.TransformerDecoderSpec(design.decoder_layers, **options)
    ones = np.ones(design.width, np.float32)
    for stack, layers, embeddings in [
        (encoder, network.encoder, encoder.embeddings[0]),
        (decoder, network.decoder, decoder.embeddings),
    ]:
        embeddings.weight, stack.position_encodings.encodings = (
            network.target_embedding.numpy(),
            network.positions.numpy(),
        )
        if design.norm == "pre":
            stack.layer_norm.gamma = ones
        for theirs, ours in zip(stack.layer, layers, strict=True):
            blocks = [
                (theirs.self_attention, theirs.self_attention.linear, [ours.own.query_key_value, ours.own.output])
            ]
            blocks.append(
                (theirs.ffn, [theirs.ffn.linear_0, theirs.ffn.linear_1], [ours.feed_forward.up, ours.feed_forward.down])
            )
            if stack is decoder:
                blocks.append(
                    (
                        theirs.attention,
                        theirs.attention.linear,
                        [ours.cross.query, ours.cross.key_value, ours.cross.output],
                    )
                )
            for block, linears, sources in blocks:
                block.layer_norm.gamma = ones
                for linear, source in zip(linears, sources, strict=True):
                    linear.weight = source.weight.numpy()
    decoder.projection.weight = network.target_embedding.numpy()
    spec = ctranslate2.specs.TransformerSpec(encoder, decoder)
    spec.config.layer_norm_epsilon = design.epsilon
    pieces = [piece or f"<unused{index}>" for index, piece in enumerate(loaded.vocabulary.target.pieces)]
    spec.register_source_vocabulary(pieces)
    spec.register_target_vocabulary(pieces)
    spec.validate()
    spec.optimize("int8")
    output.mkdir(parents=True, exist_ok=True)
    spec.save(str(output))
    return output


class Peer:
    def __init__(self, converted: Path, cutter: Path, workers: int, prefix: str = "") -> None:
        self.translator = ctranslate2.Translator(
            str(converted), compute_type="int8", inter_threads=workers, intra_threads=THREADS // workers
        )
        self.cutter, self.prefix = sentencepiece.SentencePieceProcessor(model_file=str(cutter)), prefix

    def translate(self, lines: list[str], beam: int, batch: int, **options: int) -> list[str]:
        sources = [[*self.cutter.encode(self.prefix + line, return_type=str), "</s>"] for line in lines]
        found = self.translator.translate_batch(sources, beam_size=beam, max_batch_size=batch, **options)
        return [self.cutter.decode(each.hypotheses[0]) for each in found]
