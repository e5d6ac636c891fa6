import shutil
import subprocess

import polib
import pytest
from documents.stand_ins import backwards, hostile, upper

from tolka.errors import TolkaError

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


def test_new_translations_are_fuzzy_and_take_the_same_arguments(translated):
    c, python, mail, _, old = polib.pofile(translated(".pot", TEMPLATE, backwards))
    assert (c.msgstr, c.comment, c.occurrences) == ("left %2$d%% has %1$s", "for translators", [("a.c", "1")])
    assert python.msgstr == "items %s has %d"
    assert mail.msgstr == '\n{name}, Dear\n\n\tnow <a href="{url}">page this</a> Read\n'
    assert all(entry.fuzzy for entry in (c, python, mail))
    assert old.obsolete and not old.msgstr


@pytest.mark.parametrize(
    ("language", "forms"), [("de", "1n"), ("fr", "1n"), ("ja", "n"), ("zh", "n"), ("ru", "nnn"), ("ar", "n1nnnn")]
)
def test_plural_forms_follow_the_target(translated, language, forms):
    catalogue = polib.pofile(translated(".po", TEMPLATE, upper, language))
    assert catalogue.metadata["Language"] == language
    assert catalogue.metadata["Plural-Forms"].startswith(f"nplurals={len(forms)};")
    assert list(catalogue[3].msgstr_plural.values()) == [{"1": "ONE FILE", "n": "%d FILES"}[form] for form in forms]


@pytest.mark.skipif(not shutil.which("msgfmt"), reason="needs gettext's msgfmt")
@pytest.mark.parametrize("translate", [backwards, hostile])
@pytest.mark.parametrize("language", ["de", "ru", "zh"])
@pytest.mark.parametrize("text", [TEMPLATE, TEMPLATE.partition("\n\n")[2]], ids=["header", "no header"])
def test_msgfmt_accepts_even_the_fuzzy_entries(translated, translate, language, text):
    result = translated(".po", text.encode(), translate, language)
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
        ('msgid "a"\nmsgstr[0] ""\n', "pl", "line 2"),
        (TEMPLATE, None, "plural rule is unknown"),
    ],
)
def test_refusals(translated, text, language, message):
    with pytest.raises(TolkaError, match=message):
        translated(".po", text, upper, language)
