"""Many directions, unpaired text, teachers and the length of translations, on toy languages."""

import random

import numpy as np
import pytest
import torch
from runs import MACHINE, TINY, at_update, press_ctrl_c, weights
from tiny import sentences, tiny_engine, tiny_network

import tolka
from tolka.corpus.grams import likeness
from tolka.corpus.store import TokenStore
from tolka.search.beam import Job
from tolka.settings import SearchSettings
from tolka.text.vocabulary import learn_vocabulary
from tolka.training import distillation, recipe, run
from tolka.training.data import Lesson, Stores
from tolka.training.glossing import Glosser
from tolka.training.mixture import BALANCE, STAGES, Mixture
from tolka.training.variations import variations
from tolka.translation.translator import Translator

WORDS = {
    "en": "red green blue cat dog bird",
    "de": "rot grün blau katze hund vogel",
    "fr": "rouge vert bleu chat chien oiseau",
}
PHRASES = [("red", "cat", "sits"), ("blue", "cat", "runs"), ("red", "dog", "barks"), ("green", "dog", "sits")]
QUICK = TINY | {"steps": 300, "learning_rate": 0.015, "dropout": 0.0, "safeguards": False}


def rows(count, seed=0):
    draw = random.Random(seed)
    numbers = [draw.sample(range(6), draw.randint(2, 4)) for _ in range(count)]
    return [{name: " ".join(words.split()[at] for at in row) for name, words in WORDS.items()} for row in numbers]


def accuracy(translator, source, target):
    unseen = rows(40, seed=9)
    outputs = translator.translate([row[source] for row in unseen], target, source=source)
    return np.mean([output == row[target] for output, row in zip(outputs, unseen, strict=True)])


def written(path, lines):
    path.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
    return path


@pytest.fixture(scope="module")
def many(tmp_path_factory):
    output = tmp_path_factory.mktemp("many")
    tolka.train(rows(400), output=output, both_ways=True, **QUICK | {"steps": 500})
    return output


def test_one_model_learns_every_direction_and_reports_each(many):
    translator, taught = tolka.load(many), [("en", "de"), ("en", "fr"), ("de", "en"), ("fr", "en")]
    assert translator.description.trained == taught
    assert list(translator.description.training["directions"]) == [">".join(direction) for direction in taught]
    assert all(accuracy(translator, *direction) > 0.85 for direction in [*taught, ("de", "fr")])


@pytest.mark.parametrize("tokens", ["word", "subword"])
def test_a_recurrent_model_is_told_its_target(tmp_path, tokens):
    settings = {name: QUICK[name] for name in (*MACHINE, "safeguards", "width", "batch_tokens", "learning_rate")}
    translator = tolka.train(
        rows(200), output=tmp_path, arch="luong", embedding=16, tokens=tokens, steps=60, **settings
    )
    for language in "de", "fr":
        assert set(translator.translate("red cat", language).split()) <= set(WORDS[language].split())


def test_small_directions_get_more_than_their_share():
    store = TokenStore.write([([3] * 5, [4] * 5)] * 1600 + [([5] * 5, [6] * 5)] * 100)
    lessons = [Lesson(None, None, True, part, []) for part in (range(1600), range(1600, 1700))]
    epoch = Mixture(Stores(store, store, lessons, 0), {}).epoch(0, 1, STAGES[0], [None, None])
    small = sum(epoch.pair(index) == store.pair(1600) for index in range(len(epoch)))
    assert len(epoch) == 1700 and small == pytest.approx(1700 / (1 + 16**BALANCE), abs=1)


