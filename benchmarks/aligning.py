"""`tolka align` on Text+Berg, and on Kyoto with sentences dropped and joined and a chapter missing.

    python benchmarks/aligning.py DATA [--books]

A pair counts only if it has exactly the right sentences on both sides. Unpaired sentences earn nothing.
"""

import argparse
import json
import random
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from tolka.corpus.aligning import Sentence, align
from tolka.text.decoding import read_lines


class Case(NamedTuple):
    source: list[str]
    target: list[str]
    links: set  # of the numbers of source lines and of target lines


def text_berg(data):
    links = [line.split(":") for line in read_lines(data / "text-berg/dev.defr")]
    links = {(tuple(json.loads(source)), tuple(json.loads(target))) for source, target in links}
    source, target = (list(read_lines(data / f"text-berg/dev.{language}")) for language in ("de", "fr"))
    return Case(source, target, {link for link in links if all(link)})


def roughened(pairs, missing=range(0), seed=0):
    """Of the pairs, 5% lose a side and 10% are joined to the next on one side. `missing` ones lose their target."""
    rng, case, index = random.Random(seed), Case([], [], set()), 0
    while index < len(pairs):
        draw, side = rng.random(), rng.randrange(2)
        group = pairs[index : index + (2 if 0.05 <= draw < 0.15 else 1)]
        sides = [[pair[0] for pair in group], [pair[1] for pair in group]]
        sides[side] = [] if draw < 0.05 else [" ".join(sides[side])]
        if index in missing:
            sides[1] = []
        link = tuple(tuple(range(len(done), len(done) + len(new))) for done, new in zip(case[:2], sides, strict=True))
        if all(link):
            case.links.add(link)
        case.source.extend(sides[0])
        case.target.extend(sides[1])
        index += len(group)
    return case


def kyoto(data, split, count=None):
    sides = (read_lines(next((data / "kyoto").glob(f"{split}.{language}*"))) for language in ("ja", "en"))
    return list(zip(*sides, strict=True))[:count]


def f1(found, right):
    return 2 * len(found & right) / max(len(found) + len(right), 1)


def aligned(case):
    links = align([([Sentence(line) for line in case.source], [Sentence(line) for line in case.target])])
    return {(tuple(link.source), tuple(link.target)) for link in links}


def accuracy(data):
    berg = text_berg(data)
    found = aligned(berg)
    print(f"Text+Berg: F1 {f1(found, berg.links):.3f}")
    for name, is_first in (("first half, on which settings were chosen", True), ("second half", False)):
        halves = (
            {link for link in links if (2 * link[0][0] < len(berg.source)) == is_first} for links in (found, berg.links)
        )
        print(f"  {name}: {f1(*halves):.3f}")
    cut = range(200, 320)
    links = {(s, tuple(n - len(cut) * (n >= cut.stop) for n in t)) for s, t in berg.links if not set(t) & set(cut)}
    shorter = Case(berg.source, berg.target[: cut.start] + berg.target[cut.stop :], links)
    print(f"Text+Berg without {len(cut)} French lines: F1 {f1(aligned(shorter), links):.3f}")
    for name, missing in (("", range(0)), (", without a chapter of 400", range(700, 1100))):
        case = roughened(kyoto(data, "test"), missing)
        print(f"Kyoto test{name}: F1 {f1(aligned(case), case.links):.3f}")


def books(data):
    """The whole command. A twentieth of the translation is missing."""
    for count in (2_200, 22_000):
        case = roughened(kyoto(data, "train", count), range(count // 3, count // 3 + count // 20))
        with tempfile.TemporaryDirectory() as folder:
            paths = [Path(folder, "book.ja"), Path(folder, "book.en")]
            for path, lines in zip(paths, case[:2], strict=True):
                path.write_text("\n".join(lines), encoding="utf-8")
            before, started = resource.getrusage(resource.RUSAGE_CHILDREN), time.monotonic()
            command = [sys.executable, "-m", "tolka", "align", *paths, "--lines"]
            rows = subprocess.run(command, capture_output=True, check=True, encoding="utf-8").stdout.splitlines()
            after = resource.getrusage(resource.RUSAGE_CHILDREN)
        found = {tuple("".join(cell.split()) for cell in row.split("\t")[:2]) for row in rows}
        right = {
            tuple(
                "".join("".join(lines[n] for n in numbers).split())
                for lines, numbers in zip(case[:2], link, strict=True)
            )
            for link in case.links
        }
        print(
            f"{len(case.source):,} and {len(case.target):,} sentences: F1 {f1(found, right):.3f}, "
            f"{time.monotonic() - started:.1f} s, {sum(after[:2]) - sum(before[:2]):.1f} s of processor time, "
            f"{after.ru_maxrss // 1024} MB"
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--books", action="store_true", help="measure time and memory instead")
    arguments = parser.parse_args()
    (books if arguments.books else accuracy)(arguments.data)
