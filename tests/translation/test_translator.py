import math
import pickle
import subprocess
import sys
from dataclasses import replace

import pytest

from tolka.errors import TolkaError
from tolka.text.decoding import read_lines
from tolka.translation.joining import joined
from tolka.translation.message import Message
from tolka.translation.result import Translation
from tolka.translation.safeguards.layout import Segment


def test_layout_is_kept(small):
    one, two = small.translate(["Ogia nahi dut.", "Ez dugu kafea nahi."])
    text = "  Ogia nahi dut.  Ez dugu kafea nahi.\r\n\n--\n\tOgia nahi dut. "
    assert small.translate(text) == f"  {one}  {two}\r\n\n--\n\t{one} "
    wordless = ["", "  ", "12 + 3", "https://example.org 👍"]
    assert small.translate(wordless) == wordless
    assert small.translate("OGIA NAHI DUT.") == one.upper()
    assert small.translate("Ogia\u2028nahi\x0cdut.") == one


def test_sentences_of_an_unspaced_script_get_spaces_between_their_translations():
    segments = [Segment(0, 3, []), Segment(3, 6, []), Segment(6, 10, [])]
    (found,) = joined(Message("来た。見た!勝った。"), Segment(0, 10, []), segments, [[Translation("Yes.")]] * 3, 1)
    assert found.translation.text == "Yes. Yes. Yes." and found.places == [(0, 4), (5, 9), (10, 14)]


def test_each_sentence_has_its_place_and_its_alternatives(t5):
    text = " I love music. The dog runs."
    (result,) = t5.translations([text], "de", n_best=3)
    for sentence in result.sentences:
        (alone,) = t5.translations([text[slice(*sentence.source)]], "de", n_best=3)
        assert result.text[slice(*sentence.span)] == alone.text
        assert [each.text for each in sentence.alternatives] == [each.text for each in alone.alternatives] != []
    assert result.confidence == min(sentence.confidence for sentence in result.sentences)
    assert len({result.text, *(each.text for each in result.alternatives)}) == 3


def test_an_over_long_sentence_is_translated_to_its_end(t5):
    result = t5.translate("the boy sees a red ball and " * 30 + "the girl sings", "de")
    assert "Mädchen" in result and result.count("Junge") > 20


