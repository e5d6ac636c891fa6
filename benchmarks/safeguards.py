"""Whether the safeguards keep a program's messages whole, do no harm to news, and flag the right sentences."""

import gzip
import os
import random
import re
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path
from typing import Literal

import cyclopts
import numpy as np
import polib
import sacrebleu
from corpora import load_task
from translate.filters import checks

import tolka
from tolka.settings import SearchSettings
from tolka.translation.flags import Tally
from tolka.translation.translator import Translator

T5 = "google-t5/t5-small"
RULES = ["printf", "options", "escapes", "xmltags", "filepaths", "urls", "emails", "accelerators"]
CHRF = sacrebleu.CHRF()
TURN = 250  # sentences; the two translators take turns, so that both meet the same state of the machine
Part = Literal["catalogues", "harm-de", "harm-fr", "flags"]


def chrf(translations: list[str], references: list[str]) -> float:
    return round(CHRF.corpus_score(translations, [references]).score, 2)


def each_chrf(translations: list[str], references: list[str]) -> np.ndarray:
    return np.array(
        [CHRF.sentence_score(text, [wanted]).score for text, wanted in zip(translations, references, strict=True)]
    )


def forms(entry: polib.POEntry) -> list[tuple[str, str]]:
    if not entry.msgid_plural:
        return [(entry.msgid, entry.msgstr)]
    return [(entry.msgid, entry.msgstr_plural[0]), (entry.msgid_plural, entry.msgstr_plural[1])]


def keeps(checker: checks.StandardChecker, rule: str, source: str, target: str) -> bool:
    try:
        return bool(getattr(checker, rule)(source, target))
    except checks.FilterFailure:
        return False


def catalogues(translator: Translator, data: Path, work: Path, earlier: Path | None) -> None:
    """Each catalogue is emptied and translated as a file, and judged by translate-toolkit's pofilter."""
    outputs: dict[str, list[tuple[str, str, str]]] = {"tolka": [], "earlier release": []}
    flagged: set[str] = set()

    class Watched(type(translator)):
        def translations(self, texts, *arguments, **options):
            texts = list(texts)
            found = super().translations(texts, *arguments, **options)
            flagged.update(
                getattr(text, "text", text).strip() for text, each in zip(texts, found, strict=True) if each.flags
            )
            return found

    watched = Watched(translator.models, translator.loading)
    for path in sorted((data / "catalogues").glob("*.po.gz")):
        text = gzip.decompress(path.read_bytes()).decode()
        human, empty, name = polib.pofile(text), polib.pofile(text), path.name.split(".")[0]
        for entry in empty:
            entry.msgstr, entry.msgstr_plural = "", dict.fromkeys(entry.msgstr_plural, "")
        source, ours, theirs = (work / f"{name}{suffix}.po" for suffix in ("", ".de", ".earlier"))
        empty.save(str(source))
        ours.unlink(missing_ok=True)
        watched.translate_file(source, ours, to="de")
        if earlier and not theirs.exists():
            command = [sys.executable, "-m", "tolka", "translate", T5, source, "-o", theirs, "--to=de", "--threads=1"]
            subprocess.run(command, check=True, env=os.environ | {"PYTHONPATH": str(earlier)})
        for label, output in zip(outputs, [ours, theirs] if earlier else [ours], strict=False):
            for entry, made in zip(human, polib.pofile(str(output)), strict=True):
                if entry.msgid != "translator-credits":
                    outputs[label] += [(*pair, new) for pair, (_, new) in zip(forms(entry), forms(made), strict=True)]

    checker = checks.StandardChecker(checkerconfig=checks.CheckerConfig(targetlanguage="de", accelmarkers=["_"]))
    for label, rows in filter(lambda output: output[1], outputs.items()):
        broken = [
            (rule, source, made)
            for source, wanted, made in rows
            for rule in RULES
            if keeps(checker, rule, source, wanted) and not keeps(checker, rule, source, made)
        ]
        english = [source for source, wanted, made in rows if made == source != wanted]
        print(
            f"{label}: {len(rows):,} messages, chrF {chrf([row[2] for row in rows], [row[1] for row in rows])}, "
            f"{len({source for _, source, _ in broken})} break a rule {dict(Counter(rule for rule, _, _ in broken))}, "
            f"{len(english) / len(rows):.1%} left in English"
        )
        if label == "tolka":
            print(
                *broken,
                f"left in English without a flag: {[each for each in english if each.strip() not in flagged]}",
                sep="\n",
            )


def without_safeguards(translator: Translator) -> Translator:
    """The same engine and limits. It is not asked for attention, which only the safeguards need."""
    bare = translator.routed(lambda jobs, settings, _: translator.engine.search(jobs, settings), lambda: None)
    bare.description = translator.description.model_copy(update={"safeguards": False, "loops": False})
    return bare


