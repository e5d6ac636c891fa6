"""Time and peak memory of `tolka train --steps 1` on generated corpora of 1 to 10 million pairs."""

import os
import subprocess
import sys
import time
from pathlib import Path

import cyclopts
from corpora import load_task


def main(data: Path, work: Path, threads: int = 2, millions: tuple[int, ...] = (1, 3, 10)) -> None:
    pairs, corpus = load_task(data, "multi30k-de").train, work / "large.tsv"
    work.mkdir(parents=True, exist_ok=True)
    for size in millions:
        with corpus.open("w", encoding="utf-8") as file:  # a number in each pair makes it distinct
            for copy in range(0, size * 10**6, len(pairs)):
                file.writelines(
                    f"{n} {a}\t{n} {b}\n" for n, (a, b) in zip(range(copy, size * 10**6), pairs, strict=False)
                )
        command = [sys.executable, "-m", "tolka", "train", corpus, "-o", work / "large", "--overwrite", "--steps=1"]
        start = time.monotonic()
        process = subprocess.Popen([*command, f"--threads={threads}"], stderr=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        assert status == 0
        print(f"{size} million pairs: {time.monotonic() - start:.0f} s, {usage.ru_maxrss / 1024:,.0f} MB", flush=True)
    corpus.unlink()


if __name__ == "__main__":
    cyclopts.run(main)
