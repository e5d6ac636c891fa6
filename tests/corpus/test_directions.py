import pytest

from tolka import TolkaError
from tolka.corpus.directions import open_corpora
from tolka.corpus.in_memory import table_of

WORDS = {
    "en": ["the cat", "a dog", "some water"],
    "de": ["die Katze", "ein Hund", "etwas Wasser"],
    "fr": ["le chat", "un chien", "de l'eau"],
    "bzd": ["pûs", "chìchi", "di'"],
}


def table(folder, *languages):
    path = folder / f"{'_'.join(languages)}_table.tsv"
    rows = [languages, *zip(*(WORDS[language] for language in languages), strict=True)]
    path.write_text("".join("\t".join(row) + "\n" for row in rows), encoding="utf-8")
    return [path]


def tmx(folder, *languages):
    units = "".join(
        "<tu>" + "".join(f'<tuv xml:lang="{each}"><seg>{WORDS[each][row]}</seg></tuv>' for each in languages) + "</tu>"
        for row in range(3)
    )
    (path := folder / f"{len(list(folder.iterdir()))}.tmx").write_text(f"<tmx><body>{units}</body></tmx>", "utf-8")
    return [path]


def aligned(folder, *languages):
    paths = [folder / f"train.{'-'.join(languages)}.{language}" for language in languages]
    for path, language in zip(paths, languages, strict=True):
        path.write_text("\n".join(WORDS[language]), encoding="utf-8")
    return paths


def directions(data, source=None, target=None):
    found = []
    for corpus in open_corpora(data, (source, target)):
        source, target = corpus.source_language, corpus.target_language
        assert {pair[:2] for pair in corpus} == set(zip(WORDS[source], WORDS[target], strict=True))
        found.append(f"{source}>{target}")
    return " ".join(found)


@pytest.mark.parametrize(
    ("asked", "expected"),
    [
        ((), "en>de en>fr"),
        (("de",), "de>en de>fr"),
        ((None, "de"), "en>de fr>de"),
        (("en", "French"), "en>fr"),
        (("English, de", "fr"), "en>fr de>fr"),
        (("en,de", "en,de"), "en>de de>en"),
    ],
)
@pytest.mark.parametrize("write", [table, tmx])
def test_a_file_in_three_languages(tmp_path, write, asked, expected):
    assert directions(write(tmp_path, "en", "de", "fr"), *asked) == expected


@pytest.mark.parametrize(
    ("pairs", "expected"),
    [
        ([("en", "de"), ("de", "en")], "en>de"),
        ([("en", "de"), ("fr", "en")], "en>de fr>en"),
        ([("de", "en"), ("en", "fr"), ("en", "de")], "de>en en>fr"),
    ],
)
@pytest.mark.parametrize("write", [table, tmx, aligned])
def test_two_languages_keep_their_direction_from_file_to_file(tmp_path, write, pairs, expected):
    assert directions([path for pair in pairs for path in write(tmp_path, *pair)]) == expected


def test_rare_languages_are_found(tmp_path):
    assert directions(sorted(aligned(tmp_path, "en", "bzd") + aligned(tmp_path, "en", "de"))) == "en>bzd en>de"
    assert directions(table(tmp_path, "en", "de", "bzd"), "en", "de,bzd") == "en>de en>bzd"


def test_what_cannot_be_sorted_is_refused(tmp_path):
    (tmp_path / "pairs.tsv").write_text("the cat\tdie Katze\n")
    three = table(tmp_path, "en", "de", "fr")
    with pytest.raises(TolkaError, match=r"pairs\.tsv names no two languages"):
        open_corpora([*three, tmp_path / "pairs.tsv"], (None, None))
    with pytest.raises(TolkaError, match="no pair with 'es'"):
        open_corpora(three, ("en", "de,es"))


def test_frames_and_records_equal_a_file():
    pandas = pytest.importorskip("pandas")
    columns = {"id": [1, 2, 3]} | {language: WORDS[language] for language in ("en", "de", "fr")}
    frame = pandas.DataFrame(columns)
    nested = [{"id": "7", "translation": record} for record in frame.drop(columns="id").to_dict("records")]
    assert {directions(table_of(data)) for data in (frame, frame.to_dict("records"), nested)} == {"en>de en>fr"}
    frame.loc[1, "de"] = None
    assert [pair.target for pair in open_corpora(table_of(frame), ("en", "de"))[0]] == ["die Katze", "", "etwas Wasser"]
    with pytest.raises(TolkaError, match="A dict is no corpus"):
        table_of(columns)
