"""What people do between two runs."""

import csv
from pathlib import Path

WATER, COFFEE, MUSIC, TEA = "Ura nahi dut.", "Ez dugu kafea nahi.", "Musika maite dut.", "Kafea nahi dugu."


def write(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text, encoding="utf-8")


def read(name):
    return Path(name).read_text(encoding="utf-8")


def edit(name, old, new):
    assert old in read(name)
    write({name: read(name).replace(old, new, 1)})


def everything():
    return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in Path().rglob("*") if path.is_file()}


def review(name):
    with Path(name).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file, delimiter="\t"))


def correct(name, row, wording):
    """Change one translation in a review of any kind. Rows count from 0."""
    if name.endswith(".xlsx"):
        import openpyxl

        book = openpyxl.load_workbook(name)
        book.active.cell(row + 2, 3).value = wording
        book.active.cell(row + 2, 3).data_type = "s"
        book.save(name)
    elif name.endswith(".xlf"):
        from lxml import etree

        tree = etree.parse(name)
        list(tree.iter("{*}target"))[row].text = wording
        tree.write(name)
    else:
        rows = review(name)
        rows[row]["translation"] = wording
        with Path(name).open("w", encoding="utf-8", newline="") as file:
            writer = csv.DictWriter(file, rows[0], delimiter="\t")
            writer.writeheader()
            writer.writerows(rows)
