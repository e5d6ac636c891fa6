"""A checkpoint of NLLB-600M's shape with random weights, in float32 as it is published.

Its pieces are XLM-R's, which cut text about as finely as NLLB's, and are filled up to NLLB's number.
"""

import json
from pathlib import Path

import cyclopts
import torch
import transformers
from huggingface_hub import hf_hub_download
from sentencepiece.sentencepiece_model_pb2 import ModelProto
from transformers.models.nllb.tokenization_nllb import FAIRSEQ_LANGUAGE_CODES

PIECES, ROWS = 256_000, 256_206


def save_random_nllb(folder: Path) -> None:
    sizes = {
        f"{stack}_{name}": size
        for stack in ("encoder", "decoder")
        for name, size in [("layers", 12), ("attention_heads", 16), ("ffn_dim", 4096), ("layerdrop", 0.0)]
    }
    config = transformers.M2M100Config(vocab_size=ROWS, d_model=1024, tokenizer_class="NllbTokenizer", **sizes)
    torch.manual_seed(0)
    transformers.M2M100ForConditionalGeneration(config).save_pretrained(folder)

    cutter = ModelProto.FromString(
        Path(hf_hub_download("FacebookAI/xlm-roberta-base", "sentencepiece.bpe.model")).read_bytes()
    )
    for number in range(PIECES - len(cutter.pieces)):
        cutter.pieces.add(piece=f"▁unused{number}", score=-20.0)
    (folder / "sentencepiece.bpe.model").write_bytes(cutter.SerializeToString())
    added = enumerate([*FAIRSEQ_LANGUAGE_CODES, "<mask>"], PIECES + 1)
    tokenizer = {
        "tokenizer_class": "NllbTokenizer",
        "added_tokens_decoder": {index: {"content": tag, "special": True} for index, tag in added},
    }
    (folder / "tokenizer_config.json").write_text(json.dumps(tokenizer))


if __name__ == "__main__":
    cyclopts.run(save_random_nllb)
