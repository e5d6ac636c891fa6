import csv
import gzip
import io
import itertools
import json
import os
import random
import subprocess
import sys
import tarfile
import zipfile

import openpyxl
import pytest

from tolka.corpus.cleaning import Cleaner
from tolka.corpus.files import Layout
from tolka.corpus.reading import RaggedRow, open_corpus
from tolka.errors import TolkaError

PAIRS = [("Good morning, Jörg.", "Guten Morgen, Jörg."), ('"Wait; go', '"Warte; geh'), ("None", "Keine")]
SWAPPED = [pair[::-1] for pair in PAIRS]
ENGLISH, GERMAN = ("".join(pair[side] + "\n" for pair in PAIRS) for side in (0, 1))
CREDIT = "CC-BY 2.0 (France) Attribution: tatoeba.org #1 (someone)"


def plain(rows, separator="\t"):
    return "".join(separator.join(map(str, row)) + "\n" for row in rows)


def quoted(rows, **dialect):
    csv.writer(text := io.StringIO(), **dialect).writerows(rows)
    return text.getvalue()


def json_lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def zipped(members):
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        for name, member in members.items():
            archive.writestr(name, member)
    return content.getvalue()


def workbook(*sheets):
    book = openpyxl.Workbook()
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    book.save(content := io.BytesIO())
    return content.getvalue()


def tmx(units, doctype=""):
    variants = ("".join(f'<tuv xml:lang="{k}"><seg>{v}</seg></tuv>' for k, v in unit.items()) for unit in units)
    body = "".join(f"<tu>{unit}</tu>\n" for unit in variants)
    return f'<?xml version="1.0"?>{doctype}<tmx version="1.4"><header srclang="en-US"/><body>\n{body}</body></tmx>'


def xliff(units):
    return (
        '<xliff xmlns="urn:oasis:names:tc:xliff:document:1.2" version="1.2">'
        f'<file source-language="en" target-language="de"><body>{units}</body></file></xliff>'
    )


def xliff2(segments):
    return (
        '<xliff xmlns="urn:oasis:names:tc:xliff:document:2.0" version="2.0" srcLang="en" trgLang="de">'
        f'<file id="f"><unit id="u">{segments}</unit></file></xliff>'
    )


def elements(tag):
    return "".join(f"<{tag}><source>{source}</source><target>{target}</target></{tag}>" for source, target in PAIRS)


def po(entries, header="Language: de"):
    return f'msgid ""\nmsgstr "Content-Type: text/plain; charset=UTF-8\\n{header}\\n"\n\n{entries}'


