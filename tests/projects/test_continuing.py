import json
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from projects.work import WATER, read, write

import tolka
from tolka import TolkaError, progress
from tolka.corpus.phrasebook import phrasebook
from tolka.projects import text_jobs
from tolka.projects.journal import open_journal
from tolka.text import decoding

TEXTS = [source for source, _ in phrasebook(60)[0]][:60]
LINES = "".join(f"{text}\n" for text in TEXTS)
posix_only = pytest.mark.skipif(os.name == "nt", reason="needs signals")


@pytest.fixture(autouse=True)
def small_pages(monkeypatch):
    """A batch is 20 lines."""
    monkeypatch.setattr(text_jobs, "PAGE_ENTRIES", 5)


def names():
    return sorted(path.name for path in Path().iterdir())


def stopped(translator, calls, *arguments, **options):
    """Ctrl-C comes during the call after so many."""

    def interrupt(finished, _):
        if finished and len(translator.calls) > calls:
            raise KeyboardInterrupt

    translator.calls.clear()
    with pytest.raises(KeyboardInterrupt):
        translator.translate_file(*arguments, progress=interrupt, **options)
    translator.calls.clear()


@pytest.mark.parametrize(
    ("source", "output", "options"),
    [
        ("a.txt", "txt.gz", {"sample": True, "temperature": 3.0, "n_best": 2}),
        ("a.txt", "jsonl", {"jsonl": True}),
        ("a.csv", "csv", {"column": "text"}),
        ("a.jsonl", "jsonl.gz", {"column": "text"}),
        ("a.parquet", "parquet", {"column": "text"}),
    ],
)
def test_a_run_that_is_stopped_ends_as_an_unbroken_one(translator, source, output, options):
    write({"a.txt": LINES, "a.csv": f"text\n{LINES}", "a.jsonl": "\n".join(json.dumps({"text": t}) for t in TEXTS)})
    pq.write_table(pa.table({"text": TEXTS}), "a.parquet", row_group_size=7)
    whole = translator.translate_file(source, f"whole.{output}", review="whole.tsv", **options)
    before, calls = names(), list(translator.calls)
    for _ in range(2):
        stopped(translator, 1, source, f"parts.{output}", review="parts.tsv", **options)
        assert names() == sorted([*before, f"parts.{output}.unfinished"])
    parts = translator.translate_file(source, f"parts.{output}", review="parts.tsv", **options)
    assert translator.calls == calls[2:] and parts.tally == whole.tally and read("parts.tsv") == read("whole.tsv")
    assert Path(f"parts.{output}").read_bytes() == Path(f"whole.{output}").read_bytes()
    assert names() == sorted([*before, f"parts.{output}", "parts.tsv"])


def test_a_bad_byte_costs_only_what_comes_after_it(translator, monkeypatch):
    monkeypatch.setattr(decoding, "BLOCK", 64)
    write({"out.txt": "old"})
    Path("a.txt").write_bytes(LINES.encode() + b"\xff\n")
    with pytest.raises(TolkaError, match="line 61"):
        translator.translate_file("a.txt", "out.txt", encoding="utf-8")
    assert read("out.txt") == "old"
    write({"a.txt": f"{LINES}{WATER}\n"})
    translator.calls.clear()
    translator.translate_file("a.txt", "out.txt")
    assert translator.calls == [TEXTS[40:], [WATER]]
    assert read("out.txt").splitlines() == translator.translate([*TEXTS, WATER]) and names() == ["a.txt", "out.txt"]


def test_nothing_stale_is_used_and_other_settings_lose_nothing(translator):
    write({"a.txt": LINES})
    stopped(translator, 2, "a.txt", "out.txt")
    stopped(translator, 1, "a.txt", "out.txt", memory={TEXTS[30]: "Remembered."})
    write({"a.txt": LINES.replace(TEXTS[0], WATER, 1)})
    translator.translate_file("a.txt", "out.txt")
    assert translator.calls == [[WATER, *TEXTS[1:20]], TEXTS[40:]]
    stopped(translator, 2, "a.txt", "out.txt")
    translator.translate_file("a.txt", "out.txt", memory={TEXTS[30]: "Remembered."})
    assert read("out.txt").splitlines()[30] == "Remembered."


def test_a_journal_in_use_or_damaged_is_named(translator):
    write({"a.txt": LINES})
    with open_journal(Path("out.txt")), pytest.raises(TolkaError, match="Another process"):
        translator.translate_file("a.txt", "out.txt")
    write({"out.txt.unfinished/journal": "x" * 5000})
    with pytest.raises(TolkaError, match=r"out.txt.unfinished.*Delete"):
        translator.translate_file("a.txt", "out.txt")


@posix_only
def test_a_kill_loses_one_batch_and_leaves_nothing_for_ever(translator, demo_model):
    write({"a.txt": LINES})
    code = f"""
import os, tolka, tolka.projects.text_jobs as jobs
jobs.PAGE_ENTRIES, seen = 5, []
def kill(finished, _):
    if seen.append(finished) or sum(seen) > 45: os.kill(os.getpid(), 9)
tolka.load({str(demo_model)!r}, threads=1).translate_file("a.txt", "out.txt", progress=kill)
"""
    assert subprocess.run([sys.executable, "-c", code]).returncode == -signal.SIGKILL
    wider = tolka.load(demo_model, threads=2)  # whose batch is 40 lines
    counts = []
    wider.translate_file("a.txt", "out.txt", progress=lambda finished, _: counts.append(finished))
    assert sum(counts) == 20 and names() == ["a.txt", "out.txt"]
    assert read("out.txt").splitlines() == translator.translate(TEXTS)


@posix_only
@pytest.mark.parametrize("afterwards", ["threading.Event().wait()", "pass", "raise ImportError"])
def test_ctrl_c_ends_a_command_even_if_it_is_swallowed(afterwards):
    code = f"""
import signal, sys, threading, tolka.interrupts as interrupts
signal.signal(signal.SIGINT, signal.default_int_handler)
interrupts.GRACE_SECONDS = 0.05
class Finalised:
    def __del__(self): signal.raise_signal(signal.SIGINT)
try:
    with interrupts.stopping_promptly():
        Finalised()
        {afterwards}
except KeyboardInterrupt:
    sys.exit(130)
"""
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, timeout=60).returncode == 130


def test_a_log_shows_progress_towards_the_whole_file(cli, demo_model, tmp_path, monkeypatch):
    monkeypatch.setattr(progress, "FIRST_LINE_SECONDS", 0)
    monkeypatch.setattr(progress, "LINE_SECONDS", 0)
    (tmp_path / "a.txt").write_text(LINES)
    log = cli("translate", demo_model, tmp_path / "a.txt", "-o", tmp_path / "out.txt", "--threads", 1)[2]
    assert re.findall(r"Translating: (\d+) of 60, .* left\n", log) == ["20", "40", "60"]
