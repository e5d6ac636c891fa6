"""What is read as prose, and what is kept from the model."""

import pytest

from tolka.translation.message import Message, Syntax


def message(text, syntax=Syntax.MESSAGE, count=None):
    return Message(text, Syntax.MESSAGE | syntax, count)


@pytest.mark.parametrize(
    "code",
    [
        *(r"C:\Program Files (x86)\tools\new.exe", r"\\server\share", r"docs\notes.txt", "~/bin", "src/lib/", "*.rej"),
        *("s3://bucket/key", "shop.example.co.uk/help", "me@mail.org", "v2.tar.gz", ".gitignore", "README.TXT"),
        *("snake_case", "getElementById", "main()", "std::vector", "key=value", "-v", "--[no-]verify", "--log=%s"),
        *("@teacher", "#homework", "%s/objects", "%<name>s", "%{count}", "%PATH%", "$t(key)", "{% raw %}", "'%s'"),
        *(
            "<file>",
            "<code>let it be</code>",
            "<b>%s</b>",
            "10<sup>6</sup>",
            "&copy;",
            "`make all`",
            "%%(end)",
            r"'\'",
            "m²",
        ),
    ],
)
def test_code_is_copied(shouting, code):
    assert shouting.translate(f"Open {code} now.", "de") == f"OPEN {code} NOW."


@pytest.mark.parametrize(
    "prose", ["and/or", "e.g. this", "at 5 p.m. or so", "so -- or so", "50% of it", "x: y", "(or not)"]
)
def test_prose_is_not_taken_for_code(shouting, prose):
    shouting.translate(f"Open {prose} now.", "de")
    assert shouting.reads[0] == f"Open {prose} now."


@pytest.mark.parametrize(
    "text, sentences",
    [
        ("The price incl. VAT is low. It costs approx. 5 euros.", 2),
        ('"Why?" he wondered.', 1),
        ('"I lost it. Did you see it? It was here."', 3),
        ('He said, "Close it. It is cold."', 2),
        ('I liked "Stop! Or I Shoot" very much.', 1),
        ("(It is late. Go home.) Good night.", 3),
        ("<b>It is late. Go</b> home.", 2),
        ("'Stop. Come back,' she told him.", 2),
        ('How are you?" she wondered.', 1),
        ('"Why is this?" I wonder.', 1),
        ('It is "not to be missed.".', 1),
        ("Name\tAge\tHome town", 3),
        (r"Not found.\nTry later.", 2),
        ("- one thing\n- two things", 2),
    ],
)
def test_sentences_are_found_and_their_layout_is_kept(shouting, text, sentences):
    (result,) = shouting.translations([text], "de")
    assert result.text.casefold() == text.casefold()
    assert [sentence.source for sentence in result.sentences] == shouting.split(text)
    assert len(result.sentences) == sentences


def test_words_that_the_model_cannot_read_are_kept_and_flagged(shouting):
    (result,) = shouting.translations(["来た。見た!勝った。"], "de")
    assert (result.text, result.flags, result.confidence) == ("来た。見た!勝った。", ["untranslated"], 0)


def test_a_quotation_keeps_its_own_marks_whatever_the_model_does(scripted):
    german = {'He said, "Close it.': "Er sagte: „Schließ es“.", "It is cold.": "Es ist kalt."}
    assert (
        scripted(german.get).translate('He said, "Close it. It is cold."', "de")
        == 'Er sagte: "Schließ es. Es ist kalt."'
    )


@pytest.mark.parametrize(
    "text, read",
    [
        ("The wea\u200bther is beau\u00adtiful.", "The weather is beautiful."),
        ("OPENING HOURS OF THE MUSEUM", "Opening hours of the museum"),
        ("A Man Named Kowalczyk Rides A Bike In Berlin", "A man named Kowalczyk rides a bike in Berlin"),
        ("We met Bill in the White House today.", "We met Bill in the White House today."),
        ("Former Gestapo Chief Buried in Jewish Cemetery", "Former Gestapo Chief Buried in Jewish Cemetery"),
        ("%d files and {name}", "37 files and X1"),
        ("%s: cannot open it: %s", "cannot open it"),
        ("Tom &amp; Jerry got 50%% off", "Tom & Jerry got 50% off"),
    ],
)
def test_what_the_model_reads(shouting, text, read):
    shouting.translate(text, "de")
    assert shouting.reads[0] == read