@pytest.fixture
def opened(tmp_path):
    def open_files(files, *languages, **layout):
        for name, content in files.items():
            (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return open_corpus([tmp_path / name for name in files], *languages, layout=Layout(**layout))

    return open_files


def texts(corpus):
    return [pair[:2] for pair in corpus]


TMX = tmx([{"de-DE": german, "EN-US": english} for english, german in PAIRS])
PO = po(
    "".join(
        f"msgid {json.dumps(s, ensure_ascii=False)}\nmsgstr {json.dumps(t, ensure_ascii=False)}\n\n" for s, t in PAIRS
    )
)
SELF_DESCRIBING = {
    "aligned": {"a.de-en.en": ENGLISH, "a.de-en.de.gz": gzip.compress(GERMAN.encode())},
    "aligned on a mac": {"a.en": ENGLISH.replace("\n", "\r"), "a.de": GERMAN.replace("\n", "\r")},
    "aligned by name": {"english.txt": ENGLISH + "\n\n", "german.txt": GERMAN},
    "tsv by name": {"news.en_to_de.tsv": plain(PAIRS)},
    "unicode text": {"a.txt": quoted([("English", "German"), *PAIRS], delimiter="\t").encode("utf-16")},
    "csv": {"a.CSV": "List,\nSaved:,today\nid,EN,de_DE,Note\n" + quoted((7, *p, "ok") for p in PAIRS)},
    "mac csv": {"a.csv": quoted([("Englisch", "Deutsch"), *PAIRS], delimiter=";", lineterminator="\r")},
    "xlsx": {"a.xlsx": workbook([("Notes", "to self")], [["Title"], [], ("Source (en)", "German text"), *PAIRS])},
    "flat json": {"a.jsonl": json_lines({"id": "x", "en": s, "de": t, "score": 0.5} for s, t in PAIRS)},
    "nested json": {"export": json_lines({"id": 1, "translation": {"en": s, "de": t}} for s, t in PAIRS)},
    "json array": {"a.json": json.dumps([{"en": s, "de": t} for s, t in PAIRS], indent=1)},
    "tmx": {"a.tmx.gz": gzip.compress(TMX.encode("utf-16"))},
    "xliff 1": {"a.xlf": xliff(elements("trans-unit"))},
    "xliff 2": {"a.xml": xliff2(elements("segment"))},
    "po": {"a.po": PO},
    "manythings": {"deu-eng.zip": zipped({"_about.txt": "Hi", "deu.txt": plain((*p, CREDIT) for p in PAIRS)})},
    "manythings unpacked": {"deu-eng.txt": plain((*p, CREDIT) for p in PAIRS)},
    "xlsx in a zip": {"a.zip": zipped({"a.xlsx": workbook([("en", "de"), *PAIRS]), "__MACOSX/._a.xlsx": "\0"})},
}
UNLABELLED = {
    "aligned": {"in.txt": ENGLISH, "out.txt": GERMAN},
    "tsv": {"a.tsv": plain(PAIRS)},
    "fast_align": {"a.txt": plain(PAIRS, " ||| ")},
    "ids": {"a.tsv": plain((1, source, 2, target) for source, target in PAIRS)},
    "csv without a name": {"export": quoted(PAIRS)},
    "roles": {"a.csv": quoted([("Translation", "Comment", "Source"), *((t, "fine", s) for s, t in PAIRS)])},
    "opus": {"a.zip": zipped({"README": "Hi", "T.de-en.de": GERMAN, "T.de-en.en": ENGLISH, "T.de-en.xml": "<a/>"})},
}


@pytest.mark.parametrize("files", SELF_DESCRIBING.values(), ids=SELF_DESCRIBING)
def test_files_that_name_their_languages(opened, files):
    corpus = opened(files)
    assert (corpus.source_language, corpus.target_language) == ("en", "de")
    assert texts(corpus) == texts(corpus) == PAIRS
    assert texts(opened(files, "German")) == texts(opened(files, None, "eng")) == SWAPPED
    with pytest.raises(TolkaError, match='no language or column "fr"'):
        opened(files, "en", "fr")


@pytest.mark.parametrize("files", UNLABELLED.values(), ids=UNLABELLED)
def test_options_name_the_languages(opened, files):
    corpus = opened(files, "English", "deu")
    assert (corpus.source_language, corpus.target_language, texts(corpus)) == ("en", "de", PAIRS)


@pytest.mark.parametrize(
    ("stem", "suffix", "language"),
    [("train.es-bzd", "bzd", "bzd"), ("tar-es", "tar.gz", "tar"), ("es-dev", "ref", None)],
)
def test_a_rare_language_counts_where_the_names_pair_it_with_a_known_one(opened, stem, suffix, language):
    corpus = opened({f"{stem}.es": ENGLISH, f"{stem}.{suffix}": GERMAN})
    assert (corpus.source_language, corpus.target_language, texts(corpus)) == ("es", language, PAIRS)


def test_the_first_corpus_sets_the_direction_of_the_rest(opened):
    corpus = opened({"a.tmx": TMX, "b.de": GERMAN, "b.en": ENGLISH, "c.tsv": plain([("de", "en"), *SWAPPED])})
    assert texts(corpus) == PAIRS * 3
    assert [pair.line for pair in corpus] == [2, 3, 4, 1, 2, 3, 2, 3, 4]


def test_columns_by_heading_or_number(opened):
    files = {"a.csv": quoted([("Topic", "Answer", "Question"), *(("talk", t, s) for s, t in PAIRS)])}
    corpus = opened(files, "question", "answer")
    assert (texts(corpus), corpus.source_language) == (PAIRS, None)
    assert texts(opened({"a.tsv": plain(("talk", t, s) for s, t in PAIRS)}, "3", "2")) == PAIRS


@pytest.mark.parametrize("separator", ",;\t|")
@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
def test_whatever_a_csv_writer_writes_is_read_back(opened, separator, quoting):
    rng = random.Random(separator)
    rows = [["".join(rng.choices('abcdeü  ,;|"\n', k=12)) + "x" for _ in range(2)] for _ in range(100)]
    corpus = opened({"a.csv": quoted([("en", "de"), *rows], delimiter=separator, quoting=quoting)})
    assert texts(corpus) == [tuple(" ".join(cell.split()) for cell in row) for row in rows]


@pytest.mark.parametrize(
    "rows",
    [
        [('"Go"', '"Geh"')] * 3 + [("Stay", "Bleib")],
        [('"One', "Eins"), ("Two", "Zwei"), ('Three"', "Drei")],
        [("German", "Deutsch"), ("the", "der"), ("to", "zu"), ("it", "es")],
        [("1 2", "2 1"), ("3 4", "4 3")],
    ],
    ids=["quotations", "a quotation over lines", "words like codes", "digits"],
)
def test_a_plain_tsv_is_taken_literally(opened, rows):
    assert texts(opened({"a.tsv": plain(rows)})) == rows


def test_white_space(opened):
    corpus = opened({"a.en": " a\tb\r c\u2028d\f\n\nlast", "a.de": "5\xa0€  x\u202f!\nleer\n\x1b[1mEnde\x1b[0m\n"})
    assert texts(corpus) == [("a b c d", "5\xa0€ x\u202f!"), ("", "leer"), ("last", "Ende")]


def test_a_row_with_a_stray_separator_is_never_split_by_guess(opened):
    *good, ragged = opened({"a.tsv": plain([*PAIRS, ("One", "two", "Eins zwei")])})
    assert texts(good) == PAIRS
    assert type(ragged) is RaggedRow and ragged[:2] == ("", "")


def test_tmx_inline_tags_and_regions(opened):
    tagged = 'A <bpt i="1">&lt;b></bpt>bo<hi>l</hi>d<ept i="1">&lt;/b></ept><ph>&lt;br></ph>word &amp;<!-- x --> more'
    files = {"a.tmx": tmx([{"en-US": tagged, "de": "Fett", "fr": "Gras"}, {"en-GB": "Colour", "de": "Farbe"}])}
    assert texts(opened(files, "en", "de")) == [("A bold word & more", "Fett"), ("Colour", "Farbe")]
    assert texts(opened(files, "en-GB", "de")) == [("", "Fett"), ("Colour", "Farbe")]


def test_xliff_segments_and_untranslated_units(opened):
    marks = '<mrk mtype="seg" mid="{}">{}</mrk> <mrk mtype="seg" mid="{}">{}</mrk>'.format
    units = (
        f"<trans-unit><source>One. Two.</source><seg-source>{marks(1, '<g>One</g>.', 2, 'Two.')}</seg-source>"
        f"<target>{marks(2, 'Zwei.', 1, 'Eins.')}</target></trans-unit>"
        '<trans-unit><source>Copy</source><target state="needs-translation">Copy</target></trans-unit>'
        "<trans-unit><source>Open</source><alt-trans><target>Vorschlag</target></alt-trans></trans-unit>"
        '<trans-unit translate="no"><source>Logo</source><target>Logo</target></trans-unit>'
    )
    assert texts(opened({"a.xlf": xliff(units)})) == [("One.", "Eins."), ("Two.", "Zwei."), ("Copy", ""), ("Open", "")]


def test_po_plurals_follow_the_catalogues_own_rule(opened):
    entries = (
        'msgid "a day"\nmsgid_plural "days"\nmsgstr[0] "zero"\nmsgstr[1] "one"\nmsgstr[2] "many"\n\n'
        '#, fuzzy\nmsgid "Open"\nmsgstr "guess"\n\n#~ msgid "Old"\n#~ msgstr "gone"\n'
    )
    corpus = opened({"app.pt_BR.po": po(entries, "Plural-Forms: nplurals=3; plural=n==0 ? 0 : n==1 ? 1 : 2;")})
    assert (texts(corpus), corpus.target_language) == ([("a day", "one"), ("days", "many"), ("Open", "")], "pt")


@pytest.mark.parametrize("charset", ["ISO-8859-2", "windows-1250", "UTF-8"])
def test_po_in_the_encoding_that_it_declares(opened, charset):
    content = po('msgid "Yellow\fhorse"\nmsgstr "Žluťoučký kůň"\n', "Language: cs").replace("UTF-8", charset)
    assert texts(opened({"a.po": content.encode(charset)})) == [("Yellow horse", "Žluťoučký kůň")]


def test_xliff_gives_no_pair_that_nobody_made_for_its_source(opened):
    unit = "<trans-unit {}><source>Dog</source><target {}>Katze</target></trans-unit>".format
    fuzzy = 'state-qualifier="fuzzy-match" state="{}"'.format
    units = [
        unit("", fuzzy("needs-review-translation")),
        unit("", fuzzy("final")),
        unit('approved="yes"', fuzzy("new")),
    ]
    excluded = f'<group translate="no"><group>{unit("", "")}</group></group>'
    assert [pair.target for pair in opened({"a.xlf": xliff("".join(units) + excluded)})] == ["", "Katze", "Katze"]
    segment = "<segment {}><source>Dog</source><target>{}</target></segment>".format
    segments = segment('state="initial"', "Katze") + segment("", "Dog") + segment("", "Hund")
    assert [pair.target for pair in opened({"a.xlf": xliff2(segments)})] == ["", "", "Hund"]


def test_trados_keeps_its_own_states(opened):
    marks = "".join(f'<mrk mtype="seg" mid="{number}">{{0}}</mrk>' for number in (1, 2)).format
    states = (
        '<seg id="1" conf="Draft" origin="tm" percent="82"/><seg id="2" conf="Translated" origin="tm" percent="82"/>'
    )
    unit = (
        f"<trans-unit><source/><seg-source>{marks('Dog')}</seg-source><target>{marks('Hund')}</target>"
        f'<seg-defs xmlns="http://sdl.com/FileTypes/SdlXliff/1.0">{states}</seg-defs></trans-unit>'
    )
    assert texts(opened({"a.sdlxliff": xliff(unit)})) == [("Dog", ""), ("Dog", "Hund")]


def test_the_first_record_tells_the_direction_even_where_it_is_blank_or_turned(opened):
    lines = json_lines([{"en": None, "de": "Ja"}]) + "\n" + json_lines([{"de": "Nein", "en": "No"}])
    assert texts(opened({"a.jsonl": lines})) == [("", "Ja"), ("", ""), ("No", "Nein")]
    memory = tmx([{"de": "Ja", "fr": "Oui"}]).replace("<tu>", '<tu srclang="FR">')
    assert texts(opened({"a.tmx": memory})) == [("Oui", "Ja")]


@pytest.mark.parametrize(
    ("root", "concept", "section", "term", "note"),
    [
        ("martif", "termEntry", "langSet", "tig", '<termNote type="administrativeStatus">{}Term-admn-sts</termNote>'),
        ("tbx", "conceptEntry", "langSec", "termSec", "<administrativeStatus>{}Term-admn-sts</administrativeStatus>"),
    ],
)
def test_tbx_pairs_each_term_with_each_usable_translation(opened, root, concept, section, term, note):
    def entry(**languages):
        sections = (
            f'<{section} xml:lang="{language}">'
            + "".join(f"<{term}><term>{text}</term>{note.format(status)}</{term}>" for text, status in terms.items())
            + f"</{section}>"
            for language, terms in languages.items()
        )
        return f"<{concept}>{''.join(sections)}</{concept}>"

    german = {"Akte": "admitted", "File": "deprecated", "Datei": "preferred"}
    body = entry(de=german, en={"file": "admitted", "data file": "admitted"}) + entry(en={"alone": "admitted"})
    corpus = opened({"a.tbx": f'<{root} xml:lang="en"><text><body>{body}</body></text></{root}>'})
    assert texts(corpus) == [*itertools.product(["file", "data file"], ["Datei", "Akte"]), ("", "")]


def test_unicode_forms_and_control_characters_make_no_second_sentence(opened):
    corpus = opened({"a.tsv": "caf\u00e9\tgr\u00fcn\ncafe\u0301\0\tgru\u0308n\n"})
    assert texts(corpus) == [("caf\u00e9", "gr\u00fcn")] * 2
    with pytest.raises(TolkaError, match="2 also in the validation set"):
        list(Cleaner(held_out=["cafe\u0301"]).clean(corpus))


@pytest.mark.parametrize("first", [("no", "ne"), ("it", "to"), ("so", "tak")])
def test_a_word_list_may_open_with_words_that_look_like_languages(opened, first):
    rows = [first, ("yes", "ano"), ("log in", "přihlásit")]
    assert texts(opened({"a.csv": quoted(rows)}, "en", "cs")) == rows
    with pytest.raises(TolkaError, match=r'no language or column "cs".*`header=0`'):
        opened({"a.csv": quoted([("en", "de"), *rows])}, "en", "cs")


def test_guesses_are_reported_and_can_be_overridden(opened):
    files = {"a.csv": "My list\n\nby me\nen;de\nYes, please;Ja, bitte\n"}
    assert (
        opened(files)
        .describe()[1]
        .endswith(
            "a.csv: semicolon between cells, header on line 4, and 2 rows of text above it left out (from line 1)"
        )
    )
    assert texts(opened(files, header=0))[3] == ("en", "de")
    assert texts(opened({"a.csv": "One, two;Eins\nA, b;B\n"}, separator="comma"))[0] == ("One", "two;Eins")
    assert texts(opened({"a.en": "Frage::Antwort\nOne::Eins\n"}, separator="::", header=1)) == [("One", "Eins")]
    assert texts(opened({"a.tsv": "Door\tTür\n".encode("mac-roman")}, encoding="mac-roman")) == [("Door", "Tür")]
    for mistake in ({"header": 2}, {"header": -1}, {"separator": '"'}, {"encoding": "none"}):
        with pytest.raises(TolkaError, match=f"`{next(iter(mistake))}`"):
            opened(files, **mistake)
    with pytest.raises(TolkaError, match="Leave them out"):
        opened({"a.tmx": TMX}, header=1)


def test_a_workbook_is_loaded_once_and_names_the_sheets_left_out(opened, monkeypatch):
    load, loads = openpyxl.load_workbook, []
    monkeypatch.setattr(openpyxl, "load_workbook", lambda *a, **k: loads.append(1) or load(*a, **k))
    corpus = opened({"a.xlsx": workbook(*[[("en", "de"), *PAIRS]] * 4, [("Notes", "to self")])})
    assert (texts(corpus), len(loads)) == (PAIRS * 4, 1)
    assert corpus.describe()[-1].endswith("a second column: Sheet5")


def test_pronouncing_dictionary(opened):
    corpus = opened({"a.dict": ";;; note\nread R IY1 D\nread(2) R EH1 D # past\n"})
    assert texts(corpus) == [("read", "R IY1 D"), ("read", "R EH1 D")]


def test_xml_leaves_outside_entities_alone(opened, tmp_path):
    (tmp_path / "private").write_text("private words")
    doctype = f'<!DOCTYPE tmx [<!ENTITY outside SYSTEM "{(tmp_path / "private").as_uri()}">]>'
    with pytest.raises(TolkaError, match=r"a\.tmx, line 2: not readable as XML"):
        opened({"a.tmx": tmx([{"en": "&outside;", "de": "x"}], doctype)})


LAUGHS = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(9))
REFUSALS = {
    r"a\.en has 3 lines but .*a\.de has 4": {"a.en": ENGLISH, "a.de": GERMAN + "Mehr\n"},
    r"a\.en has one column": {"a.en": ENGLISH},
    r"b\.en has one column": {"b.en": ENGLISH, "a.tsv": plain(PAIRS)},
    r"a\.csv holds no pairs": {"a.csv": "One\nTwo; three\nFour\nFive\n"},
    r"a\.tsv is empty": {"a.tsv": "\n"},
    r"a\.csv has a header but no pairs": {"a.csv": "en,de\n"},
    r"a\.tsv, line 2: .* not a text file": {"a.tsv": bytes(range(256))},
    r"more than two columns of text: en, de, fr": {"a.tsv": "en\tde\tfr\nYes\tJa\tOui\n"},
    r"a\.tsv, line 1: over 1,000 columns": {"a.tsv": "a\t" * 2000},
    r"a\.csv, line 3: a quoted cell": {"a.csv": 'en,de\nYes,Ja\n"Open,Offen\nNo,Nein\n'},
    r"a\.jsonl, line 2: not a JSON object": {"a.jsonl": '{"en": "a", "de": "b"}\n{"en": \n'},
    r"b\.jsonl, line 1: not a JSON object": {"b.jsonl": "[" * 100_000},
    r"a\.tmx, line \d+: not readable as XML": {"a.tmx": TMX[:-30]},
    r"b\.tmx, line \d+: not readable": {"b.tmx": tmx([{"en": "<hi>" * 2000 + "</hi>" * 2000, "de": "x"}])},
    r"c\.tmx, line \d+: not readable": {"c.tmx": tmx([{"en": "&e9;"}], f'<!DOCTYPE tmx [<!ENTITY e0 "ha">{LAUGHS}]>')},
    r"a\.po, line 5: not readable as PO": {"a.po": po('msgid "a"\nnonsense\n')},
    r"a\.xlsx is not a readable workbook": {"a.xlsx": "not a workbook"},
    r"a\.xls: \.xls files cannot be read": {"a.xls": b"\xd0\xcf\x11\xe0"},
    r"a\.tar: \.tar files cannot be read": {"a.tar": tarfile.TarInfo("a.tsv").tobuf()},
    r"a\.zip holds no corpus": {"a.zip": zipped({"README": "Hi"})},
    r"b\.zip is damaged": {"b.zip": zipped({"a.tsv": plain(PAIRS)})[:-30]},
}


