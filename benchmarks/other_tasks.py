"""Captions, phonemes and summaries, each trained with tolka's defaults and scored on sources that it never saw."""

import json
import random
import re
import time
from collections import defaultdict
from pathlib import Path

import cyclopts
import numpy as np
import shapes

import tolka
from tolka.corpus.reading import open_corpus
from tolka.evaluation.metrics import score
from tolka.text.decoding import read_lines

T5 = "google-t5/t5-small"
app = cyclopts.App(help=__doc__)


def by_source(data: Path) -> dict[str, list[str]]:
    targets = defaultdict(list)
    for source, target, _, _ in open_corpus([data]):
        targets[source].append(target)
    return targets


def split(targets: dict[str, list[str]], count: int, table: Path) -> list[str]:
    """Hold out `count` sources, and write the pairs of all the others."""
    sources = random.Random(0).sample(sorted(targets), len(targets))
    table.parent.mkdir(parents=True, exist_ok=True)
    table.write_text("".join(f"{a}\t{b}\n" for a in sources[count:] for b in targets[a]), encoding="utf-8")
    return sources[:count]


def trained(data: Path, output: Path, **settings: object):
    start = time.monotonic()
    model = tolka.train(data, output=output, overwrite=True, **settings)
    print(f"Trained in {time.monotonic() - start:.0f} s; safeguards {model.description.safeguards}")
    return model


@app.command(name="shapes")
def coloured_shapes(work: Path, arch: str = "transformer") -> None:
    shapes.generate(work / "shapes", 2000, seed=1)
    shapes.generate(work / "unseen-shapes", 500, seed=2)
    model = trained(work / "shapes" / "captions.tsv", work / f"shapes-{arch}", arch=arch)
    test = by_source(work / "unseen-shapes" / "captions.tsv")
    right = [caption in test[path] for path, caption in zip(test, model.translate(list(test)), strict=True)]
    print(f"{np.mean(right):.1%} of {len(test)} captions are exact")


@app.command
def coco(data: Path, work: Path) -> None:
    """Of 50 photographs, 10 are for testing, and training holds out some more for validation."""
    captions = by_source(data / "coco-tiny" / "captions_train2017.json")
    unseen = split(captions, 10, work / "coco.tsv")
    model = trained(work / "coco.tsv", work / "coco")
    for name, paths in ("training and validation", sorted(captions.keys() - unseen)), ("unseen", unseen):
        written = model.translate(paths)
        references = list(zip(*(captions[path][:5] for path in paths), strict=True))
        print(name, f"BLEU {score(written, references, 'en')['bleu'].value:.1f}")
        for path, caption in list(zip(paths, written, strict=True))[:3]:
            print(f"  {Path(path).name}  {caption}  [{captions[path][0]}]")


@app.command
def phonemes(data: Path, work: Path, minutes: float = 10) -> None:
    """A word is right if it gets any of its pronunciations, without their stress marks."""
    stressed = by_source(data / "cmudict" / "cmudict.dict.gz")
    plain = {word: [re.sub("[012]", "", each) for each in ways] for word, ways in stressed.items()}
    unseen = split(plain, 12_000, work / "phonemes.tsv")
    model = trained(work / "phonemes.tsv", work / "phonemes", minutes=minutes)
    wrong = [said not in plain[word] for word, said in zip(unseen, model.translate(unseen), strict=True)]
    print(f"Word error rate {np.mean(wrong):.1%} on {len(unseen):,} words")


@app.command
def summaries(data: Path, work: Path, minutes: float = 5) -> None:
    """Fine-tune on DialogSum's 500 dev dialogues. ROUGE is the mean over the test set's three references."""
    from rouge_score.rouge_scorer import RougeScorer

    test = list(map(json.loads, read_lines(data / "dialogsum" / "dialogsum.test.jsonl.gz")))
    dialogues, scorer = [each["dialogue"] for each in test], RougeScorer(["rouge1", "rouge2", "rougeL"], True)

    def show(name: str, written: list[str]) -> None:
        found = [
            [result.fmeasure for result in scorer.score(each[f"summary{number}"], summary).values()]
            for each, summary in zip(test, written, strict=True)
            for number in (1, 2, 3)
        ]
        print(name, "ROUGE-1, 2 and L:", (100 * np.mean(found, 0)).round(1), flush=True)

    show("The first two turns", [" ".join(dialogue.splitlines()[:2]) for dialogue in dialogues])
    columns = {"source_language": "dialogue", "target_language": "summary"}
    pairs = data / "dialogsum" / "dialogsum.dev.jsonl.gz"
    written = trained(pairs, work / "summaries", init=T5, minutes=minutes, **columns).translate(dialogues)
    show("Fine-tuned t5-small", written)
    print(*written[:3], sep="\n")


if __name__ == "__main__":
    app()
