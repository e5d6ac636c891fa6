"""t5-small on Multi30k English to German, before and after fine-tuning."""

from pathlib import Path

import cyclopts
from corpora import load_task

import tolka

T5 = "google-t5/t5-small"


def main(data: Path, work: Path, minutes: float = 10, threads: int | None = None) -> None:
    task = load_task(data, "multi30k-de")
    print("before", task.scores(tolka.load(T5, threads=threads).translate(task.sources, "de")), flush=True)
    tuned = tolka.train(
        output=work / "t5-tuned", init=T5, minutes=minutes, threads=threads, overwrite=True, **task.files(work)
    )
    print("after", task.scores(tuned.translate(task.sources)), tuned.description.training)


if __name__ == "__main__":
    cyclopts.run(main)