@pytest.mark.parametrize(
    "unit", ["{", "a@", "(", "1,", "<a ", "<b>", "👍", "☃", "0", "{a,plural,one{", '"', "%s ", "\\"]
)
def test_long_runs_of_symbols_pass(small, unit):
    assert small.translate("%" + unit * (10_000 // len(unit)), beam=1).strip()


@pytest.mark.parametrize("prefix", ["Bitte ", "Bitte le", "👍 Unter https://example.org/a ", "Ωmega: "])
def test_a_translation_begins_with_its_prefix(t5, prefix):
    out = t5.translate("Read the news at https://example.org/a today.", "de", prefix=prefix)
    assert out.startswith(prefix) and len(out) > len(prefix) + 8 and "  " not in out
    assert out.count("https://example.org/a") == 1


def test_the_likely_words_after_a_prefix(t5):
    words = t5.next_words("The house is wonderful.", "Das Haus ist ", "de", count=4)
    assert words[0].text == "wunderbar" and len({word.text for word in words}) == 4
    assert [word.probability for word in words] == sorted((word.probability for word in words), reverse=True)


def test_a_memory_is_used_for_a_text_or_a_sentence_and_guides_the_rest(t5):
    memory = {"I love music.": "Musik mag ich.", "The old dog sleeps in the house.": "Der alte Hund ruht im Haus."}
    whole, mixed = t5.translations(
        ["I love music.", "I love music. The old dog sleeps in the park. Go."], "de", memory=memory
    )
    assert (whole.text, whole.origin, whole.confidence) == ("Musik mag ich.", "memory", 1)
    assert mixed.text.startswith("Musik mag ich. Der alte Hund")
    assert [sentence.origin for sentence in mixed.sentences[:2]] == ["memory", "guided"]


def test_an_inspection_shows_the_searches_that_gave_the_translation(t5):
    text = "GOOD MORNING. See www.example.org 👍 today."
    first, second = t5.inspect(text, "de")
    assert first.translation.text == t5.translate(text, "de")
    assert (first.read, second.read, second.source) == ("Good morning.", "See X1 today.", (14, len(text)))
    assert len(second.steps) >= len(second.hypothesis.tokens)


def test_sampling_stays_sampling_when_a_sentence_is_tried_again(t5):
    searches = []

    def search(jobs, settings, align):
        searches.append((settings.sample, [job.demands for job in jobs], [job.seed for job in jobs]))
        return t5.engine.search(jobs, settings, align)

    out = t5.routed(search, lambda: None).translate(
        "Ask {a} for the dog.", "de", sample=True, temperature=3, glossary={"dog": "Köter"}
    )
    assert "{a}" in out and "Köter" in out and len(searches) > 1
    assert all(sample and not any(demands) for sample, demands, _ in searches)
    assert searches[0][2] != searches[1][2]


def test_the_short_way_for_plain_sentences_gives_what_the_long_way_does(t5):
    texts = [
        "A dog runs.",
        "Two men, both tall, don't sing",
        "The room was dirty.",
        "We met twelve Greeks in the UK.",
        "5 cats",
    ]
    short, long = (t5.translations(texts, "de", tokens=tokens) for tokens in (False, True))
    assert short == [replace(each, tokens=[]) for each in long]


def test_a_checkpoint_cancels_before_anything_is_searched(small):
    def leave():
        raise ConnectionAbortedError

    with pytest.raises(ConnectionAbortedError):
        small.routed(lambda *_: pytest.fail("searched"), leave).translate("Ogia nahi dut.")


def test_a_pair_that_cannot_be_scored_gets_nan(small):
    pair = "Ogia nahi dut.", "I want bread."
    scores = small.score([pair, (" ", "I"), ("ez " * 3000, "No."), ("Ez.", ""), pair])
    assert [math.isnan(score) for score in scores] == [False, True, True, True, False]
    assert scores[0] == scores[-1] == pytest.approx(small.score([pair])[0])


def test_a_language_that_the_model_lacks_is_refused(t5):
    with pytest.raises(TolkaError, match="does not translate from"):
        t5.translate("Hola.", "de", source="es")


def test_a_translator_pickles(small):
    assert pickle.loads(pickle.dumps(small)).translate("Ogia nahi dut.") == small.translate("Ogia nahi dut.")


def test_a_plain_sentence_imports_nothing_heavy(small, demo_model):
    small.translate("Ogia nahi dut.")
    heavy = "{'PIL', 'torch', 'babel', 'linkify_it', 'snowballstemmer'}"
    code = f"import sys, tolka; tolka.load(sys.argv[1]).translate('Ogia nahi dut.'); print(set(sys.modules) & {heavy})"
    assert subprocess.run([sys.executable, "-c", code, demo_model], capture_output=True, text=True).stdout == "set()\n"


def test_the_awkward_lines(shared, t5):
    lines = list(read_lines(shared / "inputs" / "lines.en"))
    lines[14] = lines[14][:900]  # still too long to go whole
    out = t5.translate(lines, "de")
    assert out[1:4] == lines[1:4]
    assert out[4] == " ".join(t5.translate(["A dog runs.", "A child laughs.", "Two women sing."], "de"))
    items = ["👍", "https://example.org/a_b?x=1&y=2", "help@example.org", "%1$s", "4400017755", "संगीत"]
    assert all(" ".join(out[5:10]).count(item) == 1 for item in items)
    assert out[10] == t5.translate("Opening hours of the museum", "de").upper()
    assert out[11] == "Menü" and out[12].startswith("  E")
    assert len(out[13].splitlines()) == 1 and len(out[14]) > len(lines[14]) / 2


def test_the_lines_that_were_damaged(shared, t5):
    lines = list(read_lines(shared / "inputs" / "text" / "lines.en"))
    german, french = (dict(enumerate(t5.translate(lines, to), 1)) for to in ("de", "fr"))
    kept = {4: "¥900.", 5: "10⁶", 14: "Kowalczyk", 15: r"D:\Work\Letters", 16: "settings.yaml", 17: "first_name"}
    kept |= {18: "--dry-run", 19: "example.de/help/contact-us", 20: "#homework", 21: r".\n", 22: ":attribute"}
    assert all(item in out[number] for out in (german, french) for number, item in kept.items())
    wanted = {1: "20:15 Uhr", 2: "1980er Jahre", 3: "400,25", 6: "90 Fuß", 23: "<b>rotes</b>", 24: "<0>drei</0>"}
    wanted |= {26: "one {# neue Nachricht} other {# neue Nachrichten}", 27: "warten"}
    assert all(words in german[number] for number, words in wanted.items())
    (doubted,) = t5.translations([lines[27]], "de")
    assert "schmutzig" in doubted.text or doubted.flags
    assert french[25].startswith("%d fichiers") and "<b>rouge</b>" in french[23]
    assert german[8].count(".") + german[8].count("?") == 3 and german[8].count('"') == german[9].count('"') == 2
    assert german[11].count("\t") == 2 and "price" not in german[10]
    plain = t5.translate(["The weather is beautiful today.", "A man rides a red bike on the street"], "de")
    assert [german[12], german[13]] == plain