def harm(translator: Translator, data: Path, work: Path, language: str) -> None:
    task, bare = load_task(data, f"newstest-{language}"), without_safeguards(translator)
    sources, references = task.sources, [target for _, target in task.test]
    translator.translate(sources[:50], language)
    free, guarded, seconds = [], [], [0.0, 0.0]
    for start in range(0, len(sources), TURN):
        for index, (each, found) in enumerate([(bare, free), (translator, guarded)]):
            began = time.process_time()
            found += each.translations(sources[start : start + TURN], language, tokens=False)
            seconds[index] += time.process_time() - began

    changed = [index for index, pair in enumerate(zip(free, guarded, strict=True)) if pair[0].text != pair[1].text]
    before, after = ([found[index].text for index in changed] for found in (free, guarded))
    wanted, tally = [references[index] for index in changed], Tally()
    for translation in guarded:
        tally.add(translation)
    print(
        f"newstest2014 {language}: {len(changed)} of {len(sources):,} changed, their chrF {chrf(before, wanted)} to "
        f"{chrf(after, wanted)}; processor time {seconds[0]:.1f} s to {seconds[1]:.1f} s "
        f"({seconds[1] / seconds[0] - 1:+.1%}); {tally.summary()}"
    )
    gains = each_chrf(after, wanted) - each_chrf(before, wanted)
    worst = [
        f"{gains[at]:.0f} {guarded[changed[at]].flags} {sources[changed[at]]}\n"
        f"  without: {before[at]}\n  with: {after[at]}\n"
        for at in np.argsort(gains)[:50]
    ]
    (work / f"losses.{language}.txt").write_text("".join(worst), encoding="utf-8")


def corrupted(source: str, translation: str, kind: str, draw: random.Random) -> str | None:
    """None if the sentence has nothing of that kind to corrupt."""
    if kind == "copied source":
        return source
    if kind == "changed number":
        digits = [digit.start() for digit in re.finditer(r"\d", translation)]
        at = draw.choice(digits) if digits else None
        other = at is not None and draw.choice([digit for digit in "123456789" if digit != translation[at]])
        return translation[:at] + other + translation[at + 1 :] if other else None
    clauses = translation.split(", ")
    long = [index for index, clause in enumerate(clauses) if len(clause.split()) >= 4]
    if len(clauses) < 2 or not long:
        return None
    del clauses[draw.choice(long)]
    return re.sub(r"(?<=\w)$", ".", ", ".join(clauses))


def flags(translator: Translator, data: Path) -> None:
    """The model is made to write each corrupted output, however the sentence is put to it."""
    pairs = [pair for pair in load_task(data, "newstest-de").test if len(translator.split(pair[0])) == 1][:1000]
    sources, references = map(list, zip(*pairs, strict=True))
    clean, draw = translator.translations(sources, "de", tokens=False), random.Random(1)
    quality = each_chrf([each.text for each in clean], references)
    for name in ("score", "confidence"):
        ranks = [np.argsort(np.argsort(values)) for values in ([getattr(each, name) for each in clean], quality)]
        print(f"Spearman correlation of {name} with chrF: {np.corrcoef(ranks)[0, 1]:.3f}")

    kinds: dict[int, str] = {}
    outputs: list[str] = []
    for index in range(4, len(sources), 5):
        # The rarest kind so far that the sentence allows, since few have a number.
        counts = Counter(kinds.values())
        for kind in sorted(["changed number", "dropped clause", "copied source"], key=counts.__getitem__):
            if output := corrupted(sources[index], clean[index].text, kind, draw):
                kinds[index] = kind
                outputs.append(output)
                break

    def forced(jobs, settings, align):
        targets = [translator.vocabulary.target.encode(outputs[job.seed[0]]) for job in jobs]
        jobs = [job._replace(prefix=ids, limit=len(ids), demands=None) for job, ids in zip(jobs, targets, strict=True)]
        return translator.engine.search(jobs, SearchSettings(beam=1), align)

    spoilt = translator.routed(forced, lambda: None).translations([sources[at] for at in kinds], "de", tokens=False)
    caught = Counter(kind for kind, each in zip(kinds.values(), spoilt, strict=True) if each.flags)
    rest = [each for index, each in enumerate(clean) if index not in kinds]
    print(
        f"flags: {caught.total()} of {len(kinds)} corrupted outputs",
        {kind: f"{caught[kind]} of {count}" for kind, count in Counter(kinds.values()).items()},
        f"and {sum(bool(each.flags) for each in rest)} of the other {len(rest)}",
    )


def main(data: Path, work: Path, *parts: Part, earlier: Path | None = None) -> None:
    """`earlier` is the source folder of a release to compare the catalogues with."""
    work.mkdir(parents=True, exist_ok=True)
    translator = tolka.load(T5, threads=1)
    for part in parts or ("catalogues", "harm-de", "harm-fr", "flags"):
        if part == "catalogues":
            catalogues(translator, data, work, earlier)
        elif part == "flags":
            flags(translator, data)
        else:
            harm(translator, data, work, part.removeprefix("harm-"))


if __name__ == "__main__":
    cyclopts.run(main)
