"""Whole jobs: a folder against one file, real files of messages in other readers, and time against size.

python benchmarks/projects.py folder DATA [--model MODEL]
python benchmarks/projects.py formats DATA [--model MODEL]
python benchmarks/projects.py growth
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import tolka
from tolka.documents import read_document, translate_documents
from tolka.text.decoding import read_lines
from tolka.translation.result import Translation

FILES, SENTENCES = 1000, 3
PLACEHOLDER = re.compile(r"%(?:\d\$)?l{0,2}[sdfu@]|\{\{\w+\}\}|</?\w+>")
GROWING = {  # a whole file, one message, and what parts two
    "json": ("{%s}", '"k{0}": "Text {0}"', ",\n"),
    "yml": ("%s", "k{0}: Text {0}", "\n"),
    "xml": ("<resources>%s</resources>", '<string name="k{0}">Text <b>bold</b> {0}</string>', "\n"),
    "strings": ("%s", '"k{0}" = "Text {0}";', "\n"),
    "properties": ("%s", "k{0}=Text {0}", "\n"),
    "po": ("%s", 'msgid "Text {0}"\nmsgstr ""\n', "\n"),
    "ts": ("<TS><context><name/>%s</context></TS>", "<message><source>Text {0}</source></message>", "\n"),
    "xlf": (
        '<xliff version="1.2"><file>%s</file></xliff>',
        '<trans-unit id="{0}"><source>Text</source></trans-unit>',
        "",
    ),
    "xcstrings": ('{"sourceLanguage": "en", "strings": {%s}}', '"Text {0}": {{}}', ","),
}


def timed(command):
    """Seconds on the clock, and of the processor."""
    start, before = time.perf_counter(), os.times()
    subprocess.run(command, check=True, stderr=subprocess.DEVNULL)
    return time.perf_counter() - start, sum(os.times()[2:4]) - sum(before[2:4])


def folder(arguments, work):
    lines = list(read_lines(arguments.data / "newstest2014" / "en-de.en.gz"))
    command = [sys.executable, "-m", "tolka", "translate", arguments.model, "--to", "de", *arguments.options]
    subprocess.run(command, input=b"Hello.", check=True, capture_output=True)  # fills the caches
    for suffix, between in ((".txt", "\n"), (".md", "\n\n")):
        (inputs := work / f"in{suffix[1:]}").mkdir()
        for number in range(FILES):
            text = between.join(lines[number * SENTENCES : (number + 1) * SENTENCES])
            (inputs / f"{number}{suffix}").write_text(text + "\n", "utf-8")
        (whole := work / f"whole{suffix}").write_text(between.join(lines) + "\n", "utf-8")
        one = timed([*command, whole, "-o", work / f"out{suffix}"])
        many, again = (timed([*command, inputs, "-o", work / f"out{suffix[1:]}"]) for _ in range(2))
        for index, kind in enumerate(("clock", "processor")):
            print(
                f"{suffix} {kind}: one file {one[index]:.1f} s, {FILES:,} files {many[index]:.1f} s "
                f"({one[index] / many[index]:.0%} of the speed), again with nothing changed {again[index]:.1f} s"
            )


def independently_read(path):
    """Each key's text, by translate-toolkit's readers."""
    from translate.storage import aresource, jsonl10n, properties

    reader = {".json": jsonl10n.JsonNestedFile, ".xml": aresource.AndroidResourceFile}
    units = reader.get(path.suffix, properties.stringsutf8file).parsefile(str(path)).units
    return {unit.getid(): " ".join(map(str, getattr(unit.target, "strings", [unit.target]))) for unit in units}


def formats(arguments, work):
    translator = tolka.load(arguments.model)
    for source in sorted((arguments.data / "app-strings").glob("*.en.*")):
        outcome = translator.translate_file(source, output := work / source.name, to="de")
        before, after = independently_read(source), independently_read(output)

        def placeholders(text):
            return Counter(re.sub(r"\d\$", "", each) for each in PLACEHOLDER.findall(text))

        broken = [key for key in before if key in after and placeholders(before[key]) != placeholders(after[key])]
        print(f"{source.name}: {len(before):,} keys, in order: {list(before) == list(after)}; {outcome.summary()}")
        print(
            "  placeholders or tags that differ:", json.dumps({key: after[key] for key in broken}, ensure_ascii=False)
        )


def growth(arguments, work):
    """A first pass and then a merge with its output, with a stand-in for the model."""
    for suffix, (whole, one, separator) in GROWING.items():
        seconds = []
        for count in (10, 2000, 20_000):  # the first only imports
            source, output = work / f"in.{suffix}", work / f"out.{suffix}"
            source.write_text(whole % separator.join(map(one.format, range(count))))
            start = time.process_time()
            for existing in (None, output):
                document = read_document(source, "de", existing=existing)
                translate_documents([document], lambda texts, _: [Translation(f"Neu {each.text}") for each in texts])
                output.write_bytes(document.content())
            seconds.append(time.process_time() - start)
        print(f"{suffix}: 2,000 messages {seconds[1]:.2f} s, 20,000 messages {seconds[2]:.2f} s")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure", choices=["folder", "formats", "growth"])
    parser.add_argument("data", type=Path, nargs="?")
    parser.add_argument("--model", default="google-t5/t5-small")
    arguments, options = parser.parse_known_args()
    arguments.options = options  # for `tolka translate`, such as --threads 1
    with tempfile.TemporaryDirectory(dir=".") as work:  # on a real disk, which the system's folder may not be
        {"folder": folder, "formats": formats, "growth": growth}[arguments.measure](arguments, Path(work))
