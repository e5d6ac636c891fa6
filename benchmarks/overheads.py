"""What translating costs beside the arithmetic: a whole process for one sentence, and time holding the GIL.

The GIL's share is the count of py-spy's samples with --gil over the count without, on one thread.
"""

import os
import statistics
import subprocess
import sys
import time
from pathlib import Path

import cyclopts
from corpora import load_task

T5 = "google-t5/t5-small"
ON_A_FILE = """
import sys, tolka
translator, lines = tolka.load(sys.argv[1], threads=1), sys.stdin.read().splitlines()
translator.translate(lines[:4], "de")
def measured():
    for _ in range(int(sys.argv[2])):
        translator.translate(lines, "de")
measured()
"""


def whole_process(*arguments: str | Path) -> str:
    seconds, megabytes = [], 0.0
    for _ in range(8):  # the first may fill the cache
        start = time.perf_counter()
        process = subprocess.Popen([sys.executable, *map(str, arguments)], stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        assert status == 0
        seconds.append(time.perf_counter() - start)
        megabytes = usage.ru_maxrss / 1024
    return f"{statistics.median(seconds[1:]):.2f} s, {megabytes:.0f} MB"


def samples(model: str, lines: list[str], rounds: int, output: Path, *options: str) -> int:
    spy = [Path(sys.executable).with_name("py-spy"), "record", "-r", "200", "-f", "raw", "-o", output, *options]
    command = [*spy, "--", sys.executable, "-c", ON_A_FILE, model, str(rounds)]
    subprocess.run(command, input="\n".join(lines), text=True, capture_output=True)
    return sum(int(line.split()[-1]) for line in output.read_text().splitlines() if "measured" in line)


def main(data: Path, work: Path, ours: Path) -> None:
    """`ours` is a Multi30k English-German Transformer, such as first_model.py makes."""
    work.mkdir(parents=True, exist_ok=True)
    lines, one = load_task(data, "multi30k-de").sources, work / "one.txt"
    one.write_text(lines[0] + "\n", encoding="utf-8")
    print("import torch:", whole_process("-c", "import torch"))
    for model, count, rounds in (T5, 300, 1), (str(ours), 1000, 6):
        print(f"{model}, one sentence:", whole_process("-m", "tolka", "translate", model, one, "--to", "de"))
        held, every = (samples(model, lines[:count], rounds, work / "samples", *gil) for gil in (["--gil"], []))
        print(f"{model}, a file: the GIL is held for {held / every:.1%} of the time", flush=True)


if __name__ == "__main__":
    cyclopts.run(main)
