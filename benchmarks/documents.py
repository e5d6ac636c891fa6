"""Processor time and peak memory of each document format at two sizes, with a stand-in for the model.

python benchmarks/documents.py [--paragraphs 2000] [FORMAT...]
"""

import argparse
import resource
import tempfile
import time
import zipfile
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from importlib import import_module
from multiprocessing import get_context
from pathlib import Path

from tolka.documents import format_of, read_document, translate_documents
from tolka.translation.result import Translation

OFFICE = "http://schemas.openxmlformats.org"
OPEN_DOCUMENT = "urn:oasis:names:tc:opendocument:xmlns"


def paragraphs(count: int, plain: str, bold: str, frame: str) -> str:
    """Two sentences each, and a bold word in every fourth."""
    return "".join(
        frame.format(
            plain.format(f"The crew of boat {number} saw a ")
            + (plain if number % 4 else bold).format("red")
            + plain.format(" light on the hill. They turned north and reached the harbour before the storm."),
            number=number,
            time=f"{number // 3600:02}:{number // 60 % 60:02}:{number % 60:02}",
        )
        for number in range(count)
    )


def relationships(*targets: tuple[str, str]) -> str:
    entries = "".join(f'<Relationship Id="{kind}" Type="/{kind}" Target="{target}"/>' for kind, target in targets)
    return f"<Relationships>{entries}</Relationships>"


def html(count: int) -> str:
    return f"<html><body>{paragraphs(count, '{}', '<b>{}</b>', '<p>{}</p>')}</body></html>"


def docx(count: int) -> dict[str, str]:
    body = paragraphs(count, "<r><t>{}</t></r>", "<r><rPr><b/></rPr><t>{}</t></r>", "<p>{}</p>")
    document = f'<document xmlns="{OFFICE}/wordprocessingml/2006/main"><body>{body}</body></document>'
    return {"[Content_Types].xml": "<Types/>", "word/document.xml": document}


def pptx(count: int) -> dict[str, str]:
    text = paragraphs(count, "<r><t>{}</t></r>", '<r><rPr b="1"/><t>{}</t></r>', "<sp><txBody><p>{}</p></txBody></sp>")
    return {
        "ppt/presentation.xml": '<presentation xmlns="p" xmlns:r="r"><sldId r:id="slide"/></presentation>',
        "ppt/_rels/presentation.xml.rels": relationships(("slide", "slide.xml")),
        "ppt/slide.xml": f'<sld xmlns="{OFFICE}/drawingml/2006/main">{text}</sld>',
    }


def xlsx(count: int) -> dict[str, str]:
    strings = paragraphs(count, "<r><t>{}</t></r>", "<r><rPr><b/></rPr><t>{}</t></r>", "<si>{}</si>")
    cells = "".join(f'<row><c r="A{row + 1}" t="s"><v>{row}</v></c></row>' for row in range(count))
    return {
        "xl/workbook.xml": '<workbook xmlns="x" xmlns:r="r"><sheet name="One" r:id="worksheet"/></workbook>',
        "xl/_rels/workbook.xml.rels": relationships(("worksheet", "sheet.xml"), ("sharedStrings", "strings.xml")),
        "xl/sheet.xml": f'<worksheet xmlns="x">{cells}</worksheet>',
        "xl/strings.xml": f'<sst xmlns="x">{strings}</sst>',
    }


def odt(count: int) -> dict[str, str]:
    body = paragraphs(count, "{}", '<t:span t:style-name="Strong">{}</t:span>', "<t:p>{}</t:p>")
    namespaces = f'xmlns="{OPEN_DOCUMENT}:office:1.0" xmlns:t="{OPEN_DOCUMENT}:text:1.0"'
    return {"content.xml": f"<document-content {namespaces}><body><text>{body}</text></body></document-content>"}


def epub(count: int) -> dict[str, str]:
    return {
        "META-INF/container.xml": '<container><rootfile full-path="book.opf"/></container>',
        "book.opf": '<package><item href="one.xhtml" media-type="application/xhtml+xml"/></package>',
        "one.xhtml": html(count),
    }


MAKERS: dict[str, Callable[[int], str | dict[str, str]]] = {
    "html": html,
    "md": lambda count: paragraphs(count, "{}", "**{}**", "{}\n\n"),
    "srt": lambda count: paragraphs(count, "{}", "<b>{}</b>", "{number}\n{time},000 --> {time},900\n{}\n\n"),
    "vtt": lambda count: "WEBVTT\n\n" + paragraphs(count, "{}", "<b>{}</b>", "{time}.000 --> {time}.900\n{}\n\n"),
    **{maker.__name__: maker for maker in (docx, pptx, xlsx, odt, epub)},
}


def save(path: Path, content: str | dict[str, str]) -> int:
    """Gives the unpacked size."""
    if isinstance(content, str):
        return path.write_text(content, encoding="utf-8")
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, part in content.items():
            archive.writestr(name, part)
    return sum(map(len, content.values()))


def capitals(texts: Sequence[str], tokens: bool) -> list[Translation]:
    return [Translation(text.upper()) for text in texts]


def measure(path: Path) -> tuple[float, float]:
    """Seconds, and the megabytes by which the peak rose."""
    import_module(format_of(path).module)
    start, peak = time.process_time(), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    translate_documents([document := read_document(path)], capitals)
    path.with_stem("translated").write_bytes(document.content())
    return time.process_time() - start, (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - peak) / 1000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("formats", nargs="*", default=list(MAKERS))
    parser.add_argument("--paragraphs", type=int, default=2000)
    arguments = parser.parse_args()
    print("| Format | Paragraphs | Size, MB | Processor, s | Memory, MB |\n|---|---|---|---|---|")
    fresh = ProcessPoolExecutor(1, get_context("forkserver"), max_tasks_per_child=1)
    with tempfile.TemporaryDirectory() as folder, fresh:
        for name in arguments.formats:
            for count in (arguments.paragraphs, 10 * arguments.paragraphs):
                size = save(path := Path(folder, f"source.{name}"), MAKERS[name](count))
                seconds, memory = fresh.submit(measure, path).result()
                print(f"| {name} | {count:,} | {size / 1e6:.1f} | {seconds:.2f} | {memory:.0f} |", flush=True)


if __name__ == "__main__":
    main()
