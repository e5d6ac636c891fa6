"""Quantities, names and the other doubts: right translations stand, and wrong ones are mended or flagged."""

import pytest

from tolka.translation.flags import Tally
from tolka.translation.safeguards.locales import number_words
from tolka.translation.safeguards.quantities import differences


def differ(source, target, language):
    return differences(source, target, number_words("en"), number_words(language)).size


@pytest.mark.parametrize(
    "source, target, language",
    [
        ("at 8:15 pm", "um 20:15 Uhr", "de"),
        ("at 8:15 pm", "à 20 h 15", "fr"),
        ("at 8 p.m.", "um 20.00 Uhr", "de"),
        ("at 8 pm", "um 8 Uhr abends", "de"),
        ("at 9:00", "um 9 Uhr", "de"),
        ("the 1980s", "les années 80", "fr"),
        ("the 1980s", "die achtziger Jahre", "de"),
        ("on 12/25/2020", "am 25.12.2020", "de"),
        ("on 12/25/2020", "am 25. Dezember 2020", "de"),
        ("on March 3, 2020", "am 03.03.2020", "de"),
        ("$3,400.25", "3 400,25 dollars", "fr"),
        ("$3,400.25", "$3,400.25", "de"),
        ("£2.5bn", "2,5 Milliarden Pfund", "de"),
        ("5 million krone", "5 Mio. Kronen", "de"),
        ("between $325 million and $340 million", "entre 325 et 340 millions de dollars", "fr"),
        ("35,000 people", "3万5000人", "ja"),
        ("aged 9 at -3", "neunjährig bei minus drei", "de"),
        ("twelve men", "12 Männer", "de"),
        ("the 19th century", "le XIXe siècle", "fr"),
        ("90 feet at 50 mph", "90 Fuß bei 50 Meilen pro Stunde", "de"),
        ("version 1.2.3", "Version 1.2.3", "de"),
        ("9 boys", "bederatzi mutil", "eu"),
        ("2027", "२०२७", "hi"),
        ("9" * 5000, "9" * 5000, "de"),
    ],
    ids=lambda value: value[:20],
)
def test_a_quantity_may_take_the_targets_form(source, target, language):
    assert not differ(source, target, language)


@pytest.mark.parametrize(
    "source, target",
    [
        ("at 8:15 pm", "um 8:15 Uhr"),
        ("at 8:15 pm", "um 20:50 Uhr"),
        ("$3,400.25", "$3.400.25"),
        ("1,500 men", "1,5 Männer"),
        ("2.5 metres", "25 Meter"),
        ("-3 degrees", "3 Grad"),
        ("10⁶ cells", "106 Zellen"),
        ("$900", "900 Euro"),
        ("it costs 900", "es kostet 900 Euro"),
        ("90 feet", "90 Meter"),
        ("5 hours", "5 Minuten"),
        ("2 billion", "2 Billionen"),
        ("9 boys", "Jungen"),
        ("some boys", "13 Jungen"),
        ("9" * 40, "9" * 39 + "8"),
    ],
)
def test_a_changed_quantity_is_caught(source, target):
    assert differ(source, target, "de")


@pytest.mark.parametrize(
    "source, beam, expected, flags",
    [
        ("It is 90 feet tall.", ["Er ist 90 Meter hoch.", "Er ist 90 Fuß hoch."], "Er ist 90 Fuß hoch.", []),
        ("It is 90 feet tall.", ["Er ist 90 Meter hoch."], "Er ist 90 Fuß hoch.", ["repaired"]),
        ("It costs 1,299.50 euros.", ["Es kostet 1.229,50 Euro."], "Es kostet 1.299,50 Euro.", ["repaired"]),
        ("It has 2 billion cells.", ["Es hat 2 Millionen Zellen."], "Es hat 2 Milliarden Zellen.", ["repaired"]),
        ("It ends at 3:30 pm.", ["Es endet um 15.00 Uhr."], "Es endet um 15:30 Uhr.", ["repaired"]),
        ("It cost $325 million.", ["Es kostete 375 Mio. Dollar."], "Es kostete 325 Mio. Dollar.", ["repaired"]),
        ('"It is late," he told us.', ['Es ist spät", sagte er.'], '"Es ist spät", sagte er.', []),
        ("Some boys are here.", ["13 Jungen sind hier."], "13 Jungen sind hier.", ["quantity"]),
        ("We had to wait for it.", ["We had to wait for it."], "We had to wait for it.", ["untranslated"]),
        ("We had to wait for it.", ["We had to wait for it.", "Wir mussten warten."], "Wir mussten warten.", []),
        ("We had to wait for it.", [""], "We had to wait for it.", ["untranslated"]),
        ("Information", ["Information", "Unterrichtung"], "Information", ["untranslated"]),
    ],
)
def test_another_hypothesis_comes_before_an_edit_and_an_edit_before_a_flag(scripted, source, beam, expected, flags):
    (result,) = scripted(lambda _: beam).translations([source], "de")
    assert (result.text, result.flags) == (expected, flags)
    assert result.sentences[0].flags == flags


def test_a_copy_is_tried_again_another_way(scripted):
    translator = scripted(lambda text: '"Wir mussten warten".' if text.startswith('"') else text)
    assert translator.translate("We had to wait.", "de") == "Wir mussten warten."


def test_a_made_up_name_is_mended_and_a_dropped_clause_is_flagged(t5):
    def unsure(text):
        tokens = t5.vocabulary.target.encode(text)

        def search(jobs, settings, align):
            forced = [job._replace(prefix=tokens, limit=len(tokens)) for job in jobs]
            return t5.engine.search(forced, settings, align)

        return t5.routed(search, lambda: None)

    source = "A man named Krzyzewski sings."
    (garbled,) = unsure("Ein Mann namens Kzyrzwoski singt.").translations([source], "de")
    assert garbled.text == "Ein Mann namens Krzyzewski singt." and "repaired" in garbled.flags
    assert (
        unsure("Wir öffnen nicht an Samstagen.")
        .translate("We do not open on Saturdays.", "de")
        .endswith("nicht an Samstagen.")
    )
    (dropped,) = unsure("Er ging nach Hause.").translations(
        ["He went home, because it was late and he felt very tired."], "de"
    )
    assert dropped.flags == ["omission"]


def test_flags_are_counted_by_sentence(scripted):
    tally = Tally()
    german = {"It is late.": "Es ist spät.", "Some boys came.": "Es kamen 13 Jungen."}
    for result in scripted(lambda text: german.get(text, text)).translations(
        ["It is late. Some boys came.", "", "Go on."], "de"
    ):
        tally.add(result)
    assert tally.summary() == "2 of 3 sentences flagged (1 quantity, 1 untranslated)"
