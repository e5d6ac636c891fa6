import pytest

from tolka.text.languages import closest, language_code, language_name, language_tag, likely_language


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


@pytest.mark.parametrize(
    ("name", "tag"),
    [
        ("deu_Latn", "de"),
        ("cmn_Hans", "zh-Hans"),
        ("Chinese (Traditional)", "zh-Hant"),
        ("pt_br", "pt-BR"),
        ("Brazilian Portuguese", "pt-BR"),
        ("arb_Arab", "ar"),
        ("ace_Arab", "ace-Arab"),
        ("srp_Cyrl", "sr"),
        ("srp_Latn", "sr-Latn"),
        ("twi_Latn", "tw"),
        ("ROMANCE", None),
    ],
)
def test_tags(name, tag):
    assert language_tag(name) == tag


CHINESE, ARABIC = "yue_Hant cmn cmn_Hant cmn_Hans lzh wuu", "ara_Latn apc ara ary arz"
NLLB = "aka_Latn twi_Latn nno_Latn nob_Latn prs_Arab pes_Arab quy_Latn srp_Cyrl tgl_Latn ind_Latn zho_Hans kor_Hang"


@pytest.mark.parametrize(
    ("wanted", "offered", "found"),
    [
        ("zh", CHINESE, "cmn_Hans"),
        ("Chinese", CHINESE, "cmn_Hans"),
        ("zh-TW", CHINESE, "cmn_Hant"),
        ("zho_Hant", CHINESE, "cmn_Hant"),
        ("cmn", CHINESE, "cmn"),
        ("Cantonese", CHINESE, "yue_Hant"),
        ("ar", ARABIC, "ara"),
        ("ar-EG", ARABIC, "ara"),
        ("ar-Latn", ARABIC, "ara_Latn"),
        ("pt-br", "pt pt_BR", "pt_BR"),
        ("pt", "pt_BR pt", "pt"),
        ("pt-PT", "pt_BR pt", "pt"),
        ("Portuguese (Brazil)", "pt pt_PT pt_BR", "pt_BR"),
        ("no", NLLB, "nob_Latn"),
        ("nb", "nn no", "no"),
        ("tw", NLLB, "twi_Latn"),
        ("fa", NLLB, "pes_Arab"),
        ("Dari", NLLB, "prs_Arab"),
        ("qu", NLLB, "quy_Latn"),
        ("tl", NLLB, "tgl_Latn"),
        ("ko", NLLB, "kor_Hang"),
        ("ms", NLLB, None),
        ("sr-Latn", NLLB, None),
        ("zh-Hant", NLLB, None),
        ("yue", "zh", None),
        ("ca", "es", None),
    ],
)
def test_the_closest_language(wanted, offered, found):
    assert closest(wanted, offered.split()) == found
