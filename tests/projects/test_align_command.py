import json
import textwrap

import pytest

from tolka.corpus.phrasebook import phrasebook
from tolka.corpus.reading import open_corpus

PAIRS = [pair for pair in phrasebook(120)[0] if pair[0].endswith((".", "?")) and pair[0][0].isupper()][:60]


def paragraphs(side, pairs=PAIRS):
    return [" ".join(pair[side] for pair in pairs[start : start + 5]) for start in range(0, len(pairs), 5)]


def rows(out):
    return [tuple(line.split("\t")[:2]) for line in out.splitlines()]


@pytest.fixture
def save(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def save(name, text, encoding="utf-8"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text, encoding=encoding)
        return name

    return save


def test_wrapped_text_and_a_page_give_sentence_pairs_as_tsv_or_tmx(cli, save, tmp_path):
    text = save("book.eu.txt", "\n\n".join(textwrap.fill(each, 50) for each in paragraphs(0)), "utf-16")
    page = save("book.en.html", "".join(f"<p>{each}</p>".replace(" the ", " <b>the</b> ") for each in paragraphs(1)))
    status, out, error = cli("align", text, page)
    assert (status, rows(out)) == (0, PAIRS) and f"Made {len(PAIRS)} pairs" in error
    assert all(0.5 <= float(line.split("\t")[2]) <= 1 for line in out.splitlines())
    assert cli("align", text, page, "-o", "book.tmx")[:2] == (0, "")
    memory = open_corpus([tmp_path / "book.tmx"])
    assert (memory.source_language, memory.target_language, [pair[:2] for pair in memory]) == ("eu", "en", PAIRS)


def test_lines_are_kept_whole(cli, save):
    source, target = (save(name, "\n\n".join(paragraphs(side))) for side, name in enumerate(["a.eu", "a.en"]))
    assert rows(cli("align", source, target, "--lines")[1]) == list(zip(paragraphs(0), paragraphs(1), strict=True))


def test_sentences_of_a_script_without_spaces_are_joined_without_one(cli, save):
    source = save("a.ja", "寺は1397年に建てられた。1950年に焼けた。今は27の部屋がある。")
    target = save("a.en", "The temple was built in 1397 and burnt down in 1950. It now has 27 rooms.")
    assert rows(cli("align", source, target)[1])[0][0] == "寺は1397年に建てられた。1950年に焼けた。"


def test_folders_pair_their_files_by_name_and_go_on_past_a_bad_one(cli, save):
    for side, (first, second) in enumerate([("a/one.eu.md", "two.txt"), ("a/One_en.txt", "two.md")]):
        folder = ["site", "site/en"][side]
        save(f"{folder}/{first}", "\n\n".join(paragraphs(side, PAIRS[:30])))
        save(f"{folder}/{second}", "\n\n".join(paragraphs(side, PAIRS[30:])))
        save(
            f"{folder}/app.json",
            json.dumps(
                dict([("x", ["Ireki", "Open"][side]), ("y", ["Itxi", "Close"][side])][:: 1 - 2 * side]), indent=1
            ),
        )
        for name in ("style.css", "broken.docx", ".git/HEAD.txt"):
            save(f"{folder}/{name}", "body { margin: 0 }")
    save("site/three.txt", "Kaixo.")
    status, out, error = cli("align", "site", "site/en")
    assert (status, rows(out)) == (2, [("Ireki", "Open"), ("Itxi", "Close"), *PAIRS])
    assert "three.txt" in error and "style.css" in error and "broken.docx" in error


@pytest.mark.parametrize("turned", [False, True])
def test_a_model_of_either_direction_finds_the_gaps_in_a_short_text(cli, save, demo_model, turned):
    kept = [pair for number, pair in enumerate(PAIRS[:12]) if number not in (3, 4, 5)]
    files = [save("a.eu", "\n".join(pair[0] for pair in PAIRS[:12])), save("a.en", "\n".join(pair[1] for pair in kept))]
    order = -1 if turned else 1
    status, out, _ = cli("align", *files[::order], "--lines", "--model", demo_model, "--threads", 1)
    assert (status, [row[::order] for row in rows(out)]) == (0, kept)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("a.txt missing.txt", "missing.txt does not exist"),
        ("a.txt a.txt", "two different files"),
        ("a.txt folder", "two different files"),
        ("a.txt b.txt -o b.txt", "is the input file"),
        ("folder other -o folder/inner/c.txt", "is the input file"),
        ("folder other", "No document in folder has a namesake"),
        ("a.txt b.txt -o out.docx", "cannot be written as DOCX"),
        ("a.txt b.txt -o out.tmx", "--from and --to"),
        ("a.txt b.txt --to Gibberishese", "not a language"),
        ("a.txt empty.txt -o out.tsv", "No sentence of a.txt"),
    ],
)
def test_a_mistake_gets_a_message_and_writes_nothing(cli, save, tmp_path, arguments, message):
    for name in ("a.txt", "b.txt", "folder/inner/c.txt", "other/d.txt"):
        save(name, "Hello.")
    save("empty.txt", "")
    status, out, error = cli("align", *arguments.split())
    assert (status, out, list(tmp_path.glob("*out*"))) == (2, "", [])
    assert message in error
