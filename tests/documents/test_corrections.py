"""Wording that comes from a memory takes the document's formatting."""

import pytest
from documents.stand_ins import backwards, upper

from tolka.documents import translate_html
from tolka.translation.result import Token, TranslatedSentence, Translation


def remembering(wording, tokens=()):
    sentence = TranslatedSentence((0, 0), (0, len(wording)), origin="memory")
    return lambda texts, align: [Translation(wording, tokens=list(tokens), sentences=[sentence]) for _ in texts]


# The model says "today shop the in car red one saw We".
@pytest.mark.parametrize(
    ("corrected", "expected"),
    [
        ("Look: today shop the in car red one saw We", "Look: today <i>shop</i> the in car <b>red</b> one saw We"),
        ("today store the in car crimson one saw We", "today <i>store</i> the in car <b>crimson</b> one saw We"),
        ("today shop the in car very dark one saw We", "today <i>shop</i> the in car <b>very dark</b> one saw We"),
        ("Red today the in car one saw We shops", "<b>Red</b> today the in car one saw We <i>shops</i>"),
    ],
)
def test_formatting_follows_kept_replaced_and_moved_words(corrected, expected):
    page = "We saw one <b>red</b> car in the <i>shop</i> today"
    assert translate_html(page, remembering(corrected), without_memory=backwards) == expected


def test_objects_keep_the_models_order():
    page = "from <code>a</code> up to <code>b</code> now"
    result = translate_html(page, remembering("then \ufffc down up \ufffc from"), without_memory=backwards)
    assert result == "then <code>b</code> down up <code>a</code> from"


def test_objects_go_where_the_corrector_put_them():
    page = "<img id=1> x <img id=2> y <img id=3> z"
    swapped = remembering("X \ufffc Y \ufffc Z", [Token((2, 3), (8, 9), 0.0), Token((6, 7), (4, 5), 0.0)])
    assert translate_html(page, swapped, without_memory=upper) == "<img id=1> X <img id=3> Y <img id=2> Z"


def test_an_object_that_the_corrector_left_out_goes_back_in_its_place():
    result = translate_html("Press <kbd>F1</kbd> for help.", remembering("PRESS FOR AID."), without_memory=upper)
    assert result == "PRESS <kbd>F1</kbd> FOR AID."


def test_plain_wording_costs_no_search():
    assert translate_html("<p>Hello</p>", remembering("Hallo"), without_memory=pytest.fail) == "<p>Hallo</p>"
