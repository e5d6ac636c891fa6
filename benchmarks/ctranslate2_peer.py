"""CTranslate2 in int8 on the same weights as tolka, from text to text."""

import json
from pathlib import Path

import ctranslate2
import sentencepiece

THREADS = 2
PREFIX = "translate English to German: "


def convert_published(model: str | Path, output: Path) -> Path:
    ctranslate2.converters.TransformersConverter(str(model)).convert(str(output), quantization="int8", force=True)
    return output


def convert_ours(model: Path, output: Path) -> Path:
    from tolka.storage.exporters import export

    export(model, output, "ctranslate2", overwrite=True)
    return output


class Peer:
    def __init__(self, converted: Path, cutter: Path, workers: int, prefix: str = "") -> None:
        self.translator = ctranslate2.Translator(
            str(converted), compute_type="int8", inter_threads=workers, intra_threads=THREADS // workers
        )
        self.cutter, self.prefix = sentencepiece.SentencePieceProcessor(model_file=str(cutter)), prefix
        self.end = [] if json.loads((converted / "config.json").read_text())["add_source_eos"] else ["</s>"]

    def translate(self, lines: list[str], beam: int, batch: int, **options: int) -> list[str]:
        sources = [self.cutter.encode(self.prefix + line, return_type=str) + self.end for line in lines]
        found = self.translator.translate_batch(sources, beam_size=beam, max_batch_size=batch, **options)
        return [self.cutter.decode(each.hypotheses[0]) for each in found]