@pytest.mark.parametrize(("message", "files"), REFUSALS.items(), ids=range(len(REFUSALS)))
def test_refusals_name_the_file_and_the_cause(opened, message, files):
    with pytest.raises(TolkaError, match=message):
        list(opened(files))


def test_a_missing_file_or_a_folder_is_named(tmp_path):
    for path in (tmp_path / "missing.tsv", tmp_path):
        with pytest.raises(TolkaError, match=path.name):
            open_corpus([path])


@pytest.mark.parametrize("content", [TMX.encode(), zipped({"a.tsv": plain(PAIRS)})], ids=["tmx", "zip"])
def test_a_pipe_can_be_read_twice(tmp_path, content):
    reading, writing = os.pipe()
    os.write(writing, content)
    os.close(writing)
    corpus = open_corpus([tmp_path / f"/dev/fd/{reading}"])
    os.close(reading)
    assert texts(corpus) == texts(corpus) == PAIRS


def test_the_command_writes_utf8_and_needs_no_pytorch(tmp_path):
    (tmp_path / "a.tsv").write_bytes(plain(PAIRS * 2).encode())
    code = "import sys; from tolka.cli import main; sys.exit(main(['corpus', 'a.tsv']) or 'torch' in sys.modules)"
    environment = os.environ | {"PYTHONIOENCODING": "ascii"}
    run = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, env=environment, capture_output=True, check=True)
    assert run.stdout.decode() == plain(PAIRS)
    assert "Dropped 3 duplicate (a.tsv, lines 4, 5, 6)" in run.stderr.decode()
