"""Languages with little data: many directions, unpaired text, --init from another language, and a student."""

import gzip
import json
import statistics
import time
from pathlib import Path

import cyclopts
from corpora import Task, load_task

import tolka
from tolka.corpus.reading import open_corpus
from tolka.evaluation.metrics import score

LANGUAGES = ["aym", "bzd", "cni", "gn", "hch", "nah", "oto", "shp", "tar"]
T5 = "google-t5/t5-small"
app = cyclopts.App(help=__doc__)


def show(**result: object) -> None:
    print(json.dumps(result), flush=True)


def halves(data: Path, language: str) -> tuple[list, list]:
    """A dev set's first half is for validation, and its second is reported apart."""
    paths = [data / "americasnlp" / f"dev.es-{language}.{side}.gz" for side in ("es", language)]
    pairs = [pair[:2] for pair in open_corpus(paths) if pair.target]
    return pairs[: len(pairs) // 2], pairs[len(pairs) // 2 :]


def americas_files(data: Path, work: Path, languages: list[str]) -> dict:
    work.mkdir(parents=True, exist_ok=True)
    files: dict = {"data": [], "valid": []}
    for language in languages:
        for side, name in enumerate(["es", language]):
            files["data"].append(data / "americasnlp" / f"train.es-{language}.{name}.gz")
            files["valid"].append(path := work / f"valid.es-{language}.{name}.gz")
            path.write_bytes(gzip.compress("".join(f"{pair[side]}\n" for pair in halves(data, language)[0]).encode()))
    return files


def americas_scores(data: Path, translators: dict, **search: float) -> dict:
    """chrF on each half and on the whole, and BLEU and the ratio of lengths on the whole."""
    found = {}
    for language, translator in translators.items():
        first, second = halves(data, language)
        sources, references = map(list, zip(*first, *second, strict=True))
        outputs = translator.translate(sources, language, **search)
        parts = {"tuning": slice(len(first)), "rest": slice(len(first), None), "whole": slice(None)}
        scores = {name: score(outputs[part], [references[part]]) for name, part in parts.items()}
        found[language] = {name: each["chrf"].value for name, each in scores.items()} | {
            "bleu": scores["whole"]["bleu"].value,
            "length": sum(map(len, outputs)) / sum(map(len, references)),
        }
    found["mean"] = {name: statistics.mean(each[name] for each in found.values()) for name in found[language]}
    return {language: {name: round(value, 2) for name, value in each.items()} for language, each in found.items()}


@app.command
def americas(
    data: Path, work: Path, minutes: float = 30, unpaired: bool = False, separate: bool = False, only: str = ""
) -> None:
    """One model for all languages, or `separate` ones that share the minutes."""
    languages, translators, start = only.split() or LANGUAGES, {}, time.monotonic()
    for group in [[language] for language in languages] if separate else [languages]:
        mono = [path for name in group for path in (data / "americasnlp").glob(f"mono.{name}.gz") if unpaired]
        translator = tolka.train(
            **americas_files(data, work, group),
            unpaired=mono,
            output=work / f"es-{'-'.join(group)}{'-unpaired' if unpaired else ''}",
            minutes=minutes * len(group) / len(languages),
            overwrite=True,
        )
        translators |= dict.fromkeys(group, translator)
    show(seconds=round(time.monotonic() - start), **americas_scores(data, translators))


def trained(task: Task, work: Path, name: str, **options: object) -> None:
    start = time.monotonic()
    translator = tolka.train(**task.files(work), output=work / name, overwrite=True, **options)
    seconds, valid = round(time.monotonic() - start), translator.description.training
    show(run=name, seconds=seconds, valid_chrf=valid["chrf"], **task.scores(translator.translate(task.sources)))


@app.command
def captions(data: Path, work: Path, minutes: float = 5) -> None:
    """3,000 of Multi30k's pairs, alone and with the other German captions."""
    task = load_task(data, "multi30k-de")
    work.mkdir(parents=True, exist_ok=True)
    (work / "mono.de").write_text("".join(f"{target}\n" for _, target in task.train[3000:]), encoding="utf-8")
    task = task._replace(train=task.train[:3000])
    trained(task, work, "unpaired", minutes=minutes, unpaired=work / "mono.de")
    trained(task, work, "alone", minutes=minutes)


def basque(data: Path) -> Task:
    pairs = [pair[:2] for pair in open_corpus([data / "basque" / "tatoeba.en", data / "basque" / "tatoeba.eu"])]
    test, valid = pairs[::10], pairs[5::20]
    unseen = {source for source, _ in test + valid}
    return Task(("en", "eu"), [pair for pair in pairs if pair[0] not in unseen], valid, test)


@app.command
def init(data: Path, work: Path, parent: str, minutes: float = 1) -> None:
    """Basque and Marathi, from the model `parent` and afresh."""
    for task in basque(data), load_task(data, "tatoeba-mr"):
        name = task.languages[1]
        trained(task, work / name, f"{name}-init", minutes=minutes, init=parent)
        trained(task, work / name, f"{name}-afresh", minutes=minutes)


@app.command
def student(data: Path, work: Path, minutes: float = 30) -> None:
    """A student of t5-small, from Multi30k's English alone. `translating_speed.py --only student` times it."""
    task, start = load_task(data, "multi30k-de"), time.monotonic()
    english = task.files(work)["data"][0]
    taught = tolka.train(
        english, teacher=T5, target_language="de", output=work / "student", minutes=minutes, overwrite=True
    )
    show(run="student", seconds=round(time.monotonic() - start), **task.scores(taught.translate(task.sources)))
    show(run="teacher", **task.scores(tolka.load(T5).translate(task.sources, "de")))


if __name__ == "__main__":
    app()