def test_an_acronym_in_a_script_without_case_is_not_capitals():
    from tolka.translation.safeguards.casing import is_in_capitals

    assert is_in_capitals("NHK NEWS") and not is_in_capitals("私はNHKBのニュースを見ます。")


@pytest.mark.parametrize(
    "label, written, expected",
    [
        ("_Save changes", "Neues speichern", "Neues _speichern"),
        ("Pre_ferences", "Einstellungen", "_Einstellungen"),
        ("E&xit", "Beenden", "&Beenden"),
        ("Select a fo_lder...", "Ordner wählen.", "Ordner wäh_len..."),
        ("_Open %s", "X1 öffnen", "%s ö_ffnen"),
        ("Ask AT&T for first_name", "X1 bei AT&T erfragen", "first_name bei AT&T erfragen"),
    ],
)
def test_a_label_keeps_one_accelerator(scripted, label, written, expected):
    assert scripted(lambda _: written).translate(message(label), "de") == expected


def test_a_help_text_keeps_its_columns_and_its_wrapping(shouting):
    text = "  -q, --quiet      do not show\n                   all the news\n  --log=FILE       write to FILE\n"
    assert shouting.translate(message(text), "de") == text.upper().replace("-Q, --QUIET", "-q, --quiet").replace(
        "LOG", "log"
    )
    assert "do not show all the news" in shouting.reads


def test_only_the_values_of_a_usage_line_are_words(scripted):
    translator = scripted({"File": "Datei", "log it": "protokollieren"}.get)
    assert translator.translate(message("git add [-n] <file>..."), "de") == "git add [-n] <Datei>..."
    assert translator.translate(message("--log=FILE    log it"), "de") == "--log=DATEI   protokollieren"


def test_directives_are_numbered_only_where_the_format_allows(scripted):
    translator = scripted(lambda text: "In X1 fehlen 37 Dateien, 5 %" if "X1" in text else "In fehlen Dateien, 5 %")
    text = "%s: %d files lack in %s, 5 percent"
    numbered = translator.translate(message(text, Syntax.NUMBERED | Syntax.STRICT_PRINTF), "de")
    assert numbered == "%1$s: In %3$s fehlen %2$d Dateien, 5 %%"
    (kept,) = translator.translations([message(text)], "de")
    assert kept.text.index("%d") < kept.text.rindex("%s") and "repaired" in kept.flags


def test_a_plural_form_is_read_with_its_count(scripted):
    translator = scripted({"1 year": "ein Jahr", "5 years": "5 Jahre"}.get)
    forms = [message("%(num)d year", count=1), message("%(num)d years", count=5)]
    assert translator.translate(forms, "de") == ["%(num)d Jahr", "%(num)d Jahre"]


@pytest.mark.parametrize(
    "text, to, expected",
    [
        ("{n, plural, one {# dog} other {# dogs}}", "ro", "{n, plural, one {# DOG} few {# DOGS} other {# DOGS}}"),
        ("{n, plural, =1 {a dog} other {dogs}}", "de", "{n, plural, =1 {A DOG} other {DOGS}}"),
        ("{g, select, f {her {x}} other {his}}", "de", "{g, select, f {HER {x}} other {HIS}}"),
        (
            "Feed {n, plural, =0 {none} one {it} other {#}}.",
            "de",
            "{n, plural, =0 {FEED NONE.} one {FEED IT.} other {FEED #.}}",
        ),
        ("Feed {n, plural, one {it} other {them}} in {x}.", "de", "FEED {n, plural, one {IT} other {THEM}} IN {x}."),
    ],
)
def test_each_branch_is_translated(shouting, text, to, expected):
    assert shouting.translate(text, to) == expected


def test_branches_that_cannot_be_read_are_kept_and_flagged(shouting):
    (result,) = shouting.translations(["{n, plural, one # dog}"], "de")
    assert (result.text, result.flags) == ("{n, plural, one # dog}", ["untranslated"])


def test_reflow_translates_paragraphs_whole_and_wraps_them_again(shouting):
    text = (
        "The box you ordered will be deliv-\nered to the house in\nthe woods.\n\n- one item\n- two items\nYours,\nBob"
    )
    out = shouting.translate(text, "de", reflow=True)
    assert shouting.reads[0] == "The box you ordered will be delivered to the house in the woods."
    assert (
        out
        == "THE BOX YOU ORDERED WILL BE\nDELIVERED TO THE HOUSE IN THE\nWOODS.\n\n- ONE ITEM\n- TWO ITEMS\nYOURS,\nBOB"
    )
    assert shouting.translate(text, "de").count("\n") == text.count("\n")
