import random
import re
from types import SimpleNamespace

import pytest
from tiny import loaded, tiny_network

import tolka
from tolka.corpus.phrasebook import phrasebook
from tolka.settings import Loading
from tolka.storage.locating import open_model
from tolka.text.decoding import read_lines
from tolka.text.vocabulary import split_words
from tolka.translation.result import Translation
from tolka.translation.translator import Translator, _joined

ITEMS = [
    "https://example.org/a_(b)?x=1&y=2",
    "www.example.com/path",
    "help@example.org",
    "%s",
    "%1$s",
    "%(count)d",
    "%.2f",
    "{name}",
    "{0}",
    "{{folder}}",
    "${HOME}",
    "$USER",
    "{n, plural, one {# file. Yes} other {# files}}",
    "👍",
    "👩‍👩‍👧",
    "🇫🇷",
    "संगीत",
    "東京",
    "</s>",
    "<unk>",
    "\ufffc",
]
NUMBERS = ["4400017755", "1,299.50", "2027"]
ENGLISH = [
    "The order is late and we are sorry.",
    "Two dogs play in the snow",
    "Please read this before you write to us!",
]


@pytest.fixture(scope="module")
def t5():
    return tolka.load("google-t5/t5-small", threads=1)


@pytest.fixture(scope="module")
def small(demo_model):
    return tolka.load(demo_model, threads=1)


@pytest.fixture(scope="module", params=["t5", "trained", "untrained lstm", "untrained transformer"])
def any_model(request, t5, small, demo_model):
    """A function that translates, and sentences for it. The guarantees hold even for random weights."""
    if request.param == "t5":
        return lambda texts, **options: t5.translations(texts, "de", **options), ENGLISH
    translator = small
    if request.param != "trained":
        model = open_model(demo_model)
        network = tiny_network(request.param.split()[1], model.network.sizes)
        model = loaded(network, model.vocabulary, **model.description.model_dump(exclude={"design"}))
        translator = Translator([model], Loading(threads=1))
    return translator.translations, [basque for basque, _ in phrasebook(9)[0]]


def test_sentences_of_an_unspaced_script_get_spaces_between_their_translations():
    text, spans = "来た。見た!勝った。", [(0, 3), (3, 6), (6, 10)]
    parts = [SimpleNamespace(span=span, results=[Translation("Yes.")]) for span in spans]
    assert _joined(text, parts, 1).text == "Yes. Yes. Yes."


def mixture(draw, sentences):
    words, items = (
        " ".join(draw.sample(sentences, draw.randint(1, 2))).split(),
        draw.sample(ITEMS + NUMBERS, draw.randint(1, 5)),
    )
    for item in items:
        words.insert(draw.randint(0, len(words)), item)
    return " ".join(words), items


@pytest.mark.parametrize("tokens", [False, True])
def test_every_protected_item_comes_out_once(any_model, tokens):
    translate, sentences = any_model
    draw = random.Random(tokens)
    cases = [mixture(draw, sentences) for _ in range(30)]
    for (source, items), result in zip(cases, translate([source for source, _ in cases], tokens=tokens), strict=True):
        for item in items:
            if item in NUMBERS:
                assert re.sub(r"\D", "", result.text).count(re.sub(r"\D", "", item)) == 1, (source, result.text)
            else:
                assert result.text.count(item) == 1, (source, result.text)
                if item[-1].isalnum() and item.isascii():
                    assert not re.search(re.escape(item) + r"[\w/]", result.text), (source, result.text)
        for token in result.tokens:
            assert result.text[slice(*token.span)].strip() == result.text[slice(*token.span)] != ""
            assert token.source is None or 0 <= token.source[0] <= token.source[1] <= len(source)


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
        (result,) = translate([sentence], glossary={first.upper(): "red horse", last: "Ωmega"})
        assert "red horse" in result.text and result.text.count("Ωmega") == 1


def test_a_glossary_term_lands_in_its_place(t5, tmp_path):
    (tmp_path / "terms.csv").write_text("de;en\nKläffer;dog\n;\nGrünanlage;park\n\n", encoding="utf-8")
    result = t5.translate("The dog sleeps in the park.", "de", glossary=tmp_path / "terms.csv")
    assert re.fullmatch(r"D\w+ Kläffer \w+ in der Grünanlage\.", result)


def test_layout_is_kept(small):
    one, two = small.translate(["Ogia nahi dut.", "Ez dugu kafea nahi."])
    assert (
        small.translate("  Ogia nahi dut.  Ez dugu kafea nahi.\r\n\n--\n\tOgia nahi dut. ")
        == f"  {one}  {two}\r\n\n--\n\t{one} "
    )
    assert small.translate(["", "  ", "12 + 3", "https://example.org 👍"]) == [
        "",
        "  ",
        "12 + 3",
        "https://example.org 👍",
    ]
    assert small.translate("OGIA NAHI DUT.") == one.upper()
    assert small.translate("Ogia\u2028nahi\x0cdut.") == one


def test_an_over_long_sentence_is_translated_to_its_end(t5):
    result = t5.translate("the boy sees a red ball and " * 60 + "the girl sings", "de")
    assert "Mädchen" in result and result.count("Junge") > 40


@pytest.mark.parametrize(
    "hostile", ["{" * 20_000, "a@" * 10_000, "http://" + "(" * 20_000, "1," * 10_000, "<a " * 7_000, "👍" * 20_000]
)
def test_long_runs_of_symbols_pass(small, hostile):
    assert small.translate(hostile, beam=1).strip()


def test_the_awkward_lines(shared, t5):
    lines = list(read_lines(shared / "inputs" / "lines.en"))
    out = t5.translate(lines, "de")
    assert out[1:4] == lines[1:4]
    assert out[4] == " ".join(t5.translate(["A dog runs.", "A child laughs.", "Two women sing."], "de"))
    for number, item in [
        (5, "👍"),
        (6, "https://example.org/a_b?x=1&y=2"),
        (6, "help@example.org"),
        (7, "%1$s"),
        (8, "4400017755"),
        (9, "संगीत"),
    ]:
        assert out[number].count(item) == 1
    assert out[10] == t5.translate("Opening hours of the museum", "de").upper()
    assert (
        out[11] == "Menü"
        and out[12].startswith("  E")
        and len(out[13].splitlines()) == 1
        and len(out[14]) > len(lines[14]) / 2
    )


@pytest.mark.parametrize(
    "text", ["मला संगीत आवडते.", "क्‍ष, (नाही)!", "It's 3.5%  \xa0ok", "東京へ行く。", "e\u0301 👩‍👩‍👧 \u0301"]
)
def test_word_splitting_is_reversible(text):
    assert "".join(split_words(text)) == " " + text


def test_words_keep_their_combining_marks():
    assert split_words("मला संगीत आवडते.") == [" मला", " संगीत", " आवडते", "."]
