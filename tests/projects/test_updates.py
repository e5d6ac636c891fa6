import itertools
import json
import shutil
from pathlib import Path

import pytest
from projects.work import COFFEE, MUSIC, TEA, WATER, correct, edit, everything, read, review, write

from tolka import TolkaError

FORMATS = {  # a whole file, one message, and what parts two
    "json": ("{\n%s\n}\n", ' "{}": "{}"', ",\n"),
    "yml": ("%s\n", "{}: {}", "\n"),
    "xml": ("<resources>\n%s\n</resources>\n", '<string name="{}">{}</string>', "\n"),
    "strings": ("%s\n", '"{}" = "{}";', "\n"),
    "properties": ("%s\n", "{}={}", "\n"),
    "po": ("%s", 'msgctxt "{}"\nmsgid "{}"\nmsgstr ""\n', "\n"),
    "ts": (
        "<TS><context><name/>%s</context></TS>",
        "<message><source>{1}</source><comment>{0}</comment></message>",
        "",
    ),
    "xlf": (
        '<xliff version="1.2"><file><body>%s</body></file></xliff>',
        '<trans-unit id="{}"><source>{}</source></trans-unit>',
        "\n",
    ),
    "xcstrings": (
        '{"sourceLanguage": "eu", "strings": {%s}}',
        '"{}": {{"localizations": {{"eu": {{"stringUnit": {{"value": "{}"}}}}}}}}',
        ",",
    ),
}


def source(suffix, **messages):
    whole, one, separator = FORMATS[suffix]
    write({f"in.{suffix}": whole % separator.join(one.format(*pair) for pair in messages.items())})


def first_pass_and_corrections(translator, suffix):
    source(suffix, a=WATER, b=COFFEE, c=MUSIC)
    translator.translate_file(f"in.{suffix}", f"out.{suffix}")
    edit(f"out.{suffix}", translator.translate(WATER), "Mine stays.")
    edit(f"out.{suffix}", translator.translate(COFFEE), "Mine is outdated.")
    source(suffix, new=TEA, a=WATER, b="Ez dugu ura nahi.")


@pytest.mark.parametrize("suffix", FORMATS)
def test_the_whole_cycle_loses_no_correction(translator, suffix):
    names = f"in.{suffix}", f"out.{suffix}"
    first_pass_and_corrections(translator, suffix)
    translator.calls.clear()
    outcome = translator.translate_file(*names)
    assert translator.calls == [[TEA, "Ez dugu ura nahi."]]
    assert outcome.messages == {"kept": 1, "changed": 1, "translated": 1}
    assert "Mine stays." in read(names[1]) and MUSIC not in read(names[1]) and "music" not in read(names[1])

    translator.translate_file(*names, review="review.tsv")  # a review that is asked for later still has it all
    rows = {row["source"]: row for row in review("review.tsv")}
    assert (rows[WATER]["origin"], rows[TEA]["origin"]) == ("person", "model")
    changed = rows["Ez dugu ura nahi."]
    assert "source-changed" in changed["flags"] and changed["earlier"] == "Mine is outdated."

    before = everything()
    translator.translate_file(*names, review="review.tsv")
    assert everything() == before and len(translator.calls) == 1

    places = [row["source"] for row in review("review.tsv")]
    correct("review.tsv", places.index(TEA), "From the review.")
    correct("review.tsv", places.index(WATER), "Mine, improved.")
    translator.translate_file(*names, memory="review.tsv")
    assert "From the review." in read(names[1]) and "Mine, improved." in read(names[1])
    translator.translate_file(*names, memory={TEA: "From another memory."})
    edit(names[1], "Mine, improved.", "My last word.")
    assert "From the review." in read(names[1])
    for _ in range(2):
        translator.translate_file(*names, memory="review.tsv", overwrite=True)
        assert "My last word." in read(names[1]) and "From the review." in read(names[1])


class Killed(BaseException):
    pass


