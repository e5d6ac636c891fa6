"""Where tags land, shown through HTML."""

import random
import re

import pytest
from documents.stand_ins import backwards, saying, stand_in, upper
from lxml import etree

from tolka.documents import translate_html
from tolka.translation.result import Token, Translation


def generated_sentence(rng, words, depth=0):
    parts = []
    for _ in range(rng.randint(1, 4)):
        number, choice = next(words), rng.random()
        if choice < 0.35 and depth < 3:
            parts.append(f'<b id="b{number}">{generated_sentence(rng, words, depth + 1)}</b>')
        elif choice < 0.45:
            parts.append(f'<img id="i{number}"/>')
        else:
            parts.append(f"word{number}" + rng.choice(["", "", "", f"<!--{number}-->", "<br/>"]))
    return " ".join(parts)


def contents(markup):
    root = etree.fromstring(f'<p id="p">{markup}</p>'.replace("<br/>", " "))
    return {
        element.get("id"): (sorted(" ".join(element.itertext()).lower().split()), element.xpath("ancestor::*/@id"))
        for element in root.iter("p", "b", "img")
    }


@pytest.mark.parametrize("seed", range(3))
def test_tags_follow_their_words_under_a_true_alignment(seed):
    rng = random.Random(seed)
    for _ in range(60):
        markup = generated_sentence(rng, iter(range(10**6))).replace("<br/>", "")
        assert contents(translate_html(markup, stand_in(str.upper, lambda words: words[::-1]))) == contents(markup)


@pytest.mark.parametrize("seed", range(3))
def test_nothing_is_lost_under_any_alignment(seed):
    rng = random.Random(seed)

    def anywhere(span, text):
        start = rng.randrange(len(text))
        return rng.choice([span, None, (start, start + 1)])

    shuffling = stand_in(str.upper, lambda words: rng.sample(words, len(words)), anywhere)
    for _ in range(60):
        markup = generated_sentence(rng, iter(range(10**6)))
        for translate in (shuffling, saying("kurz"), saying("短い文です。")):
            result = translate_html(markup, translate)
            assert sorted(re.findall("<.*?>", result)) == sorted(re.findall("<.*?>", markup))
            assert contents(result).keys() == contents(markup).keys()
        assert contents(translate_html(markup, shuffling))["p"] == contents(markup)["p"]


def attending(source, target, links, gloss=""):
    """Gives `target`, each of whose pieces (split at spaces and at +) attends to the named word of the source."""
    text = target.replace("+", "")
    tokens, position = [], 0
    for piece, link in zip(re.split("[ +]", target), links.split(), strict=True):
        start = text.index(piece, position)
        position = start + len(piece)
        tokens.append(Token((start, position), re.search(re.escape(link), re.sub("<.*?>", "", source)).span(), 0.0))
    return lambda texts, align: [Translation(text, tokens=tokens) if align else Translation(gloss) for _ in texts]


@pytest.mark.parametrize(
    ("source", "target", "links", "expected"),
    [
        ("A <b>red</b> car.", "Une voiture rou+ge+.", "A car red . .", "Une voiture <b>rouge</b>."),
        ("The <b>big old</b> dog.", "Der große alte Hund+.", "The big . dog .", "Der <b>große alte</b> Hund."),
        ("The <b>old</b> dog ran.", "Der alte Hund lief+.", "The dog dog ran .", "Der <b>alte</b> Hund lief."),
        ("I <b>know</b> he is.", "Ich weiß+, er ist+.", "I know know he is .", "Ich <b>weiß</b>, er ist."),
        ("Open the <b>file</b>.", "ファイル+を+開く+。", "file the Open .", "<b>ファイル</b>を開く。"),
        ("See <b>it</b> now", "Sieh a.org/+x,y nun", "See it now now", "Sieh <b>a.org/x,y</b> nun"),
    ],
)
def test_noisy_attention(source, target, links, expected):
    assert translate_html(source, attending(source, target, links)) == expected


@pytest.mark.parametrize(
    ("target", "links", "expected"),
    [
        ("Er darf es nicht tun", "He may it do do", "Er darf es <b>nicht</b> tun"),
        ("Er darf es nicht tun", "He may not not do", "Er darf es <b>nicht</b> tun"),
        ("Nicht er darf es nicht tun", "He He may it do do", "Nicht er darf es <b>nicht</b> tun"),
        ("Er darf es nicht tun", "He not not do do", "Er darf es <b>nicht</b> tun"),
        ("Er darf es nie tun", "He may it not do", "Er darf es <b>nie</b> tun"),
    ],
)
def test_a_short_phrases_own_translation_settles_a_doubt(target, links, expected):
    source = "He may <b>not</b> do it"
    assert translate_html(source, attending(source, target, links, gloss="Nicht.")) == expected


def test_without_attention_names_and_position_decide():
    assert translate_html("We met <b>Maria</b> there.", saying("Maria trafen wir dort.")).startswith("<b>Maria</b> ")
    assert translate_html("one <b>two</b> six", saying("uno dos seis")) == "uno <b>dos</b> seis"


def test_objects_keep_their_identity_when_they_swap():
    assert translate_html("<code>a</code> to <code>b</code>", backwards) == "<code>b</code> to <code>a</code>"


def test_a_literal_object_character_is_text():
    assert translate_html("a \ufffc b <img> c", backwards) == "c <img> b \ufffc a"


def test_an_empty_translation_keeps_the_source():
    assert translate_html("<p>Keep <b>me</b></p>", saying(" ")) == "<p>Keep <b>me</b></p>"


def test_texts_go_in_two_calls_and_only_inline_markup_is_aligned():
    translate = stand_in()
    translate_html("<p>Same<p>Same<p><b>All bold</b><p>Half <b>bold</b>\n  here<p>12<p>run<br>on<br>Stop", translate)
    assert translate.calls == [(["Same", "All bold", "run on", "Stop"], False), (["Half bold here"], True)]


def test_a_row_of_links_is_not_a_sentence():
    assert translate_html("<a>Home</a> | <a>About us</a>", backwards) == "<a>Home</a> | <a>us About</a>"


def test_overlapping_tags_keep_their_order():
    assert re.findall("<.*?>", translate_html("a <b>b <i>c</b> d</i> e", backwards)) == ["<b>", "<i>", "</b>", "</i>"]


def test_spaces_inside_a_tags_ends_survive():
    assert translate_html("x<b> a </b>b <i>c </i><hr>", upper) == "X <b>A</b> B <i>C</i> <hr>"
