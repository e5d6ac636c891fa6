"""The benchmarks' corpora, from a folder laid out as docs/benchmarks.md describes."""

from pathlib import Path
from typing import NamedTuple

from tolka.corpus.cleaning import Cleaner
from tolka.corpus.reading import open_corpus
from tolka.evaluation.metrics import score
from tolka.training.text import hold_out, same_sentence

Pairs = list[tuple[str, str]]


class Task(NamedTuple):
    languages: tuple[str, str]
    train: Pairs
    valid: Pairs
    test: Pairs

    def files(self, folder: Path) -> dict:
        """Write the training and validation pairs, and give the arguments with which `tolka.train` reads them."""
        folder.mkdir(parents=True, exist_ok=True)
        paths = {}
        for part in ("train", "valid"):
            paths[part] = [folder / f"{part}.{language}" for language in self.languages]
            for path, lines in zip(paths[part], zip(*getattr(self, part), strict=True), strict=True):
                path.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
        return {"data": paths["train"], "valid": paths["valid"]}

    @property
    def sources(self) -> list[str]:
        return [source for source, _ in self.test]

    def scores(self, translations: list[str]) -> dict[str, float]:
        found = score(translations, [[target for _, target in self.test]], self.languages[1])
        return {name: round(each.value, 2) for name, each in found.items()}


def _aligned(folder: Path, name: str, languages: tuple[str, str]) -> Pairs:
    paths = [next(folder.glob(f"{name}.{language}*")) for language in languages]
    return [pair[:2] for pair in open_corpus(paths, *languages)]


def load_task(data: Path, name: str) -> Task:
    """multi30k-de, multi30k-fr, newstest-de, tatoeba-fr, tatoeba-mr or kyoto-en."""
    corpus, _, target = name.partition("-")
    languages = ("ja" if corpus == "kyoto" else "en", target)
    if corpus == "multi30k":
        return Task(languages, *(_aligned(data / corpus, part, languages) for part in ("train", "val", "test2016")))
    if corpus == "newstest":
        return Task(languages, [], [], _aligned(data / "newstest2014", f"en-{target}", languages))
    if corpus == "kyoto":
        train, valid, test = (_aligned(data / corpus, part, languages) for part in ("train", "dev", "test"))
    else:
        archive = data / corpus / {"fr": "fra-eng.zip", "mr": "mar-eng.zip"}[target]
        train = [pair[:2] for pair in Cleaner().clean(open_corpus([archive], *languages))]
        held = hold_out(train, 2000)
        valid, test = held[:1000], held[1000:]
    unseen = {same_sentence(source) for source, _ in valid + test}
    return Task(languages, [pair for pair in train if same_sentence(pair[0]) not in unseen], valid, test)
