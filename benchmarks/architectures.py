"""Every published system on Multi30k English to French at equal epochs, and the findings of their papers.

`all` does everything. `train` and `quality` may run on a GPU, and `speed` times the same models on the CPU.
"""

import gc
import json
import tempfile
import time
from pathlib import Path

import cyclopts
from corpora import load_task

import tolka
from tolka.evaluation.metrics import measure, scores_by_length

PRESETS = ["transformer", "lstm", "cho", "sutskever", "bahdanau", "luong", "gnmt"]
RUNS = {name: {"arch": name} for name in PRESETS} | {
    "bahdanau, no attention": {"arch": "bahdanau", "attention": "none", "context": "both"},
    "sutskever, forward": {"arch": "sutskever", "reverse_source": False},
    "bahdanau, words": {"arch": "bahdanau", "tokens": "word"},
}
ENSEMBLE = ["bahdanau", "luong", "gnmt"]
TASK, EPOCHS, BEAM = "multi30k-fr", 8, 5
app = cyclopts.App(help=__doc__)


@app.command
def train(data: Path, work: Path, *only: int) -> None:
    """Train the runs with these numbers, or all."""
    with tempfile.TemporaryDirectory() as folder:
        files = load_task(data, TASK).files(Path(folder))
        for number, (name, settings) in enumerate(RUNS.items()):
            if number in only or not only:
                tolka.train(output=work / name, epochs=EPOCHS, overwrite=True, **files, **settings)


@app.command
def quality(data: Path, work: Path) -> None:
    task, results = load_task(data, TASK), {}
    references = [[target for _, target in task.test]]
    for name in RUNS:
        translator = tolka.load(work / name)
        bleu = measure(translator.translate(task.sources, beam=BEAM), references, "fr", ["bleu"])
        by_length = [
            [group.shortest, group.longest, group.sentences, group.scores["bleu"]]
            for group in scores_by_length(bleu, task.sources)
        ]
        results[name] = {"bleu": bleu["bleu"].score().value, "by_length": by_length}
    ensemble = tolka.load(*(work / name for name in ENSEMBLE))
    results["ensemble"] = task.scores(ensemble.translate(task.sources, beam=BEAM))
    translator = tolka.load(work / "bahdanau")
    for beam in (1, 2, 5, 12):
        for penalty in ("length", "none"):
            results[f"beam {beam}, {penalty}"] = task.scores(
                translator.translate(task.sources, beam=beam, length_penalty=penalty)
            )
    (work / "quality.json").write_text(json.dumps(results))
    for name, result in results.items():
        print(f"{name:26} BLEU {result['bleu']:.1f}")


@app.command
def speed(data: Path, work: Path) -> None:
    from safetensors.torch import load_file
    from training_speed import tolka_speed

    task = load_task(data, TASK)
    for name in PRESETS:
        translator = tolka.load(work / name, device="cpu")
        translator.translate(task.sources[:50])
        gc.collect()
        start = time.perf_counter()
        lines = translator.translate(task.sources, beam=BEAM)
        tokens = sum(map(len, translator.vocabulary.target.encode_all(lines)))
        translating = tokens / (time.perf_counter() - start)
        described = translator.description
        training = tolka_speed(
            task.train, translator.vocabulary, described.design, described.training["batch_tokens"], 5
        )
        parameters = sum(weight.numel() for weight in load_file(work / name / "model.safetensors").values())
        print(
            f"{name:12} BLEU {task.scores(lines)['bleu']}, {parameters:,} weights; tokens/s: "
            f"{training:,.0f} training, "
            f"{translating:,.0f} translating",
            flush=True,
        )


@app.command
def plot(work: Path, output: Path) -> None:
    from matplotlib.figure import Figure

    results, figure = json.loads((work / "quality.json").read_text()), Figure(figsize=(6.4, 3.8), layout="constrained")
    axes = figure.subplots()
    for name in ("transformer", "bahdanau", "bahdanau, no attention", "sutskever", "sutskever, forward"):
        groups = results[name]["by_length"]
        axes.plot(
            [f"{low}-{high}\n({count})" for low, high, count, _ in groups],
            [group[3] for group in groups],
            marker="o",
            label=name,
        )
    axes.set(xlabel="Source words (sentences)", ylabel="BLEU", title="Multi30k English to French, test2016")
    axes.grid(alpha=0.3)
    axes.legend(fontsize="small")
    figure.savefig(output, dpi=110)


@app.command(name="all")
def everything(data: Path, work: Path) -> None:
    train(data, work)
    quality(data, work)
    speed(data, work)
    plot(work, work / "by-length.png")


if __name__ == "__main__":
    app()
