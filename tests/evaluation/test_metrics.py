import random

import pytest
from sacrebleu.metrics import BLEU, CHRF, TER
from sacrebleu.significance import PairedTest

from tolka.errors import TolkaError
from tolka.evaluation.metrics import (
    METRICS,
    choose_tokeniser,
    confidence_interval,
    measure,
    paired_bootstrap,
    score,
    scores_by_length,
    sentence_scores,
)
from tolka.text.decoding import read_lines


def made_up(seed, count=40, longest=15):
    generator = random.Random(seed)
    return [" ".join(generator.choices("abcdef", k=generator.randint(0, longest))) for _ in range(count)]


def values(measurement):
    return [sentence.value for sentence in sentence_scores(measurement)]


def test_worked_sentence_bleu():
    expected = {
        "After lunch , he went to the gym .": 100,
        "Turtles are great animals to the gym .": 34.572,
        "After he had lunch , he went to the gym .": 69.893,
        "After lunch , he went to the pizzeria .": 75.062,
        "Before lunch , he went to the gym .": 86.334,
    }
    references = [["After lunch , he went to the gym ."] * 5, ["He went to the gym after lunch ."] * 5]
    assert values(measure(list(expected), references)["bleu"]) == pytest.approx(list(expected.values()), abs=0.001)


def test_a_short_perfect_sentence_scores_100():
    (sentence,) = sentence_scores(measure(["Run !"], [["Run !"]])["bleu"])
    assert sentence.value == pytest.approx(100)
    assert "eff:yes" in sentence.signature


@pytest.mark.parametrize(
    ("system", "references", "official"),
    [
        ("en-de.hyp.OpenNMT.de.gz", ["en-de.ref.A.de.gz"], 35.685),
        ("en-de.hyp.OpenNMT.de.gz", ["en-de.ref.A.de.gz", "en-de.ref.B.de.gz"], 48.399),
        ("en-de.hyp.PROMT.de.gz", ["en-de.ref.A.de.gz"], 36.117),
        ("en-de.hyp.PROMT.de.gz", ["en-de.ref.A.de.gz", "en-de.ref.B.de.gz"], 48.972),
        ("en-zh.hyp.HuaweiTSC.zh", ["en-zh.ref.A.zh"], 49.737),
    ],
)
def test_official_wmt22_bleu(shared, system, references, official):
    hypotheses, *lines = (list(read_lines(shared / "data" / "wmt22" / name)) for name in (system, *references))
    assert score(hypotheses, lines, metrics=["bleu"])["bleu"].value == pytest.approx(official, abs=0.001)


@pytest.mark.parametrize(("name", "metric"), [("bleu", BLEU), ("chrf", CHRF), ("ter", TER)])
def test_scores_and_signatures_are_sacrebleus(name, metric):
    hypotheses, references, theirs = made_up(0), [made_up(1), made_up(2)], metric()
    ours = score(hypotheses, references, metrics=[name])[name]
    assert ours.value == pytest.approx(theirs.corpus_score(hypotheses, references).score)
    assert ours.signature == str(theirs.get_signature())


def test_ter_is_sacrebleus_on_shuffled_and_cut_copies():
    rng, pairs = random.Random(0), []
    for length in [*range(2, 30), 45, 60]:
        reference = [f"w{rng.randrange(2 * length)}" for _ in range(length)]
        cuts = sorted(rng.choices(range(length), k=4))
        phrases = [reference[start:end] for start, end in zip([0, *cuts], [*cuts, length], strict=True)]
        pairs.append((" ".join(word for phrase in rng.sample(phrases, 4) for word in phrase), " ".join(reference)))
    hypotheses, references = zip(*pairs, strict=True)
    expected = [TER().sentence_score(hypothesis, [reference]).score for hypothesis, reference in pairs]
    assert values(measure(hypotheses, [references], metrics=["ter"])["ter"]) == pytest.approx(expected)


