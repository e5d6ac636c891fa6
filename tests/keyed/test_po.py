import shutil
import subprocess

import polib
import pytest
from documents.stand_ins import upper

from tolka.errors import TolkaError
from tolka.translation.message import Syntax
from tolka.translation.result import Translation

TEMPLATE = r"""#, fuzzy
msgid ""
msgstr ""
"Project-Id-Version: demo\n"
"Language: \n"
"Content-Type: text/plain; charset=CHARSET\n"
"Plural-Forms: nplurals=INTEGER; plural=EXPRESSION;\n"

#. for translators
#: a.c:1
#, c-format
msgid "%s has %d%% left"
msgstr ""

#, python-format
msgid "%s has %d items"
msgstr ""

#, python-brace-format
msgctxt "mail"
msgid "\nDear {name},\n\n\tRead <a href=\"{url}\">this page</a> now\n"
msgstr ""

#, c-format
msgid "One file"
msgid_plural "%d files"
msgstr[0] ""
msgstr[1] ""

#~ msgid "Old"
#~ msgstr ""
"""
POLISH = r"""msgid ""
msgstr ""
"Language: pl\n"
"Content-Type: text/plain; charset=ISO-8859-2\n"
"Plural-Forms: nplurals=3; plural=n==1 ? 0 : n<5 ? 1 : 2;\n"

msgid "are"
msgstr "są"

msgid "new"
msgstr ""
"""


def test_messages_go_whole_with_their_syntax_and_come_back_fuzzy(translated):
    c, python, mail, _, old = polib.pofile(translated(".pot", TEMPLATE, upper))
    assert (c.msgstr, c.comment, c.occurrences) == ("%S HAS %D%% LEFT", "for translators", [("a.c", "1")])
    assert mail.msgstr.startswith("\nDEAR") and mail.msgstr.endswith("NOW\n")
    assert all(entry.fuzzy for entry in (c, python, mail)) and old.obsolete and not old.msgstr
    extras = [(message.syntax & ~Syntax.MESSAGE, message.count) for message in translated.messages]
    numbered = Syntax.STRICT_PRINTF | Syntax.NUMBERED
    assert extras == [
        (numbered, None),
        (Syntax.STRICT_PRINTF, None),
        (Syntax.STRICT_BRACES, None),
        (numbered, 1),
        (numbered, 5),
    ]


def test_credits_contexts_and_guesses(translated):
    text = (
        'msgid "translator-credits"\nmsgstr ""\n\nmsgctxt ""\nmsgid "Open"\nmsgstr "Auf"\n\nmsgid "Open"\nmsgstr ""\n\n'
        '#, fuzzy\n#| msgid "Delete"\nmsgid "Keep"\nmsgstr "Löschen"\n\n#, fuzzy\nmsgid "Draft"\nmsgstr "Entwurf"\n\n'
        'msgid "a\\033b\fc"\nmsgstr ""\n'
    )
    result = translated(".po", text, lambda texts, tokens: [Translation(f"x {text}") for text in texts])
    assert 'msgid "a\\033b\fc"\nmsgstr "x a\\033b\\fc"' in result and "#|" not in result
    entries = polib.pofile(result.replace("\f", " "))
    assert [entry.msgstr for entry in entries[:5]] == ["", "Auf", "x Open", "x Keep", "Entwurf"]


def test_an_earlier_output_keeps_its_header_notes_and_spelling(translated):
    header = POLISH.partition("\n\n")[0].replace("ISO-8859-2", "UTF-8")
    earlier = f'{header}\n\n# mine\n#: a.c:1\nmsgid "a"\nmsgstr "" "x"\n'.replace('"" "x"', '""\n"x"')
    earlier += '\nmsgid "gone"\nmsgstr "y"\n\n#~ msgid "back"\n#~ msgstr "z"\n'
    template = '#: a.c:2\nmsgid "a"\nmsgstr ""\n\nmsgid "new"\nmsgstr ""\n\nmsgid "back"\nmsgstr ""\n'
    assert translated(".po", template, upper, "pl", earlier) == (
        f'{header}\n\n# mine\n#: a.c:2\nmsgid "a"\nmsgstr ""\n"x"\n\n#, fuzzy\nmsgid "new"\nmsgstr "NEW"\n\n'
        'msgid "back"\nmsgstr "z"\n\n#~ msgid "gone"\n#~ msgstr "y"\n'
    )
    with pytest.raises(TolkaError, match=r"out\.po holds translations into pl"):
        translated(".po", template, upper, "de", earlier)


@pytest.mark.parametrize(
    ("language", "forms"), [("de", "1n"), ("fr", "1n"), ("ja", "n"), ("zh", "n"), ("ru", "nnn"), ("ar", "n1nnnn")]
)
def test_plural_forms_follow_the_target(translated, language, forms):
    catalogue = polib.pofile(translated(".po", TEMPLATE, upper, language))
    assert catalogue.metadata["Language"] == language
    assert catalogue.metadata["Plural-Forms"].startswith(f"nplurals={len(forms)};")
    assert list(catalogue[3].msgstr_plural.values()) == [{"1": "ONE FILE", "n": "%D FILES"}[form] for form in forms]


@pytest.mark.skipif(not shutil.which("msgfmt"), reason="needs gettext's msgfmt")
@pytest.mark.parametrize("language", ["de", "ru", "zh"])
@pytest.mark.parametrize("text", [TEMPLATE, TEMPLATE.partition("\n\n")[2]], ids=["header", "no header"])
def test_msgfmt_accepts_even_the_fuzzy_entries(translated, language, text):
    result = translated(
        ".po", text.encode(), lambda texts, _: [Translation(f'{each} "\\ x') for each in texts], language
    )
    check = subprocess.run(["msgfmt", "--check", "--use-fuzzy", "-o", "-", "-"], input=result, capture_output=True)
    assert check.returncode == 0, check.stderr


def test_existing_translations_are_kept(translated):
    result = translated(".po", POLISH.encode("iso-8859-2"), upper, "pl").decode()
    assert result == POLISH.replace("ISO-8859-2", "UTF-8").replace('msgid "new"\nmsgstr ""', "{}").format(
        '#, fuzzy\nmsgid "new"\nmsgstr "NEW"'
    )


@pytest.mark.parametrize(
    ("text", "language", "message"),
    [
        (POLISH, "de", "translations into pl"),
        (POLISH + 'msgid "open\n', "pl", "line 12"),
        (POLISH + '\nmsgid "are"\nmsgstr ""\n', "pl", "line 13: .*twice"),
        (POLISH + '\nmsgid "a"\nmsgid_plural "b"\nmsgst\n', "pl", "line 15"),
        ('msgid "a"\nmsgstr[0] ""\n', "pl", "line 1"),
        (TEMPLATE, None, "plural rule is unknown"),
    ],
)
def test_refusals(translated, text, language, message):
    with pytest.raises(TolkaError, match=message):
        translated(".po", text, upper, language)
