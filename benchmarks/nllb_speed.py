"""NLLB-600M's shape against CTranslate2: beam 4 in int8 on two threads, from text to text, and peak memory.

Random weights would never stop, so both engines are made to write the same number of tokens. Each measurement is a
process of its own. The peer is timed in several layouts, and its best counts.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import cyclopts

THREADS, BEAM, LENGTH = 2, 4, 24
SOURCE, TARGET = "eng_Latn", "deu_Latn"
LAYOUTS = {"a file": [(2, 16), (2, 32), (1, 64)], "one at a time": [(1, 1)]}  # workers, and sentences in a batch
Translate = Callable[[list[str]], list[str]]
app = cyclopts.App()


def ours(model: Path) -> Translate:
    """Unpruned, since random weights favour one token so much that pruning would leave a beam of one."""
    import tolka
    from tolka.runtime.engine import Job
    from tolka.settings import SearchSettings

    translator = tolka.load(model, threads=THREADS, precision="int8")
    lexicon, (_, _, prefix, opening) = translator.vocabulary.source, translator.model.direction(TARGET, SOURCE)

    def translate(lines: list[str]) -> list[str]:
        jobs = [Job(prefix + tokens, LENGTH, opening=opening) for tokens in lexicon.encode_all(lines)]
        found = translator.engine.search(jobs, SearchSettings(beam=BEAM, prune=False), shortest=LENGTH)
        return [lexicon.decode(hypotheses[0].tokens) for hypotheses in found]

    return translate


def theirs(model: Path, workers: int, batch: int) -> Translate:
    import ctranslate2
    import sentencepiece

    translator = ctranslate2.Translator(
        str(model), compute_type="int8", inter_threads=workers, intra_threads=THREADS // workers
    )
    cutter = sentencepiece.SentencePieceProcessor(model_file=str(model / "sentencepiece.bpe.model"))
    lengths = dict.fromkeys(["min_decoding_length", "max_decoding_length"], LENGTH + 1)  # with the language's token

    def translate(lines: list[str]) -> list[str]:
        sources = [[SOURCE, *pieces, "</s>"] for pieces in cutter.encode(lines, return_type=str)]
        found = translator.translate_batch(
            sources, [[TARGET]] * len(lines), beam_size=BEAM, max_batch_size=batch, **lengths
        )
        return [cutter.decode(each.hypotheses[0][1:]) for each in found]

    return translate


@app.command(show=False)
def measure(model: Path, workers: int, batch: int) -> None:
    """Seconds, processor seconds and peak megabytes for the lines on standard input. No workers means tolka."""
    translate, lines = theirs(model, workers, batch) if workers else ours(model), json.load(sys.stdin)
    translate(lines[:1])
    start, processor = time.perf_counter(), time.process_time()
    for part in [[line] for line in lines] if batch == 1 else [lines]:
        translate(part)
    peak = int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) / 1024
    print(json.dumps([time.perf_counter() - start, time.process_time() - processor, peak]))


def measured(model: Path, lines: list[str], workers: int, batch: int, **environment: str) -> list[float]:
    command = [sys.executable, __file__, "measure", str(model), str(workers), str(batch)]
    return json.loads(
        subprocess.check_output(command, input=json.dumps(lines), text=True, env=os.environ | environment)
    )


@app.default
def main(data: Path, work: Path, sentences: int = 64, lone: int = 5, layouts: int = 3) -> None:
    """The checkpoint and its conversion are made in `work` unless they are there."""
    from corpora import load_task

    model, converted = work / "nllb-600m", work / "nllb-600m-ctranslate2"
    if not model.exists():
        from random_nllb import save_random_nllb

        save_random_nllb(model)
    if not converted.exists():
        from ctranslate2_peer import convert_published

        convert_published(model, converted)
        (converted / "sentencepiece.bpe.model").write_bytes((model / "sentencepiece.bpe.model").read_bytes())
    news = load_task(data, "newstest-de").sources
    with tempfile.TemporaryDirectory(dir=work) as cache:
        print(
            f"tolka's first load peaks at {measured(model, news[:1], 0, 1, TOLKA_CACHE=cache)[2]:,.0f} MB", flush=True
        )
        for (name, tried), count in zip(LAYOUTS.items(), (sentences, lone), strict=True):
            lines = news[:: len(news) // count][:count]
            own = measured(model, lines, 0, tried[0][1], TOLKA_CACHE=cache)
            peer, layout = min((measured(converted, lines, *layout), layout) for layout in tried[:layouts])
            print(
                f"{name}: {count} sentences in {own[0]:.2f} s against {peer[0]:.2f} s {layout}: "
                f"{peer[0] / own[0]:.2f}x, and {peer[1] / own[1]:.2f}x by processor time; "
                f"{own[2]:,.0f} MB against {peer[2]:,.0f} MB",
                flush=True,
            )


if __name__ == "__main__":
    app()
