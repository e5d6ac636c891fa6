import pytest

from tolka.text.languages import language_code, language_name, likely_language


@pytest.mark.parametrize("name", ["German", "DE", "deu", "ger", "de-DE", "de_DE", "Deutsch", "German (Austria)"])
def test_every_spelling_gives_one_code(name):
    assert language_code(name) == "de"


@pytest.mark.parametrize("name", ["", "xx", "summary", "German is hard", "Keine", "und", "mul", "12"])
def test_other_words_give_none(name):
    assert language_code(name) is None


def test_names():
    assert [language_name(code) for code in ("eu", "cmn", "tpi", "xx")] == ["Basque", "Chinese", "Tok Pisin", "xx"]
    assert language_code("Tok Pisin") == "tpi"


def test_a_rare_code_can_be_asked_for_but_is_never_guessed():
    assert language_code("dev") == "dev"
    assert {likely_language(word) for word in ("dev", "val", "txt", "src", "tgt", "tsv", "in")} == {None}
