"""Every command beside its library call, on a small and a large input. Prints a Markdown table of seconds.

A command's time is its whole process. A library call's is its second in one process, with any model already loaded.
"""

import gc
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import cyclopts
import httpx
import serving
import shapes

import tolka
from tolka.corpus.cleaning import Cleaner
from tolka.corpus.reading import open_corpus
from tolka.corpus.suspects import find_suspects
from tolka.evaluation.explaining import explain
from tolka.evaluation.plots import plot_alignment
from tolka.evaluation.report import report_html
from tolka.evaluation.scoring import score_files
from tolka.evaluation.trial import run_trials
from tolka.projects.aligning import align_files
from tolka.storage.exporters import export
from tolka.text.decoding import read_lines
from tolka.translation.rescoring import rescore

T5 = "google-t5/t5-small"
Case = tuple[str, str, list | Callable[[], object], Callable[[], object]]  # name, input, command, library call


def seconds(work: list | Callable[[], object]) -> float:
    gc.collect()
    start = time.perf_counter()
    if callable(work):
        work()
    else:
        subprocess.run([sys.executable, "-m", "tolka", *map(str, work)], check=True, capture_output=True)
    return time.perf_counter() - start


def head(source: Path, count: int, work: Path) -> Path:
    path = work / f"{count}.{source.name.removesuffix('.gz')}"
    path.write_text("".join(f"{line}\n" for line in list(read_lines(source))[:count]), encoding="utf-8")
    return path


def cases(data: Path, work: Path, large: bool) -> Iterator[Case]:
    """Each case must be run before the next is asked for."""
    t5, count = tolka.load(T5), 500 if large else 1
    source, reference = (head(data / "wmt22" / f"en-de.{name}", count, work) for name in ("src.en", "ref.A.de.gz"))
    sources, references, size = list(read_lines(source)), list(read_lines(reference)), f"{count} of WMT22's lines"
    files = [data / "basque" / f"tatoeba.{language}" for language in ("eu", "en")]
    if large:
        files = [data / "newstest2014" / f"en-fr.{language}.gz" for language in ("en", "fr")]
    pairs, model = f"{len(list(read_lines(files[0]))):,} pairs", work / "model"

    yield "corpus", pairs, ["corpus", *files], lambda: list(Cleaner().clean(open_corpus(files)))
    yield (
        "corpus --suspects",
        pairs,
        ["corpus", *files, "--suspects", work / "suspects.tsv"],
        lambda: find_suspects(open_corpus(files)),
    )
    yield "align --lines", pairs, ["align", *files, "--lines"], lambda: align_files(*files, lines=True)
    yield (
        "train --epochs 5",
        pairs,
        ["train", *files, "-o", model, "--overwrite", "--epochs=5"],
        lambda: tolka.train(files, output=model, overwrite=True, epochs=5, quiet=True),
    )
    exported, name = work / "exported", T5 if large else model
    yield (
        "export",
        "t5-small" if large else "that model",
        ["export", name, "-o", exported, "--format=ctranslate2", "--overwrite"],
        lambda: export(name, exported, "ctranslate2", overwrite=True),
    )
    yield "translate", size, ["translate", T5, source, "--to=de"], lambda: t5.translate(sources, "de")

    table = work / "table.jsonl"
    table.write_text("".join(json.dumps({"text": line}) + "\n" for line in sources), encoding="utf-8")
    yield (
        "translate --column",
        size,
        ["translate", T5, table, "--to=de", "--column=text"],
        lambda: t5.translate_file(table, work / "table.de.jsonl", "de", column="text", overwrite=True),
    )
    document = data / "formats" / "transfer-learning.en.srt"

    def translated() -> Path:  # a new name, since an output that is up to date is not made again
        return Path(tempfile.mkdtemp(dir=work)) / "translated.srt"

    if not large:
        document = head(document, 3, work)
    yield (
        "translate, subtitles",
        f"{document.read_text().count('-->')} cues",
        ["translate", T5, document, "--to=de", "-o", translated()],
        lambda: t5.translate_file(document, translated(), "de"),
    )
    photos, captioner = sorted((data / "coco-tiny" / "train2017").glob("*.jpg"))[:count], tolka.load(work / "captions")
    yield (
        "translate, pictures",
        f"{len(photos)} photographs",
        ["translate", work / "captions", *photos],
        lambda: captioner.translate(photos),
    )

    output, wanted = (
        head(data / "wmt22" / f"en-de.{name}.de.gz", 2037 if large else 10, work) for name in ("hyp.PROMT", "ref.B")
    )
    lines = f"{len(list(read_lines(output))):,} lines"
    yield "evaluate", lines, ["evaluate", output, wanted], lambda: score_files(output, [wanted])
    yield "score", size, ["score", T5, source, reference], lambda: t5.score(zip(sources, references, strict=True), "de")

    n_best = work / "list.nbest"
    with n_best.open("w", encoding="utf-8") as file:
        for number, best in enumerate(t5.translations(sources[:100], "de", n_best=5)):
            file.writelines(f"{number} ||| {each.text} ||| ||| 0\n" for each in (best, *best.alternatives))
    yield (
        "rescore",
        f"{len(list(read_lines(n_best)))} hypotheses",
        ["rescore", T5, source, n_best, "--to=de"],
        lambda: list(rescore(t5, sources, n_best, to="de")),
    )
    sentence = max(sources, key=len)
    yield (
        "explain -o",
        f"{len(sentence.split())} words",
        ["explain", T5, sentence, "--to=de", "-o", work / "alignment.png"],
        lambda: plot_alignment(explain(t5, sentence, "de").alignment).rendered("png"),
    )
    yield (
        "report",
        size,
        ["report", T5, "--test", source, "--test", reference, "-o", work / "report.html"],
        lambda: report_html(run_trials([T5], [source, reference])),
    )
    with serving.started("-m", "tolka", "serve", T5) as port, httpx.Client(timeout=600, trust_env=False) as client:
        url, fields = f"http://{serving.HOST}:{port}", {"q": sources, "source": "en", "target": "de"}
        client.get(f"{url}/health")
        yield (
            "serve, one request",
            size,
            lambda: client.post(f"{url}/translate", json=fields).raise_for_status(),
            lambda: t5.translate(sources, "de"),
        )


def main(data: Path, work: Path, only: str = "") -> None:
    """`only` is the start of the names of the commands to time."""
    os.environ["TOLKA_CACHE"] = str(work / "cache")  # which has none of the photographs
    shapes.generate(work / "shapes", 30)
    tolka.train(work / "shapes" / "captions.tsv", output=work / "captions", steps=60, batch_tokens=512, overwrite=True)
    rows: dict[str, list[str]] = {}
    for large in (False, True):
        for name, size, command, call in cases(data, work, large):
            if name.startswith(only):
                if not large:
                    call()
                rows.setdefault(name, []).extend([size, f"{seconds(command):.2f}", f"{seconds(call):.2f}"])
    for name, cells in rows.items():
        print("", name, *cells, "", sep=" | ")


if __name__ == "__main__":
    cyclopts.run(main)
