"""The main job on its defaults: thirteen epochs of Multi30k English to German, and Tatoeba English to Marathi."""

import resource
import time
from pathlib import Path

import cyclopts
from corpora import load_task

import tolka


def main(data: Path, work: Path) -> None:
    for name, epochs in [("multi30k-de", 13), ("tatoeba-mr", 8)]:
        task, start = load_task(data, name), time.monotonic()
        tolka.train(output=work / name / "model", epochs=epochs, overwrite=True, **task.files(work / name))
        megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
        print(f"{name}: {epochs} epochs in {time.monotonic() - start:.0f} s; peak so far {megabytes:,.0f} MB")
        for precision in ("int8", "float32"):
            print(
                " ",
                precision,
                task.scores(tolka.load(work / name / "model", precision=precision).translate(task.sources)),
                flush=True,
            )


if __name__ == "__main__":
    cyclopts.run(main)
