"""BLEU against training time, for tolka on its defaults and for the peers. Results gather in WORK/per_minute.jsonl."""

import json
import subprocess
import sys
import time
from pathlib import Path

import cyclopts
import peers
import sacrebleu
import sacremoses
from corpora import load_task

import tolka

PEER_PIECES = {"multi30k-de": 4000, "tatoeba-fr": 8000, "kyoto-en": 10000}
BEAM = 5
app = cyclopts.App(help=__doc__)


def record(work: Path, **result: object) -> None:
    print(json.dumps(result), flush=True)
    with (work / "per_minute.jsonl").open("a") as file:
        print(json.dumps(result), file=file)


def tokenised_bleu(data: Path, translations: list[str]) -> float:
    """Multi30k's customary score: lower-cased, normalised and tokenised as by Moses."""
    normaliser, tokeniser = sacremoses.MosesPunctNormalizer("de"), sacremoses.MosesTokenizer("de")
    lines = [tokeniser.tokenize(normaliser.normalize(line.lower()), return_str=True) for line in translations]
    reference = (data / "multi30k" / "test2016.lc.norm.tok.de").read_text(encoding="utf-8").splitlines()
    return round(sacrebleu.corpus_bleu(lines, [reference], tokenize="none", force=True).score, 2)


@app.command(name="tolka")
def ours(data: Path, work: Path, task: str, minutes: float, seed: int = 1) -> None:
    """One whole `tolka train --minutes` process."""
    corpus, model = load_task(data, task), work / task / f"tolka-{minutes:g}-{seed}"
    files = corpus.files(work / task)
    command = [sys.executable, "-m", "tolka", "train", *files["data"], "-o", model, "--overwrite"]
    start = time.monotonic()
    subprocess.run(
        [*command, *(f"--valid={path}" for path in files["valid"]), f"--minutes={minutes}", f"--seed={seed}"],
        check=True,
    )
    seconds = round(time.monotonic() - start, 1)
    translations = tolka.load(model).translate(corpus.sources, beam=BEAM)
    extra = {"tokenised": tokenised_bleu(data, translations)} if task == "multi30k-de" else {}
    record(work, task=task, system="tolka", seconds=seconds, seed=seed, **corpus.scores(translations), **extra)


@app.command(name="peers")
def theirs(
    data: Path, work: Path, installed: Path, minutes: float = 10, only: str = "", rate: float | None = None
) -> None:
    """Eole on every task and Marian on Multi30k, or `only` one task. Trials of speed come first, on an idle machine."""
    runs = [
        ("multi30k-de", "eole-tuned", 5),
        ("multi30k-de", "marian", 5),
        ("tatoeba-fr", "eole-tuned", 1),
        ("kyoto-en", "eole-tuned", 1),
    ]
    runs = [run for run in runs if only in ("", run[0])]
    tasks = {task: load_task(data, task) for task, _, _ in runs}
    for task, corpus in tasks.items():
        peers.prepare(work / task, *map(list, zip(*corpus.train, strict=True)), PEER_PIECES[task])
    speeds = [peers.budget_speed(name, installed, work / task) for task, name, _ in runs]
    print(*speeds, sep="\n", flush=True)
    for (task, name, count), speed in zip(runs, speeds, strict=True):
        for snapshot in peers.train_for(name, installed, work / task, speed, 60 * minutes, count, rate):
            lines = peers.translate(name, installed, work / task, snapshot, tasks[task].sources, BEAM).lines
            record(
                work, task=task, system=name, rate=rate, seconds=round(snapshot.seconds, 1), **tasks[task].scores(lines)
            )


@app.command
def plot(work: Path, output: Path) -> None:
    from matplotlib.figure import Figure

    results = [json.loads(line) for line in (work / "per_minute.jsonl").read_text().splitlines()]
    figure = Figure(figsize=(6.4, 3.8), layout="constrained")
    axes = figure.subplots()
    labels = {"tolka": "tolka (each point a whole run)", "eole-tuned": "Eole, allocator tuned", "marian": "Marian"}
    for system, label in labels.items():
        points = sorted(
            (each["seconds"] / 60, each["bleu"])
            for each in results
            if (each["task"], each["system"]) == ("multi30k-de", system)
        )
        axes.plot(*zip(*points, strict=True), marker="o", label=label)
    axes.set(
        xscale="log",
        xlabel="Minutes of training on two cores",
        ylabel="BLEU",
        title="Multi30k English to German, test2016",
    )
    axes.set_xticks([1, 2, 5, 10, 30], ["1", "2", "5", "10", "30"])
    axes.grid(alpha=0.3)
    axes.legend()
    figure.savefig(output, dpi=110)


if __name__ == "__main__":
    app()
