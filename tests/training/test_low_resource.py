"""Many directions, unpaired text, teachers and the length of translations, on toy languages."""

import random

import numpy as np
import pytest
import torch
from runs import MACHINE, TINY, at_update, press_ctrl_c, weights
from tiny import sentences, tiny_engine, tiny_network

import tolka
from tolka.corpus.store import TokenStore
from tolka.search.beam import Job
from tolka.settings import SearchSettings
from tolka.training import distillation, run
from tolka.training.data import Lesson, Stores
from tolka.training.mixture import BALANCE, STAGES, Mixture
from tolka.translation.translator import Translator

WORDS = {
    "en": "red green blue cat dog bird",
    "de": "rot grün blau katze hund vogel",
    "fr": "rouge vert bleu chat chien oiseau",
}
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
    epoch = Mixture(Stores(store, store, lessons, 0), [0, 0]).epoch(0, 1, STAGES[0], [None, None])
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
