"""Each export, run by the program that it is for, beside tolka: BLEU on Multi30k's English-German test set.

Argos is installed with `pip install --no-deps argostranslate`. Its sentence splitters would download models, so each
line goes to it as one sentence.
"""

import os
import sys
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import cyclopts
import transformers
from corpora import load_task
from ctranslate2_peer import PREFIX, Peer

import tolka
from tolka.storage.exporters import export

BEAM, BATCH = 4, 32
ARGOS_ALPHA = 0.2  # fixed in its source


def by_ctranslate2(model: str, path: Path, lines: list[str], prompt: str) -> list[str]:
    export(model, path, "ctranslate2", to="de", overwrite=True)
    return Peer(path, path / "sentencepiece.model", 2, prompt).translate(lines, BEAM, BATCH)


def by_argos(model: str, path: Path, lines: list[str], prompt: str) -> list[str]:
    export(model, path.with_suffix(".argosmodel"), "argos", to="de", overwrite=True)
    os.environ.update(dict.fromkeys(["XDG_DATA_HOME", "XDG_CONFIG_HOME"], str(path)), ARGOS_INTRA_THREADS="1")
    sys.modules.update(stanza=mock.Mock(), minisbd=mock.MagicMock())
    with mock.patch.dict(os.environ, XDG_CACHE_HOME=str(path)):
        from argostranslate import package, translate
    package.install_from_path(path.with_suffix(".argosmodel"))
    whole = SimpleNamespace(split_sentences=lambda line: [line])
    with mock.patch.object(translate, "MiniSBDSentencizer", lambda _: whole):
        translation = translate.get_translation_from_codes("en", "de")
    return [translation.translate(line) for line in lines]


def by_transformers(model: str, path: Path, lines: list[str], prompt: str) -> list[str]:
    export(model, path, "huggingface", to="de", overwrite=True)
    tokenizer, network = (
        transformers.AutoTokenizer.from_pretrained(path),
        transformers.AutoModelForSeq2SeqLM.from_pretrained(path),
    )
    translations = []
    for start in range(0, len(lines), BATCH):
        given = tokenizer([prompt + line for line in lines[start : start + BATCH]], padding=True, return_tensors="pt")
        translations += tokenizer.batch_decode(network.generate(**given), skip_special_tokens=True)
    return translations


CONSUMERS = {"ctranslate2": by_ctranslate2, "argos": by_argos, "huggingface": by_transformers}


def main(data: Path, work: Path, model: str, *formats: str, sentences: int = 1000, part: str = "test") -> None:
    """`model` translates English into German, and may be a T5."""
    task = load_task(data, "multi30k-de")
    task = task._replace(test=getattr(task, part)[:sentences])
    work.mkdir(parents=True, exist_ok=True)
    translator = tolka.load(model)
    prompt = PREFIX if translator.model.direction("de").source_prefix else ""
    ours = translator.translate(task.sources, "de", beam=BEAM)
    print(f"tolka: BLEU {task.scores(ours)['bleu']} on {len(ours):,} sentences", flush=True)
    if "argos" in formats:
        alike = translator.translate(task.sources, "de", beam=BEAM, alpha=ARGOS_ALPHA)
        print(f"tolka with Argos's length penalty: BLEU {task.scores(alike)['bleu']}", flush=True)
    for name in formats:
        theirs = CONSUMERS[name](model, work / name, task.sources, prompt)
        same = sum(a == b for a, b in zip(ours, theirs, strict=True)) / len(ours)
        print(f"{name}: BLEU {task.scores(theirs)['bleu']}; {same:.0%} of the translations are tolka's", flush=True)


if __name__ == "__main__":
    cyclopts.run(main)
