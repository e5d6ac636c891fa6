import gzip
import json
import shutil
from pathlib import Path

import pytest
from projects.work import COFFEE, MUSIC, WATER, everything, read, review, write

from tolka import TolkaError

FILES = {
    "in/a.txt": WATER,
    "in/deep/b.eu": COFFEE,
    "in/deep/c.md": MUSIC,
    "in/d.pot": f'msgid "{WATER}"\nmsgstr ""\n',
    "in/code.ts": "let a = 1",
    "in/pom.xml": "<project><a/></project>",
    "in/logo.png": "",
    "in/.git/e.txt": WATER,
}


def visible(folder):
    return sorted(
        path.relative_to(folder).as_posix() for path in Path(folder).rglob("*.*") if ".tolka" not in path.parts
    )


def test_a_folder_keeps_its_shape_shares_batches_and_is_not_done_twice(translator):
    write(FILES)
    outcome = translator.translate_file("in", "in/en", review="review.tsv")
    assert visible("in/en") == ["a.txt", "d.po", "deep/b.eu", "deep/c.md"] and len(outcome.skipped) == 3
    assert [WATER, COFFEE] in translator.calls and len(translator.calls) == 2
    assert [row["file"] for row in review("review.tsv")] == ["a.txt", "d.pot", "deep/b.eu", "deep/c.md"]

    before = everything()
    again = translator.translate_file("in", "in/en")
    assert everything() == before and len(translator.calls) == 2
    assert (again.tally, len(again.unchanged), again.written) == (outcome.tally, 4, [])
    write({"in/a.txt": MUSIC, "in/en/deep/c.md": "Edited."})
    assert translator.translate_file("in", "in/en").written == [Path("in/en/a.txt")]
    write({"in/deep/c.md": WATER})
    with pytest.raises(TolkaError, match="1 failed"):
        translator.translate_file("in", "in/en")
    assert read("in/en/deep/c.md") == "Edited."


def test_bad_files_are_named_and_stop_no_other(cli, demo_model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write({"x/a.json": "{", "x/b.txt": WATER, "y/c.md": WATER, "y/d.md": WATER, "out/y/d.md/taken": ""})
    status, _, log = cli("translate", demo_model, "x", "y/c.md", "y/d.md", "gone.md", "-o", "out")
    assert status == 2 and all(name in log for name in ("a.json", "d.md", "gone.md"))
    assert log.endswith("2 files written, 3 failed.\n") and read("out/x/b.txt").strip() == read("out/y/c.md")


def test_a_text_that_the_translator_refuses_fails_its_own_file_only(translator, monkeypatch):
    translations = translator.translations

    def choosy(texts, *arguments, **options):
        if "Bad." in texts:
            raise TolkaError("Too long.")
        return translations(texts, *arguments, **options)

    monkeypatch.setattr(translator, "translations", choosy)
    write({"in/a.txt": WATER, "in/b.txt": "Bad.", "in/c.md": WATER})
    with pytest.raises(TolkaError, match="1 failed"):
        translator.translate_file("in", "out")
    assert visible("out") == ["a.txt", "c.md"]


def test_several_targets_each_get_their_own_files(cli, demo_model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    description = shutil.copytree(demo_model, tmp_path / "model") / "tolka.json"
    description.write_text(json.dumps(json.loads(read(description)) | {"targets": {"de": [], "ja": []}}))
    write({"in.json": f'{{"a": "{WATER}"}}', "x.tsv": f"eu\tde\n{WATER}\tWasser.", "y.tsv": f"eu\tja\n{WATER}\t水。"})
    command = ["translate", "model", "in.json", "--to", "de,ja", "--memory", "x.tsv", "--memory", "y.tsv"]
    assert cli(*command, "-o", "{lang}/app.json", "--review", "{lang}.tsv")[0] == 0
    assert [json.loads(read(f"{code}/app.json"))["a"] for code in ("de", "ja")] == ["Wasser.", "水。"]
    assert review("ja.tsv")[0]["translation"] == "水。"
    assert "{lang}" in cli(*command, "-o", "app.json")[2]
    assert "holds de" in cli("translate", "model", "in.json", "--to", "ja", "-o", "de/app.json")[2]


def test_lines_are_written_as_the_name_says(translator):
    write({"in.txt": f"{WATER}\n"})
    translator.translate_file("in.txt", "out.txt.gz", memory={WATER: "On\ntwo lines."})
    assert gzip.decompress(Path("out.txt.gz").read_bytes()) == b"On two lines.\n"


@pytest.mark.parametrize("encoding", ["mac-roman", "utf-8", "utf-16"])
def test_a_stated_encoding_reaches_a_memory_unless_that_is_unicode(translator, encoding):
    Path("in.txt").write_bytes("Iruña.".encode("mac-roman"))
    Path("memory.tsv").write_bytes("eu\ten\nIruña.\tCafé.\n".encode(encoding))
    translator.translate_file("in.txt", "out.txt", memory="memory.tsv", encoding="mac-roman")
    assert read("out.txt") == "Café.\n"
