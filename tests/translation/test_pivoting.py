"""A model of English to and from German and French goes from German to French through English, and says so."""

import json
import math
import random
from dataclasses import replace

import pytest
from runs import TINY

import tolka
from tolka import TolkaError
from tolka.projects.aligning import align_files
from tolka.server.directions import Directions
from tolka.storage.exporters import export

WORDS = {
    "en": "red green blue cat dog bird",
    "de": "rot gelb blau katze hund vogel",
    "fr": "rouge vert bleu chat chien oiseau",
}
PIVOTED = {"to": "fr", "source": "de"}


def rows(count, seed):
    """French has its words back to front, so that a wrong alignment shows."""
    draw = random.Random(seed)
    for numbers in (draw.sample(range(6), draw.randint(2, 4)) for _ in range(count)):
        yield {
            name: " ".join(words.split()[at] for at in numbers[:: -1 if name == "fr" else 1])
            for name, words in WORDS.items()
        }


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    output = tmp_path_factory.mktemp("many")
    settings = TINY | {"steps": 600, "learning_rate": 0.015, "dropout": 0.0, "safeguards": True, "tokens": "word"}
    tolka.train(list(rows(400, 0)), output=output, both_ways=True, **settings | {"copying": 0.0})
    return output


@pytest.fixture(scope="module")
def many(folder):
    return tolka.load(folder, threads=1, device="cpu")


def test_a_pivot_is_two_translations_with_a_flag(many):
    sources = [row["de"] for row in rows(30, 1)]
    first = many.translations(sources, "en", source="de")
    second = many.translations([each.text for each in first], "fr", source="en")
    found = many.translations(sources, **PIVOTED)
    assert [each.text for each in found] == [each.text for each in second] == many.translate(sources, **PIVOTED)
    for whole, *legs in zip(found, first, second, strict=True):
        assert whole.flags == whole.sentences[0].flags == ["pivot"] and not any(leg.flags for leg in legs)
        assert whole.score == pytest.approx(sum(leg.score for leg in legs))
        assert whole.confidence == pytest.approx(math.prod(leg.confidence for leg in legs), rel=0.02)


def test_tokens_attend_to_the_real_source(many):
    text, meaning = "rot katze vogel", dict(zip(WORDS["fr"].split(), WORDS["de"].split(), strict=True))
    (first,) = many.translations([text], "en", source="de")
    (second,) = many.translations([first.text], "fr", source="en")
    (found,) = many.translations([text], **PIVOTED)
    behind = {token.span: token.source for token in first.tokens}
    assert [token.source for token in found.tokens] == [behind[token.source] for token in second.tokens]
    assert sorted(meaning[word] for word in found.text.split()) == sorted(text.split())


def test_aids_and_choices_apply_to_the_last_leg(many):
    free = many.translate("rot katze", **PIVOTED)
    assert "chien" not in free and "chien" in many.translate("rot katze", glossary={"katze": "chien"}, **PIVOTED)
    assert many.translate("rot katze", prefix="bleu ", **PIVOTED).startswith("bleu ")
    assert many.next_words("rot katze", "", **PIVOTED)[0].text == free.split()[0]
    exact, close = many.translations(["rot hund", "rot hund blau"], memory={"rot hund": "toutou"}, **PIVOTED)
    assert (exact.text, exact.flags, close.origin) == ("toutou", [], "guided")
    (best,) = many.translations(["rot katze"], n_best=3, **PIVOTED)
    assert best.text == free and best.alternatives and all("pivot" in each.flags for each in best.alternatives)
    (seen,) = many.inspect("rot katze", **PIVOTED)
    assert seen.hypothesis.halfway == "red cat" and seen.steps[0][0].token == seen.hypothesis.tokens[0]
    marked = many.translate("<b>rot</b> katze %s", sample=True, **PIVOTED)
    assert [marked.count(part) for part in ("<b>", "</b>", "%s")] == [1, 1, 1]


@pytest.mark.parametrize("spoilt", ["en", "fr"])
@pytest.mark.parametrize("flag", ["cut-short", "untranslated"])
def test_either_legs_doubt_is_kept(many, spoilt, flag):
    tag, vocabulary = many.description.targets[spoilt], many.vocabulary

    def spoil(job, hypothesis):
        if flag == "cut-short":
            return replace(hypothesis, ended=False)
        copy = [vocabulary.target.ids[vocabulary.source.pieces[token]] for token in job.source[1:]]
        return replace(hypothesis, tokens=copy, log_probabilities=[-0.1] * len(copy), attention=None)

    def search(jobs, settings, align):
        found = zip(jobs, many.engine.search(jobs, settings, align), strict=True)
        return [[spoil(job, beam[0])] if job.source[:1] == tag else beam for job, beam in found]

    (found,) = many.routed(search, lambda: None).translations(["rot katze vogel"], **PIVOTED)
    assert {flag, "pivot"} <= set(found.flags)


def test_commands_say_so_once_or_refuse(folder, cli, tmp_path):
    (source := tmp_path / "text.de").write_text("rot katze\nblau hund\n")
    (target := tmp_path / "text.fr").write_text("chat rouge\nchien bleu\n")
    status, out, err = cli("translate", folder, source, "--from=de", "--to=fr", "--jsonl")
    assert status == 0 and [json.loads(line)["flags"] for line in out.splitlines()] == [["pivot"]] * 2
    assert err.count("not taught German to French, so it translates through English") == 1
    status, out, err = cli("score", folder, source, target)
    assert (status, out) == (2, "") and "only through en" in err
    status, out, err = cli("export", folder, "-o", tmp_path / "out", "--format=ctranslate2", "--from=de", "--to=fr")
    assert status == 2 and "only through en" in err and not (tmp_path / "out").exists()


def test_taught_directions_are_scored_and_exported(folder, many, tmp_path):
    right, wrong = many.score([("red cat", "chat rouge"), ("red cat", "rot katze")], "fr", "en")
    assert right > wrong + 3
    with pytest.raises(TolkaError, match="Give `source`"):
        many.translate("rot katze", "fr")
    export(folder, tmp_path / "out", "ctranslate2", to="fr")
    card = (tmp_path / "out" / "README.md").read_text(encoding="utf-8")
    assert "pieces = ['>>fr<<']" in card and "en to de (`>>de<<`)" in card and "de to fr" not in card


def test_the_server_lists_pivots_and_prefers_a_taught_direction(many):
    listed = {each.code: (sorted(each.targets), each.pivots) for each in Directions({"many": many}).languages()}
    assert listed == {
        "en": (["de", "fr"], None),
        "de": (["en", "fr"], {"fr": "en"}),
        "fr": (["de", "en"], {"de": "en"}),
    }
    other = many.routed(None, None)
    other.description = many.description.model_copy(update={"trained": []})
    assert Directions({"many": many, "other": other}).find("de", "fr").translator is other


def test_aligning_uses_the_direction_that_was_taught(many, tmp_path):
    (german := tmp_path / "a.de").write_text("rot katze\nblau hund vogel\n")
    (english := tmp_path / "a.en").write_text("red cat\nblue dog bird\n")
    asked = set()

    def search(jobs, settings, align):
        asked.update(job.source[0] for job in jobs)
        return many.engine.search(jobs, settings, align)

    one_way = many.routed(search, lambda: None)
    one_way.description = many.description.model_copy(update={"trained": [("en", "de"), ("de", "fr")]})
    assert len(align_files(german, english, "de", "en", lines=True, translator=one_way).pairs) == 2
    assert asked == set(many.description.targets["de"])