@pytest.mark.parametrize("language", ["de", "en"])
def test_a_run_with_unpaired_text_continues_exactly(tmp_path, monkeypatch, caplog, language):
    mono = written(tmp_path / "more.txt", (row[language] for row in rows(200, seed=1)))

    def train(name):
        languages = {"source_language": "en", "target_language": "de"}
        return tolka.train(rows(60), unpaired=mono, output=tmp_path / name, **languages | QUICK | {"steps": 80})

    translator = train("unbroken")
    assert f"unpaired sentences in {'German' if language == 'de' else 'English'}" in caplog.text
    assert "Made" in caplog.text and "Made 0 " not in caplog.text
    assert (translator.source_language, translator.target_languages) == ("en", ["de"])
    at_update(monkeypatch, [19, 30], press_ctrl_c)
    for _ in range(2):
        with pytest.raises(KeyboardInterrupt):
            train("broken")
    train("broken")
    assert torch.equal(weights(tmp_path / "broken"), weights(tmp_path / "unbroken"))


def test_glosses_translate_word_for_word_and_keep_names():
    marathi = dict(zip(WORDS["en"].split(), ["लाल", "हिरवा", "निळा", "मांजर", "कुत्रा", "पक्षी"], strict=True))
    pairs = [(row["en"] + ".", " ".join(map(marathi.get, row["en"].split())) + "।") for row in rows(300)]
    glosser = Glosser(pairs, learn_vocabulary([*pairs, ("7", "7")], "subword", 256).target)
    sources = glosser.sources([target for _, target in pairs], 0)
    found = [set(source.lower().rstrip(".").split()) for source in sources]
    wanted = [set(source.rstrip(".").split()) for source, _ in pairs]
    assert np.mean([len(one & other) / len(one | other) for one, other in zip(found, wanted, strict=True)]) > 0.8
    assert all(source.isascii() for source in sources) and "77" in glosser.sources(["निळा 77"], 0)[0]


def test_unpaired_text_in_unknown_words_takes_nothing_from_the_pairs(tmp_path, caplog):
    mono = written(tmp_path / "more.de", (row["fr"] for row in rows(200)))
    languages = {"source_language": "en", "target_language": "de"}
    tolka.train(rows(60), unpaired=mono, output=tmp_path / "model", **languages | QUICK | {"steps": 10})
    assert "lacks too many of its words" in caplog.text and "Made" not in caplog.text


@pytest.mark.parametrize(("arch", "spelling"), [("transformer", "kot"), ("transformer", "rot"), ("luong", "kot")])
def test_unpaired_text_settles_a_spelling_only_where_validation_agrees(tmp_path, arch, spelling):
    def spelt(count, seed, red):
        return [(row["en"], row["de"].replace("rot", red(at))) for at, row in enumerate(rows(count, seed))]

    pairs = spelt(600, 0, lambda at: "kot" if at % 3 == 0 else "rot")
    valid = [pair for pair in spelt(200, 1, lambda _: spelling) if "red" in pair[0]][:40]
    mono = written(tmp_path / "more.de", (f"{target} xx yy" for _, target in spelt(100, 2, lambda _: "kot")))
    settings = QUICK | {"source_language": "en", "target_language": "de", "arch": arch}
    if arch != "transformer":
        settings = {name: value for name, value in settings.items() if name not in ("heads", "feed_forward")}
    tolka.train(pairs, valid=valid, unpaired=mono, output=tmp_path / "model", **settings)
    outputs = tolka.load(tmp_path / "model").translate([source for source, _ in valid])
    assert np.mean([spelling in output for output in outputs]) > 0.7


def test_the_likest_sentences_share_the_wanted_spelling():
    texts = [row[language] for row in rows(50) for language in ("de", "fr")]
    scores = likeness(texts, [row["fr"] for row in rows(20, seed=1)])
    assert scores[1::2].min() > scores[::2].max()


@pytest.mark.parametrize(
    ("name", "lines", "cause"),
    [
        ("mono.fr", ["rouge chat"], "is in French, which the corpus lacks"),
        ("mono.txt", ["12 34", "ωω"], "not clear which language"),
        ("mono.tsv", ["red cat\trot katze"], "holds pairs"),
    ],
)
def test_unpaired_text_that_cannot_serve_is_refused(tmp_path, name, lines, cause):
    with pytest.raises(tolka.TolkaError, match=cause):
        tolka.train(
            rows(20),
            target_language="de",
            source_language="en",
            unpaired=written(tmp_path / name, lines),
            output=tmp_path / "model",
        )


