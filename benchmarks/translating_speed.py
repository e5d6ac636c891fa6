"""Translating against CTranslate2: the same weights, text, beam and two threads, with tokenisation included.

The peer is timed in each of several layouts and its best counts. tolka runs on its defaults, safeguards and all.
"""

import gc
import json
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from unittest import mock

import cyclopts
import numpy as np
from corpora import Task, load_task
from ctranslate2_peer import PREFIX, THREADS, Peer, convert_ours, convert_published
from huggingface_hub import hf_hub_download
from random_marian import FORCED_LENGTH, forced_search, save_random_marian

import tolka
from tolka.backends.cpu.kernel import NOTHING
from tolka.backends.cpu.kernels.products import Product, multiply
from tolka.backends.cpu.plan import Workspace, aligned_bytes
from tolka.backends.cpu.processor import PANEL

T5, T5_BASE = "google-t5/t5-small", "google-t5/t5-base"
LAYOUTS = [(2, 16), (2, 32), (2, 64), (1, 64)]  # the peer's workers, and sentences in a batch
TINY_LAYOUTS = [*LAYOUTS[1:], (2, 128), (2, 256)]
PEAK = "; print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
Translate = Callable[..., list[str]]


def timed(translate: Translate, lines: list[str]) -> tuple[float, list[str]]:
    translate(lines[:4])
    gc.collect(2 if lines else 0)  # or one engine pays for the garbage of the converters
    start = time.perf_counter()
    out = translate(lines)
    return time.perf_counter() - start, out


def race(
    name: str, task: Task, ours: Translate, theirs: dict[tuple[int, int], Translate], scored: bool = True
) -> tuple[float, list[str]]:
    seconds, out = timed(ours, task.sources)
    (best, other), layout = min((timed(translate, task.sources), layout) for layout, translate in theirs.items())
    bleu = f"; BLEU {task.scores(out)['bleu']} against {task.scores(other)['bleu']}" if scored else ""
    print(
        f"{name}: {len(out)} sentences in {seconds:.2f} s against {best:.2f} s {layout}: {best / seconds:.2f}x{bleu}",
        flush=True,
    )
    return seconds, out


def in_layouts(converted: Path, cutter: Path, layouts: list[tuple[int, int]], prefix: str = "", **options: int) -> dict:
    loaded = {workers: Peer(converted, cutter, workers, prefix) for workers in (1, 2)}
    return {(workers, batch): partial(loaded[workers].translate, batch=batch, **options) for workers, batch in layouts}


def one_by_one(translate: Translate) -> Translate:
    return lambda lines: [translate([line])[0] for line in lines]


def int8_ceiling() -> float:
    """Operations a second on two cores in a large product that stays in the cache."""

    def zeros(rows: int, columns: int, dtype: type) -> np.ndarray:
        matrix = aligned_bytes(rows * columns * np.dtype(dtype).itemsize).view(dtype).reshape(rows, columns)
        matrix[:] = 0
        return matrix

    rows, inputs, outputs, panels = 192, 1024, 512, 512 // PANEL
    layer = zeros(panels, inputs * PANEL, np.int8), zeros(3, outputs, np.float32), 0, panels, 0
    x, ranges, out = zeros(rows, inputs, np.uint8), zeros(rows, 2, np.float32), zeros(rows, outputs, np.float32)
    job = Product(x, ranges, *layer, NOTHING, out)
    return THREADS * 2 * rows * inputs * outputs / min(timed(lambda _: multiply(job), [])[0] for _ in range(200))


def operations(translate: Translate, lines: list[str]) -> int:
    """In all the int8 products of one call."""
    counts, run = [], Workspace.run

    def counted(workspace: Workspace, program: str) -> None:
        for kernel, operands, _ in workspace.plan.listing.programs[program]:
            if workspace.plan.listing.kernels[kernel][0][1] == "multiply":  # a matrix is its address and its shape
                (_, rows, inputs), panels = workspace.registers[operands[:3]], workspace.registers[operands[13]]
                counts.append(2 * int(rows * inputs * panels) * PANEL)
        run(workspace, program)

    with mock.patch.object(Workspace, "run", counted):
        translate(lines)
    return sum(counts)


def shortcuts(task: Task, model: str | Path, translate: Translate, seconds: float, out: list[str]) -> None:
    same = sum(a == b for a, b in zip(out, translate(task.sources, prune=False), strict=True)) / len(out)
    exact = task.scores(tolka.load(model, precision="float32", threads=THREADS).translate(task.sources, "de"))["bleu"]
    share = operations(translate, task.sources) / seconds / int8_ceiling()
    print(f"  float32 BLEU {exact}; {same:.1%} as in the full search; {share:.0%} of the int8 ceiling", flush=True)


