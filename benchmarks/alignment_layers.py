"""Which decoder layer's attention aligns best, on Multi30k's English to German validation sentences.

There are no gold alignments, so a link is taken as sure where two words' Dice coefficient in training is over a half.
"""

import itertools
from collections import Counter
from dataclasses import replace
from pathlib import Path

import cyclopts
from corpora import load_task

from tolka.settings import Loading
from tolka.storage.locating import open_model
from tolka.translation.translator import Translator


def words(text: str) -> list[str]:
    return [word.strip(".,").lower() for word in text.split()]


def main(data: Path, *models: str) -> None:
    task, alone, together = load_task(data, "multi30k-de"), (Counter(), Counter()), Counter()
    for pair in task.train:
        sides = [set(words(text)) for text in pair]
        together.update(itertools.product(*sides))
        for counts, side in zip(alone, sides, strict=True):
            counts.update(side)
    sure = {(a, b) for (a, b), count in together.items() if count > 4 and 4 * count > alone[0][a] + alone[1][b]}
    sources = [source for source, _ in task.valid[:200]]
    for model in models:
        loaded, shares = open_model(model), []
        for layer in range(loaded.description.design.decoder_layers):
            design = loaded.description.design.model_copy(update={"alignment_layer": layer})
            changed = replace(loaded, description=loaded.description.model_copy(update={"design": design}))
            translator, hits = Translator([changed], Loading(device="cpu")), []
            for source, result in zip(sources, translator.translations(sources, "de", beam=1), strict=True):
                links = set(result.word_alignment(source))
                for place, word in enumerate(words(result.text)):
                    partners = [index for index, other in enumerate(words(source)) if (other, word) in sure]
                    hits += [(partners[0], place) in links] if len(partners) == 1 else []
            shares.append(f"{sum(hits) / len(hits):.0%}")
        print(model, *shares)


if __name__ == "__main__":
    cyclopts.run(main)
