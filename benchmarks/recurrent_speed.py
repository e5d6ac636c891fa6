"""`bahdanau` against Eole's GRU of the same shape: translating a file, and a whole process for one sentence.

Both train briefly first, so that their translations have sensible lengths; speeds are in target tokens a second.
"""

import gc
import subprocess
import sys
import time
from pathlib import Path

import cyclopts
import peers
from corpora import load_task
from training_speed import PIECES, SHAPES

import tolka


def main(data: Path, work: Path, installed: Path, seconds: float = 40) -> None:
    task, name = load_task(data, "multi30k-de"), "eole-gru-tuned"
    peers.prepare(work, *map(list, zip(*task.train, strict=True)), PIECES)
    (snapshot,) = peers.train_for(name, installed, work, peers.Speed(0, 0, steps_per_second=3), seconds, 1)
    shape = {"arch": "bahdanau", "vocabulary": PIECES, **SHAPES["bahdanau"]}
    translator = tolka.train(
        output=work / "tolka",
        steps=int(3 * seconds),
        overwrite=True,
        threads=peers.THREADS,
        **task.files(work),
        **shape,
    )

    def tokens(lines: list[str]) -> int:
        return sum(map(len, translator.vocabulary.target.encode_all(lines)))

    gc.collect()
    start = time.perf_counter()
    lines = translator.translate(task.sources, beam=4)
    ours = tokens(lines) / (time.perf_counter() - start)
    theirs = peers.translate(name, installed, work, snapshot, task.sources, 4)
    other = tokens(theirs.lines) / theirs.seconds
    print(
        f"A file, beam 4: tolka {ours:,.0f} tokens/s ({tokens(lines):,} tokens), "
        f"Eole {other:,.0f} ({tokens(theirs.lines):,}): {ours / other:.1f}x"
    )
    start = time.perf_counter()
    subprocess.run(
        [sys.executable, "-m", "tolka", "translate", work / "tolka"],
        input=task.sources[0],
        text=True,
        capture_output=True,
        check=True,
    )
    whole = time.perf_counter() - start
    print(
        f"A whole process: tolka {whole:.2f} s, "
        f"Eole {peers.translate(name, installed, work, snapshot, task.sources[:1], 4).process_seconds:.2f} s"
    )


if __name__ == "__main__":
    cyclopts.run(main)