def peak_memory(lines: list[str], converted: Path, cutter: Path) -> None:
    programs = {
        "tolka": f"import tolka; tolka.load({T5!r}, threads={THREADS}).translate(lines, 'de')",
        # Importing CTranslate2 would load these two for its converters, which translating does not need.
        "CTranslate2": "sys.modules.update(torch=None, transformers=None); from ctranslate2_peer import *; "
        f"Peer(Path({str(converted)!r}), Path({str(cutter)!r}), 2, PREFIX).translate(lines, 4, 32)",
    }
    for name, program in programs.items():
        command = [sys.executable, "-c", "import json, sys; lines = json.load(sys.stdin); " + program + PEAK]
        kilobytes = subprocess.check_output(command, input=json.dumps(lines), text=True, cwd=Path(__file__).parent)
        print(f"  peak memory of {name}: {int(kilobytes) / 1024:,.0f} MB", flush=True)


def main(
    data: Path, work: Path, ours: Path, sentences: int = 500, only: str = "beam greedy memory lone base opus ours"
) -> None:
    """`ours` is a Multi30k English-German Transformer, such as first_model.py makes. With --only student, a student."""
    whole = {name: load_task(data, name) for name in ("multi30k-de", "newstest-de")}

    def texts(count: int) -> list[tuple[str, Task]]:
        return [
            (name, task._replace(test=task.test[:: len(task.test) // count][:count])) for name, task in whole.items()
        ]

    work = work.resolve()
    work.mkdir(parents=True, exist_ok=True)
    converted, cutter, t5 = (
        convert_published(T5, work / "t5"),
        Path(hf_hub_download(T5, "spiece.model")),
        tolka.load(T5, threads=THREADS),
    )
    for name, task in texts(sentences):
        for beam in [4] * ("beam" in only) + [1] * ("greedy" in only):
            translate = partial(t5.translate, to="de", beam=beam)
            layouts = LAYOUTS[:3] if beam > 1 and name == "newstest-de" else LAYOUTS if beam > 1 else TINY_LAYOUTS[:4]
            result = race(
                f"t5-small, {name}, beam {beam}",
                task,
                translate,
                in_layouts(converted, cutter, layouts, PREFIX, beam=beam),
            )
            if beam > 1:
                shortcuts(task, T5, translate, *result)
        if name == "newstest-de" and "memory" in only:
            peak_memory(task.sources, converted, cutter)
    for name, task in texts(sentences // 12) if "lone" in only else []:
        theirs = {
            layout: one_by_one(each)
            for layout, each in in_layouts(converted, cutter, [(1, 1), (2, 1)], PREFIX, beam=4).items()
        }
        race(f"t5-small, {name}, one at a time", task, one_by_one(partial(t5.translate, to="de")), theirs, scored=False)
    if "base" in only:
        theirs = in_layouts(convert_published(T5_BASE, work / "t5-base"), cutter, LAYOUTS[:3], PREFIX, beam=4)
        (name, task), translate = (
            texts(sentences // 2)[0],
            partial(tolka.load(T5_BASE, threads=THREADS).translate, to="de"),
        )
        race(f"t5-base, {name}, beam 4", task, translate, theirs)
    if "opus" in only:
        save_random_marian(work / "marian", [line for task in whole.values() for line in task.sources])
        marian, forced = (
            tolka.load(work / "marian", threads=THREADS),
            dict.fromkeys(["min_decoding_length", "max_decoding_length"], FORCED_LENGTH),
        )
        theirs = in_layouts(
            convert_published(work / "marian", work / "opus"),
            work / "marian" / "source.spm",
            LAYOUTS[:3],
            beam=4,
            **forced,
        )

        def forced_translate(lines: list[str]) -> list[str]:
            return list(
                map(marian.vocabulary.target.decode, forced_search(marian, marian.vocabulary.source.encode_all(lines)))
            )

        for name, task in texts(sentences // 2):
            race(f"OPUS-MT's shape, {name}, beam 4", task, forced_translate, theirs, scored=False)
    if "ours" in only:
        small, task = tolka.load(ours, threads=THREADS), whole["multi30k-de"]
        theirs = in_layouts(convert_ours(ours, work / "ours"), ours / "source.spm", TINY_LAYOUTS, beam=4)
        for name, test in ("multi30k-de", task), texts(sentences)[1]:
            result = race(f"tolka's Transformer, {name}, beam 4", test, small.translate, theirs)
            if test is task:
                shortcuts(task, ours, small.translate, *result)
        lone = in_layouts(work / "ours", ours / "source.spm", [(1, 1), (2, 1)], beam=4)
        theirs = {layout: one_by_one(each) for layout, each in lone.items()}
        name, task = texts(sentences)[0]
        race(f"tolka's Transformer, {name}, one at a time", task, one_by_one(small.translate), theirs, scored=False)
    if "student" in only:
        task, theirs = whole["multi30k-de"], in_layouts(converted, cutter, LAYOUTS[:3], PREFIX, beam=4)
        race("A student against its teacher, beam 4", task, tolka.load(ours, threads=THREADS).translate, theirs)


if __name__ == "__main__":
    cyclopts.run(main)
