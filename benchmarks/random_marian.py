"""A checkpoint of OPUS-MT's shape with random weights. It would never stop, so its output length is forced."""

import io
import json
from pathlib import Path

import sentencepiece
import torch
import transformers

from tolka.runtime.engine import Job
from tolka.settings import SearchSettings
from tolka.text.vocabulary import pieces_of
from tolka.translation.translator import Translator

PIECES, FORCED_LENGTH = 58_101, 24


def save_random_marian(folder: str | Path, text: list[str]) -> None:
    folder, model = Path(folder), io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(text),
        model_writer=model,
        vocab_size=16_000,
        hard_vocab_limit=False,
        model_type="bpe",
        eos_id=0,
        unk_id=1,
        bos_id=-1,
        minloglevel=2,
    )
    pieces = pieces_of(model.getvalue())
    pieces += [f"▁unused{number}" for number in range(PIECES - len(pieces) - 1)] + ["<pad>"]
    sizes = {
        f"{stack}_{name}": size
        for stack in ("encoder", "decoder")
        for name, size in [("layers", 6), ("attention_heads", 8), ("ffn_dim", 2048)]
    }
    ids = {
        "pad_token_id": PIECES - 1,
        "decoder_start_token_id": PIECES - 1,
        "eos_token_id": 0,
        "forced_eos_token_id": None,
    }
    config = transformers.MarianConfig(
        vocab_size=PIECES,
        d_model=512,
        activation_function="swish",
        scale_embedding=True,
        max_position_embeddings=512,
        **sizes,
        **ids,
    )
    torch.manual_seed(0)
    transformers.MarianMTModel(config).save_pretrained(folder)
    (folder / "vocab.json").write_text(json.dumps({piece: index for index, piece in enumerate(pieces)}))
    for side in ("source", "target"):
        (folder / f"{side}.spm").write_bytes(model.getvalue())


def forced_search(translator: Translator, sources: list[list[int]]) -> list[list[int]]:
    """Unpruned, since random weights favour one token so much that pruning would leave a beam of one."""
    found = translator.engine.search(
        [Job(source, FORCED_LENGTH) for source in sources], SearchSettings(beam=4, prune=False), shortest=FORCED_LENGTH
    )
    return [hypotheses[0].tokens for hypotheses in found]
