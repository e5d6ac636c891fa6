"""How much of the damage in a corpus `tolka corpus --suspects` puts at the top of its list.

    python benchmarks/suspects.py DATA [--split val] [--model MODEL]

5% of Multi30k's English-German pairs are damaged, in equal parts in six ways.
"""

import argparse
import csv
import random
import re
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from tolka.text.decoding import read_lines

KINDS = ("numbers differ", "mojibake", "copied source", "wrong language", "swapped sides", "not a translation")
NUMBER = re.compile(r"(?i)\b(\d+|zwei|drei|vier|fünf|sechs)\b")


def damaged(data, split):
    """The pairs, and the kind of damage on each line that has any."""
    english, german, french = (
        [" ".join(line.split()) for line in read_lines(next((data / "multi30k").glob(f"{split}.{language}*")))]
        for language in ("en", "de", "fr")
    )
    rng, pairs, kinds = random.Random(0), list(zip(english, german, strict=True)), {}
    for kind in KINDS:
        suits = {"numbers differ": NUMBER.search, "mojibake": lambda text: not text.isascii()}.get(kind, bool)
        free = [index for index, text in enumerate(german) if index + 1 not in kinds and suits(text)]
        for index in rng.sample(free, len(pairs) // 20 // len(KINDS)):
            source, target = pairs[index]
            kinds[index + 1] = kind
            pairs[index] = {
                "numbers differ": (source, NUMBER.sub(str(rng.randrange(7, 100)), target, count=1)),
                "mojibake": (source, target.encode().decode("cp1252", "replace")),
                "copied source": (source, source),
                "wrong language": (source, french[index]),
                "swapped sides": (target, source),
                "not a translation": (source, rng.choice(german)),
            }[kind]
    return pairs, kinds


def listed(pairs, model):
    with tempfile.TemporaryDirectory() as folder:
        corpus, suspects = Path(folder, "pairs.en-de.tsv"), Path(folder, "suspects.tsv")
        corpus.write_text("".join(f"{source}\t{target}\n" for source, target in pairs), encoding="utf-8")
        command = [sys.executable, "-m", "tolka", "corpus", corpus, "--suspects", suspects]
        subprocess.run([*command, *(["--model", model] if model else [])], check=True, capture_output=True)
        with suspects.open(encoding="utf-8-sig", newline="") as table:
            return [(int(row["line"]), row["reason"]) for row in csv.DictReader(table, delimiter="\t")]


def report(rows, kinds, size):
    top = dict(rows[: size * 7 // 100])
    print(f"{len(rows):,} of {size:,} pairs listed. Of the damage, among the first {size * 7 // 100:,}:")
    print(f"  all: {len(top.keys() & kinds.keys()) / len(kinds):.1%}")
    for kind, count in Counter(kinds.values()).items():
        reasons = [top[line] for line in kinds if kinds[line] == kind and line in top]
        print(f"  {kind}: {len(reasons) / count:.1%}, and {reasons.count(kind) / count:.1%} with that reason")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--split", default="train")
    parser.add_argument("--model")
    arguments = parser.parse_args()
    pairs, kinds = damaged(arguments.data, arguments.split)
    report(listed(pairs, arguments.model), kinds, len(pairs))
