"""What the safeguards save and cost on newstest2014 English to German with t5-small, and a long document's speed."""

import gc
import re
import time
from collections import Counter
from functools import partial
from pathlib import Path

import cyclopts
import docx
from corpora import load_task
from ctranslate2_peer import PREFIX, THREADS, Peer, convert_published
from huggingface_hub import hf_hub_download
from tolka.translation.protecting import Protector, number_pattern

import tolka
from tolka.documents import translate_document

T5 = "google-t5/t5-small"
TERMS = {
    "police": "Gendarmerie",
    "government": "Staatsführung",
    "company": "Firma",
    "city": "Großstadt",
    "children": "Sprösslinge",
}


def timed(work):
    gc.collect()
    start = time.perf_counter()
    return work(), time.perf_counter() - start


def losses(protector: Protector, sources: list[str], translations: list[str]) -> str:
    lost = total = 0
    for source, translation in zip(sources, translations, strict=True):
        for (kind, text), count in Counter((item.kind, item.text) for item in protector.items(source, [])).items():
            found = len(number_pattern(text).findall(translation)) if kind == "number" else translation.count(text)
            lost, total = lost + max(count - found, 0), total + count
    return f"{lost} of {total} items lost"


def main(data: Path, work: Path, sentences: int = 3003) -> None:
    task = load_task(data, "newstest-de")
    task = task._replace(test=task.test[:sentences])
    guarded, bare = tolka.load(T5, threads=THREADS), tolka.load(T5, threads=THREADS)
    bare.description = bare.description.model_copy(update={"safeguards": False})
    protector, seconds = Protector(guarded.vocabulary.source), {}
    for name, translator in [("without safeguards", bare), ("with safeguards", guarded)]:
        translator.translate(task.sources[:20], "de")
        out, seconds[name] = timed(partial(translator.translate, task.sources, "de"))
        print(f"{name}: {seconds[name]:.1f} s, {task.scores(out)}, {losses(protector, task.sources, out)}", flush=True)

    # The peer's losses need only the sentences that hold an item.
    holding = [line for line in task.sources if protector.items(line, [])]
    peer = Peer(convert_published(T5, work / "t5"), Path(hf_hub_download(T5, "spiece.model")), THREADS, PREFIX)
    print("CTranslate2:", losses(protector, holding, peer.translate(holding, 4, 32)), flush=True)

    wanted = [
        (line, Counter(TERMS[word] for word in re.findall(r"\w+", line.lower()) if word in TERMS))
        for line in task.sources
    ]
    lines, counts = zip(*(each for each in wanted if each[1]), strict=True)
    out = guarded.translate(lines, "de", glossary=TERMS)
    present = sum(
        min(text.count(term), count) for text, terms in zip(out, counts, strict=True) for term, count in terms.items()
    )
    print(f"glossary: {present} of {sum(terms.total() for terms in counts)} terms present", flush=True)

    document = docx.Document()  # ten sentences a page, in two paragraphs, each with a word in bold
    for start in range(0, len(task.sources), 5):
        first, second, rest = " ".join(task.sources[start : start + 5]).split(" ", 2)
        paragraph = document.add_paragraph(f"{first} ")
        paragraph.add_run(second).bold = True
        paragraph.add_run(f" {rest}")
    document.save(str(work / "long.docx"))
    _, spent = timed(
        partial(
            translate_document,
            work / "long.docx",
            work / "long.de.docx",
            lambda texts, align: guarded.translations(texts, "de", tokens=align),
            "de",
        )
    )
    print(
        f"DOCX of {len(task.sources) // 10} pages: {spent:.1f} s, "
        f"{seconds['with safeguards'] / spent:.0%} of the speed of its sentences"
    )


if __name__ == "__main__":
    cyclopts.run(main)
