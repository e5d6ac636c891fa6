import re

import pytest

from tolka.translation.glossary import Glossary

TERMS = {"IT": "EDV", "widget": "Steuerelement", "log in": "anmelden", "log": "Protokoll", "university": "Hochschule"}


@pytest.mark.parametrize(
    "text, found",
    [
        ("It is cold, is it not?", []),
        ("Ask the IT staff.", ["IT"]),
        ("Widgets and a widget's name", ["Widgets", "widget"]),
        ("Log in to see the logs.", ["Log in", "logs"]),
        ("The logo of the universe", []),
        ("Two universities", ["universities"]),
        ("An apple from Apple", ["Apple"]),
    ],
)
def test_terms_are_found_as_a_reader_would(text, found):
    occurrences = Glossary(TERMS | {"Apple": "Apple"}).find(text, "en")
    assert [text[slice(*each.span)] for each in occurrences] == found


@pytest.mark.parametrize(
    "choices, translation, count",
    [
        (["Datei", "Akte"], "Die Akten und der Dateiname.", 2),
        (["anmelden"], "Melden Sie sich erneut an.", 1),
        (["anmelden"], "Sie sind angemeldet.", 1),
        (["anmelden"], "Melden Sie den Fehler.", 0),
        (["rotes Pferd"], "mit dem roten Pferd", 1),
        (["Art"], "Der Garten", 0),
    ],
)
def test_any_form_of_any_translation_satisfies_a_term(choices, translation, count):
    assert Glossary.count(choices, translation, "de") == count


def test_a_term_lands_in_its_place(t5, tmp_path):
    (tmp_path / "terms.csv").write_text("de;en\nKläffer;dog\n;\nGrünanlage;park\nGarten;park\n\n", encoding="utf-8")
    result = t5.translate("The dog sleeps in the park.", "de", glossary=tmp_path / "terms.csv")
    assert re.fullmatch(r"D\w+ Kläffer \w+ in der Grünanlage\.", result)


def test_a_sentence_is_not_wrecked_for_a_term(scripted):
    translator = scripted(lambda text: "Bitte anmelden wieder" if "anmelden" in text else "Loggen Sie sich neu ein.")
    (result,) = translator.translations(["Please log in again."], "de", glossary=TERMS)
    assert (result.text, result.flags) == ("Loggen Sie sich neu ein.", ["term"])


def test_a_term_with_letters_that_the_model_lacks_is_found(small):
    assert "Water" in small.translate("Xilofonoa maite dut", glossary={"xilofonoa": "water"})


def test_the_awkward_terms(shared, t5):
    folder = shared / "inputs" / "text"
    out = t5.translate((folder / "terms.en").read_text().splitlines(), "de", glossary=folder / "terms.csv")
    assert "EDV" not in out[0] and "EDV" in out[1] and out[2] == "Sichern Sie die Datei."
    assert "Steuerelemente " in out[3] and re.fullmatch(r"Bitte melden Sie sich \w+ an\.", out[4])
    assert [each.choices for each in t5.glossary(folder / "terms.tbx", "de").find("a file", "en")] == [["Datei"]]