def test_a_student_learns_from_sources_alone_and_no_sentence_is_asked_for_twice(many, tmp_path, monkeypatch):
    english, asked = written(tmp_path / "text.en", (row["en"] for row in rows(300, seed=2))), []
    translations = Translator.translations

    def watched(self, texts, *arguments, **options):
        if self.description.trained:
            if len(asked) == distillation.FIRST_CHUNK:
                asked.append(None)
                raise KeyboardInterrupt
            asked.extend(texts)
        return translations(self, texts, *arguments, **options)

    def train():
        return tolka.train(english, teacher=many, target_language="fr", output=tmp_path / "student", **QUICK)

    monkeypatch.setattr(Translator, "translations", watched)
    with pytest.raises(KeyboardInterrupt):
        train()
    assert accuracy(train(), "en", "fr") > 0.8
    assert sorted(filter(None, asked)) == sorted(set(english.read_text().splitlines()))
    assert not list((tmp_path / "student").glob(".teacher*"))


def test_variations_are_new_and_join_only_words_that_may_meet():
    sentences = [f"a {colour} {animal} {verb}" for colour, animal, verb in PHRASES]
    found = variations(sentences, 10)
    assert len(set(found) - set(sentences)) == len(found) > 0 and found == variations(sentences, 10)
    for sentence in found:
        assert all(word in known for word, known in zip(sentence.split()[1:], zip(*PHRASES, strict=True), strict=True))
    assert variations(["alone"], 5) == variations([], 5) == []


def test_with_time_to_spare_a_teacher_translates_variations_too(many, tmp_path, monkeypatch):
    given = {row["en"] for row in rows(30, seed=2)}
    monkeypatch.setattr(recipe, "MOST_EPOCHS", 1)
    settings = {name: value for name, value in QUICK.items() if name != "steps"} | {"minutes": 10}
    english = written(tmp_path / "text.en", given)
    student = tolka.train(english, teacher=many, target_language="fr", output=tmp_path / "student", **settings)
    assert student.description.training["pairs"] > 2 * len(given)


def test_a_least_length_lengthens_only_what_has_more_to_say():
    network = tiny_network("transformer", tied=False)
    with torch.no_grad():
        network.output.weight[0] *= 3  # the end token
    engine = tiny_engine(network)

    def lengths(shortest, **settings):
        jobs = [Job(source, 20, shortest=shortest) for source in sentences(30)]
        return [len(best.tokens) for best, *_ in engine.search(jobs, SearchSettings(**settings))]

    assert sum(lengths(8)) > sum(lengths(0))
    assert lengths(8, alpha=1) == lengths(0) and lengths(8, beam=1) == lengths(0, beam=1)


def test_each_direction_is_validated_on_pairs_that_no_direction_has_learnt(tmp_path, monkeypatch):
    def stop(request, prepared, *_):
        raise LookupError(prepared.stores)

    monkeypatch.setattr(run, "announce", stop)
    given = [{name: row[name] for name in ("fr", "en")} for row in rows(5, seed=3)]
    with pytest.raises(LookupError) as stopped:
        tolka.train(rows(200), valid=given, source_language="en,de", output=tmp_path, **QUICK)
    stores = stopped.value.args[0]
    lessons = {lesson.direction[:2]: lesson for lesson in stores.lessons}
    assert set(lessons["en", "fr"].valid) == {(row["en"], row["fr"]) for row in given}
    opposite = lessons["de", "en"]
    learnt = {opposite.tokeniser.decode(stores.train.pair(row))[::-1] for row in opposite.rows}
    assert lessons["en", "de"].valid and learnt.isdisjoint(lessons["en", "de"].valid)
