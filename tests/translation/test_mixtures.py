"""Seeded mixtures of every kind of part. The guarantees hold for any model, even one with random weights."""

import random
import re

import pytest
from tiny import loaded, tiny_network

from tolka.corpus.phrasebook import phrasebook
from tolka.settings import Loading
from tolka.storage.locating import open_model
from tolka.translation.flags import MEANINGS
from tolka.translation.message import Message, Syntax
from tolka.translation.translator import Translator

COPIES = [
    *("https://example.org/a_(b)?x=1&y=2", "www.example.com/path", "help@example.org", "example.de/hilfe"),
    *("%s", "%1$s", "%(count)d", "%.2f", "{name}", "{0}", "{{folder}}", "${HOME}", "$USER", ":attribute"),
    *(r"D:\Work\notes", "/etc/fstab", "setup.cfg", "first_name", "--dry-run", "@teacher", "#homework", "`ls -l`"),
    *("👍", "👩‍👩‍👧", "🇫🇷", "संगीत", "東京", "</s>", "<unk>", "\ufffc", "10⁶", "¥900", r"\n", "\t"),
]
NUMBERS = ["4400017755", "1,299.50", "2027"]
TAGS = [("<b>", "</b>"), ("<0>", "</0>"), ('<a href="x.html">', "</a>")]
ENGLISH = ["The order is late and we are sorry.", "Two dogs play in the snow", "Please read this before you write!"]


@pytest.fixture(scope="module", params=["t5", "trained", "untrained lstm", "untrained transformer"])
def any_model(request, t5, small, demo_model):
    """A function that translates, and sentences for it."""
    if request.param == "t5":
        return lambda texts, **options: t5.translations(texts, "de", **options), ENGLISH
    translator = small
    if request.param != "trained":
        model = open_model(demo_model)
        network = tiny_network(request.param.split()[1], model.network.sizes)
        model = loaded(network, model.vocabulary, **model.description.model_dump(exclude={"design"}))
        translator = Translator([model], Loading(threads=1))
    return translator.translations, [basque for basque, _ in phrasebook(9)[0]]


def mixture(draw, sentences):
    words = " ".join(draw.sample(sentences, draw.randint(1, 2))).split()
    items, tags = draw.sample(COPIES + NUMBERS, draw.randint(1, 5)), draw.sample(TAGS, draw.randint(0, 2))
    for (opening, closing), index in zip(tags, draw.sample(range(len(words)), len(tags)), strict=True):
        words[index] = opening + words[index] + closing
    for item in items:
        words.insert(draw.randint(0, len(words)), item)
    text = " ".join(words)
    return (f'"{text}"' if draw.random() < 0.2 else text), items, tags


def check(source, items, tags, result):
    text = result.text
    for item in items:
        if item in NUMBERS:
            assert (
                re.sub(r"\D", "", text).count(re.sub(r"\D", "", item).rstrip("0")) == 1 or "quantity" in result.flags
            ), text
        else:
            assert text.count(item) == source.count(item), (source, text)
            if item[-1].isalnum() and item.isascii() and item != r"\n":
                assert not re.search(re.escape(item) + r"[\w/]", text)
    for opening, closing in tags:
        assert text.count(opening) == text.count(closing) == 1 and text.index(opening) < text.index(closing)
    for token in result.tokens:
        assert text[slice(*token.span)].strip() == text[slice(*token.span)] != ""
        assert token.source is None or 0 <= token.source[0] <= token.source[1] <= len(source)
    ends = [end for sentence in result.sentences for end in sentence.span]
    assert ends == sorted(ends) and ends[-1] <= len(text)
    assert set(result.flags) <= set(MEANINGS) and 0 <= result.confidence <= 1


@pytest.mark.parametrize("seed, options", [(0, {"tokens": False}), (1, {"n_best": 2}), (2, {"sample": True})])
def test_every_part_comes_out_once(any_model, seed, options):
    translate, sentences = any_model
    draw = random.Random(seed)
    cases = [mixture(draw, sentences) for _ in range(12)]
    for case, result in zip(cases, translate([source for source, _, _ in cases], **options), strict=True):
        check(*case, result)


@pytest.mark.parametrize("syntax", [Syntax.TEXT, Syntax.MESSAGE | Syntax.STRICT_PRINTF])
def test_every_part_survives_a_model_that_drops_repeats_and_swaps_words(scripted, syntax):
    draw = random.Random(3)

    def careless(text):
        words = text.upper().split()
        return " ".join(draw.choices(words, k=len(words)) if draw.random() < 0.5 else words)

    cases = [mixture(draw, ENGLISH) for _ in range(300)]
    results = scripted(careless).translations([Message(source, syntax) for source, _, _ in cases], "de")
    for case, result in zip(cases, results, strict=True):
        check(*case, result)


def test_any_soup_of_syntax_is_translated_without_an_error(shouting):
    draw = random.Random(4)
    bits = [
        *COPIES,
        *sum(TAGS, ()),
        *"{}%#'\"()&_.,:\n \u00ad1",
        "word",
        " and ",
        "  ",
        "{n, plural, one {a} other {b}}",
    ]
    for syntax in (Syntax.TEXT, Syntax.MESSAGE | Syntax.STRICT_ICU | Syntax.NUMBERED):
        texts = ["".join(draw.choices(bits, k=draw.randint(1, 12))) for _ in range(400)]
        results = shouting.translations([Message(text, syntax) for text in texts], "de", reflow=syntax is Syntax.TEXT)
        for text, result in zip(texts, results, strict=True):
            assert all(result.text.count(item) == text.count(item) for item in ("\ufffc", "👍", "<unk>", "<0>")), text


def test_positional_placeholders_keep_their_order(any_model):
    translate, sentences = any_model
    for result in translate([f"%s {sentence.replace(' ', ' %d ', 1)} {{}}" for sentence in sentences]):
        assert re.findall(r"%s|%d|\{\}", result.text) == ["%s", "%d", "{}"]


def test_no_output_is_empty_or_runs_away(any_model):
    translate, _ = any_model
    for result in translate(["a", "Menu", "ez", "e e", "Ok."]):
        assert result.text.strip() and not re.search(r"(\S+ )\1{3}", result.text)


def test_glossary_terms_appear(any_model):
    translate, sentences = any_model
    for sentence in sentences[:3]:
        first, *_, last = sentence.rstrip(".?!").split()
        (result,) = translate([sentence], glossary={first.lower(): "red horse", last: "Ωmega"})
        assert "red horse" in result.text.lower() and result.text.count("Ωmega") == 1
