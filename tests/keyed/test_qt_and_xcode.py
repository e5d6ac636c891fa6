import json

import pytest
from documents.stand_ins import backwards, upper
from lxml import etree

from tolka.corpus.reading import open_corpus
from tolka.errors import TolkaError


def ts(*messages, language=' language="de"'):
    inside = "".join(f"\n    <message{message}\n    </message>" for message in messages)
    context = f"<context>\n    <name>W</name>{inside}\n</context>"
    return f'<?xml version="1.0"?>\n<!DOCTYPE TS>\n<TS{language}>\n{context}\n</TS>\n'


def message(source, translation="", state=' type="unfinished"', more=""):
    return f">\n        <source>{source}</source>{more}\n        <translation{state}>{translation}</translation>"


def test_qt_messages_alone_change(translated):
    done, guess = message("&apos;b&apos;", "x", ""), message("c", "y", more="\n        <oldsource>d</oldsource>")
    result = translated(".ts", ts(message("&amp;a"), done, guess, language=""), upper)
    assert result == ts(message("&amp;a", "&amp;A"), done, message("c", "C"))


@pytest.mark.parametrize(("language", "forms"), [("de", "FILE FILES"), ("tr", "FILES"), ("pl", "FILE FILES FILES")])
def test_qt_plurals_follow_the_target(translated, language, forms):
    source = ts(' numerus="yes"' + message("file(s)", "<numerusform/>"))
    root = etree.fromstring(translated(".ts", source, upper, language).encode())
    assert [form.text for form in root.iter("numerusform")] == forms.split() and root.get("language") == language


def test_qt_merges_and_keeps_what_has_vanished(translated):
    kept = message("a", "mine", "", "\n        <translatorcomment>why</translatorcomment>")
    result = translated(".ts", ts(message("a"), message("b")), upper, earlier=ts(kept, message("c", "old", "")))
    assert result == ts(kept, message("b", "B"), message("c", "old", ' type="vanished"'))
    assert translated(".ts", ts(message("a"), message("b")), backwards, earlier=result) == result


def unit(value, state="translated"):
    return {"stringUnit": {"state": state, "value": value}}


def plural(**forms):
    return {"variations": {"plural": forms}}


CATALOGUE = {
    "sourceLanguage": "en",
    "strings": {
        "Name": {"shouldTranslate": False},
        "Open": {},
        "Save": {"comment": "c", "localizations": {"fr": unit("Enregistrer"), "ru": unit("Сохранить")}},
        "n": {"localizations": {"en": plural(one=unit("%d file"), other=unit("%d files"))}},
    },
    "version": "1.0",
}


def test_a_string_catalogue_gains_a_language_and_keeps_the_others(translated):
    source = json.dumps(CATALOGUE, indent=2, separators=(",", " : "), ensure_ascii=False)
    russian = translated(".xcstrings", source, upper, "ru")
    strings = json.loads(translated(".xcstrings", source, upper, "ja", earlier=russian))["strings"]
    assert strings["Name"] == CATALOGUE["strings"]["Name"] and '"comment" : "c"' in russian
    assert strings["Open"]["localizations"] == {"ja": unit("OPEN", "needs_review"), "ru": unit("OPEN", "needs_review")}
    assert strings["Save"]["localizations"]["ru"] == unit("Сохранить")
    one, many = unit("%D FILE", "needs_review"), unit("%D FILES", "needs_review")
    assert strings["n"]["localizations"]["ru"] == plural(one=one, few=many, many=many, other=many)
    assert strings["n"]["localizations"]["ja"] == plural(other=many)
    assert translated(".xcstrings", source, backwards, "ru", earlier=russian) == russian


def test_a_broken_catalogue_is_refused_with_the_place(translated):
    with pytest.raises(TolkaError, match="strings: a: localizations"):
        translated(".xcstrings", '{"sourceLanguage": "en", "strings": {"a": {"localizations": 1}}}', upper)


def test_both_are_corpora(tmp_path):
    (tmp_path / "a.ts").write_text(ts(message("a", "x", ""), message("b", "y"), message("c", "z", ' type="vanished"')))
    assert [pair[:2] for pair in open_corpus([tmp_path / "a.ts"], "en", "de")] == [("a", "x"), ("b", "")]
    (tmp_path / "a.xcstrings").write_text(json.dumps(CATALOGUE))
    pairs = open_corpus([tmp_path / "a.xcstrings"], "en", "fr")
    assert [pair[:2] for pair in pairs if pair.target] == [("Save", "Enregistrer")]