def test_ter_is_sacrebleus_at_the_edges_of_its_beam_and_shift_limits():
    words = [f"w{number}" for number in range(120)]
    pairs = [
        ("", "a b"),
        ("a b", ""),
        ("", ""),
        ("w100 w3", " ".join(words)),
        (" ".join(words), "w100 w3"),
        (" ".join(words[35:70] + words[:35]), " ".join(words[:70])),
        *zip(made_up(3, 3, 50), made_up(4, 3, 50), strict=True),
    ]
    hypotheses, references = zip(*pairs, strict=True)
    expected = [TER().sentence_score(hypothesis, [reference]).score for hypothesis, reference in pairs]
    assert values(measure(hypotheses, [references], metrics=["ter"])["ter"]) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("language", "text", "tokeniser"),
    [
        ("German", "Ich liebe Musik.", "13a"),
        ("ru", "Я люблю музыку.", "13a"),
        ("zh-TW", "我在 YouTube 上听音乐。", "zh"),
        ("jpn", "私は音楽が大好きです。", "char"),
        ("ko", "나는 음악을 사랑한다.", "char"),
        ("th", "ฉันรักดนตรี", "char"),
        ("km", "ខ្ញុំស្រឡាញ់តន្ត្រី", "char"),
        ("hi", "मुझे संगीत पसंद है।", "intl"),
        ("ar", "هل تحب الموسيقى؟", "intl"),
        ("no such language", "1 2 3", "13a"),
    ],
)
def test_language_and_script_choose_the_same_tokeniser(language, text, tokeniser):
    assert choose_tokeniser([], language) == choose_tokeniser([text]) == tokeniser


@pytest.mark.parametrize(
    ("hypothesis", "reference"),
    [
        ("我非常喜欢听音乐。", "我非常喜欢听歌。"),
        ("わたしはねこがすきです", "わたしはいぬがすきです"),
        ("ฉันรักดนตรีมาก", "ฉันรักดนตรีจัง"),
    ],
)
def test_a_near_miss_without_spaces_earns_most_of_the_score(hypothesis, reference):
    scores = score([hypothesis], [[reference]], metrics=list(METRICS))
    assert 50 < scores["bleu"].value < 100
    assert 0 < scores["ter"].value < 30


def test_a_danda_is_a_token_of_its_own():
    assert score(["मुझे संगीत पसंद है ।"], [["मुझे संगीत पसंद है।"]])["bleu"].value == pytest.approx(100)


def test_a_length_group_scores_as_its_sentences_do_alone():
    hypotheses, references = made_up(0), made_up(1)
    sources = ["word " * (3 if row % 2 else 12) for row in range(39)] + ["word " * 90]
    short, middle, long = scores_by_length(measure(hypotheses, [references]), sources)
    assert [group[:4] for group in (short, middle, long)] == [
        (1, 5, "words", 19),
        (11, 15, "words", 20),
        (26, 90, "words", 1),
    ]
    assert middle.scores["chrf"] == score(hypotheses[::2], [references[::2]])["chrf"].value


def test_a_source_without_spaces_is_measured_in_characters():
    (group,) = scores_by_length(measure(["a"], [["a"]]), ["私は音楽が大好きです。"])
    assert group[:3] == (11, 15, "characters")


def test_the_bootstrap_agrees_with_sacrebleu():
    system, baseline, references = made_up(0), made_up(1), [made_up(2)]
    test = PairedTest([("baseline", baseline), ("system", system)], {"chrF": CHRF()}, references, test_type="bs")
    theirs = test()[1]["chrF2"][1]
    ours, other = (measure(lines, references)["chrf"] for lines in (system, baseline))
    low, high = confidence_interval(ours)
    assert (high - low) / 2 == pytest.approx(theirs.ci, abs=0.001)
    assert paired_bootstrap(ours, other).p_value == pytest.approx(theirs.p_value)


def test_a_system_does_not_differ_from_itself():
    measured = measure(made_up(0), [made_up(1)])["bleu"]
    assert paired_bootstrap(measured, measured) == (0, 1)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([], [[]]), "nothing to score"),
        ((["a", "b"], [["a"]]), "list of 2 lines"),
        ((["a", "b"], ["ab", "cd"]), "list of 2 lines"),
        ((["a"], [["a"]], None, ["meteor"]), "no metric 'meteor'"),
    ],
)
def test_wrong_arguments_are_refused(arguments, message):
    with pytest.raises(TolkaError, match=message):
        score(*arguments)