@pytest.mark.parametrize("suffix", ["json", "po"])
def test_a_kill_at_any_write_loses_nothing(translator, suffix, monkeypatch, tmp_path):
    names, replace = (f"in.{suffix}", f"out.{suffix}"), Path.replace
    first_pass_and_corrections(translator, suffix)
    results = set()
    for survived in itertools.count():
        monkeypatch.chdir(shutil.copytree(tmp_path, tmp_path.with_name(f"{tmp_path.name}-{survived}")))
        writes = itertools.count()

        def dying(path, target, writes=writes, survived=survived):
            if next(writes) == survived:
                raise Killed
            return replace(path, target)

        with monkeypatch.context() as patched:
            patched.setattr(Path, "replace", dying)
            try:
                translator.translate_file(*names, review="review.tsv")
            except Killed:
                translator.translate_file(*names, review="review.tsv")
            else:
                results.add((read(names[1]), read("review.tsv")))
                break
        results.add((read(names[1]), read("review.tsv")))
    ((output, table),) = results
    assert survived == 6 and "Mine stays." in output and "Mine is outdated." in table


@pytest.mark.parametrize("suffix", ["json", "po", "xlf"])
def test_a_translation_follows_its_source_to_another_key(translator, suffix):
    first_pass_and_corrections(translator, suffix)
    source(suffix, a=COFFEE, renamed=WATER)
    translator.translate_file(f"in.{suffix}", f"out.{suffix}", review="review.tsv")
    assert [row["translation"] for row in review("review.tsv")[:2]] == ["Mine is outdated.", "Mine stays."]


def test_a_file_that_people_made_is_theirs(translator):
    source("json", a=WATER, b=COFFEE)
    write({"out.json": '{"z": "Spare.", "a": "Theirs."}'})
    translator.translate_file("in.json", "out.json", memory={WATER: "Remembered."}, overwrite=True)
    assert json.loads(read("out.json")) == {"z": "Spare.", "a": "Theirs.", "b": translator.translate(COFFEE)}


def test_approval_makes_a_translation_a_persons(translator):
    source("po", a=WATER, b=COFFEE, c="Ura 3 aldiz.")
    translator.translate_file("in.po", "out.po")
    edit("out.po", "#, fuzzy\n", "")
    translator.translate_file("in.po", "out.po", memory={WATER: "Unused.", COFFEE: "Used.", "Ura 2 aldiz.": "Times 2."})
    assert "Unused." not in read("out.po")
    assert f'# tolka: memory\nmsgctxt "b"\nmsgid "{COFFEE}"\nmsgstr "Used."' in read("out.po")
    assert '#, fuzzy\nmsgctxt "c"\nmsgid "Ura 3 aldiz."\nmsgstr "Times 3."' in read("out.po")


def test_an_edited_document_or_review_is_replaced_only_on_request(translator):
    write({"in.md": WATER, "theirs.md": "Theirs."})
    for _ in range(2):
        translator.translate_file("in.md", "out.md", review="review.xlsx")
    assert len(translator.calls) == 1
    write({"in.md": COFFEE})
    translator.translate_file("in.md", "out.md", review="review.xlsx")
    assert read("out.md") == translator.translate(COFFEE)

    write({"out.md": "Edited."})
    correct("review.xlsx", 0, "Corrected.")
    before = everything()
    for output, table in [("out.md", None), ("theirs.md", None), ("new.md", "review.xlsx")]:
        with pytest.raises(TolkaError, match="overwrite=True"):
            translator.translate_file("in.md", output, review=table)
    assert everything() == before
    translator.translate_file("in.md", "out.md", review="review.xlsx", overwrite=True)
    assert read("out.md") == translator.translate(COFFEE)


def test_an_edit_made_during_the_run_is_not_lost(translator):
    first_pass_and_corrections(translator, "json")
    with pytest.raises(TolkaError, match="changed while"):
        translator.translate_file("in.json", "out.json", progress=lambda *_: write({"out.json": '{"a": "Late."}'}))
    assert "Late." in read("out.json")


def test_translations_in_the_source_file_are_followed_and_can_be_corrected(translator):
    write({"in.po": f'msgid "{WATER}"\nmsgstr "First."\n\nmsgid "{COFFEE}"\nmsgstr "Second."\n'})
    translator.translate_file("in.po", "out.po", review="review.tsv")
    before = everything()
    translator.translate_file("in.po", "out.po", review="review.tsv")
    assert everything() == before
    correct("review.tsv", 0, "Corrected.")
    translator.translate_file("in.po", "out.po", memory="review.tsv")
    edit("in.po", "Second.", "Revised.")
    translator.translate_file("in.po", "out.po")
    assert "Corrected." in read("out.po") and "Revised." in read("out.po")
