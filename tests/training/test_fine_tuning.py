import shutil

import checkpoints
import numpy as np
import pytest
import torch
import torch.nn.functional as F
from runs import MACHINE, TINY, at_update, press_ctrl_c, weights

import tolka
from tolka.corpus.store import TokenStore
from tolka.models.layers.sequences import Sequences
from tolka.models.presets import design_for
from tolka.settings import Optimisation, TrainSettings
from tolka.storage.description import Description
from tolka.storage.loaded import assemble, network_for
from tolka.storage.locating import open_model
from tolka.text.vocabulary import learn_vocabulary
from tolka.training import adapters, recipe
from tolka.training.adapters import Adapters
from tolka.training.distributed import Team
from tolka.training.recipe import Extent, choose_cutting, make_plan
from tolka.training.trainer import Trainer

# Ainu, which none of these models has, in letters that they lack too.
NEW = [("the cat", "チャペ"), ("the dog", "セタ"), ("water", "ワッカ"), ("the house", "チセ")]
LANGUAGES = {"source_language": "en", "target_language": "ain"}
CPU = torch.device("cpu")


@pytest.fixture(scope="module")
def published(tmp_path_factory):
    folder = tmp_path_factory.mktemp("published")
    for family in ("nllb", "mbart", "mt5", "marian"):
        getattr(checkpoints, f"save_{family}")(folder / family)
    return folder


@pytest.mark.parametrize(("family", "rank"), [("nllb", 8), ("marian", 0)])
def test_a_model_learns_a_new_language_in_a_new_script(published, tmp_path, caplog, family, rank):
    settings = {"steps": 100, "learning_rate": 0.002 if rank else 0.01, "dropout": 0, "adapter_rank": rank}
    with caplog.at_level("INFO", "tolka"):
        tolka.train(
            NEW, valid=[("a cat", "チャペ")], init=published / family, output=tmp_path, **LANGUAGES | settings | MACHINE
        )
    assert "grows by" in caplog.text and "unknown" not in caplog.text
    translator = tolka.load(tmp_path, precision="float32")
    assert translator.translate([source for source, _ in NEW]) == [target for _, target in NEW]
    opening = [translator.model.vocabulary.target.pieces[token] for token in translator.model.direction().opening]
    assert [tag[:3] for tag in opening] == (["ain"] if family == "nllb" else [])


def test_a_large_model_with_no_time_for_a_new_language_gives_way_to_a_new_one(published, tmp_path, monkeypatch, caplog):
    def train(name, **options):
        return tolka.train(
            NEW, output=tmp_path / name, **{"init": published / "marian"} | LANGUAGES | MACHINE | options
        )

    monkeypatch.setattr(recipe, "measure_speed", lambda *_: 1e3)
    monkeypatch.setattr(recipe, "MOST_EPOCHS", 6)
    train("afresh", minutes=5, init=None)
    at_update(monkeypatch, [2], press_ctrl_c)
    with pytest.raises(KeyboardInterrupt):
        train("passed over", minutes=5)
    assert "A new model will do better" in caplog.text and "give `epochs`" in caplog.text
    assert train("passed over", minutes=5).description.training["init"] is None
    assert torch.equal(weights(tmp_path / "passed over"), weights(tmp_path / "afresh"))
    assert train("obeyed", epochs=1).description.training["init"] == "marian"


def trainer_of(network, **options):
    return Trainer(network, Optimisation(label_smoothing=0), CPU, torch.float32, 1, Team(), 1, **options)


def plain_loss(network, pairs, opening):
    source, target = (Sequences.of(side) for side in zip(*pairs, strict=True))
    with torch.no_grad():
        logits = network.output(network(source, target.shifted(network.sizes.start)))
    return F.cross_entropy(logits[target.position >= opening], target.tokens[target.position >= opening]).item()


@pytest.mark.parametrize("family", ["nllb", "mbart", "mt5"])
def test_adapters_and_their_shortlist_give_the_loss_of_the_merged_model(published, family):
    model = open_model(published / family)
    pairs = [([9, 8, 7, 2], [50, 11, 12, 2]), ([9, 70, 2], [50, 90, 7, 13, 2])]
    store, before = TokenStore.write(pairs), plain_loss(model.network, pairs, 1)
    tuned = Adapters(model.network, [store], 4, 1)
    trainer = trainer_of(tuned.network, opening=1, shortlist=tuned.shortlist)
    assert trainer.validate(store) == pytest.approx(before, rel=1e-4)
    for step in range(3):
        trainer.update(store, np.arange(2), step, 0.001)
    trained = trainer.optimiser.named(tuned.network, trainer.optimiser.master.clone())
    for lastly in (False, False, True):
        loss = trainer.validate(store)
        merged = assemble(model.description, model.vocabulary, tuned.merged(trained, lastly))
        assert plain_loss(merged.network, pairs, 1) == pytest.approx(loss, rel=1e-4) and loss < 0.95 * before


def test_the_estimate_of_the_other_tokens_loss_has_no_bias(published):
    network = open_model(published / "nllb").network
    tuned = Adapters(network, [TokenStore.write([([5], [6])])], 4, 1)
    features, labels = torch.randn(32, network.design.width), torch.zeros(32, dtype=torch.int64)
    exact = tuned.shortlist.missing_loss(tuned.network.eval().output, features, labels)
    estimates = [
        tuned.shortlist.missing_loss(tuned.network.train().output, features.roll(shift, 0), labels)
        for shift in range(adapters.EVERY)
    ]
    assert exact > 1 and torch.allclose(sum(estimates) / len(estimates), exact)


def test_adapters_continue_exactly_and_only_from_the_same_weights(published, tmp_path, monkeypatch, untranslated):
    def tune(name):
        tolka.train(NEW, init=tmp_path / "nllb", output=tmp_path / name, steps=4, adapter_rank=2, **LANGUAGES | MACHINE)

    shutil.copytree(published / "nllb", tmp_path / "nllb")
    tune("unbroken")
    at_update(monkeypatch, [1], press_ctrl_c)
    for name in ("broken", "orphan"):
        with pytest.raises(KeyboardInterrupt):
            tune(name)
    tune("broken")
    assert torch.equal(weights(tmp_path / "broken"), weights(tmp_path / "unbroken"))
    shutil.rmtree(tmp_path / "nllb")
    shutil.copytree(tmp_path / "unbroken", tmp_path / "nllb")
    with pytest.raises(tolka.TolkaError, match="differs from this one in: the `init` model's weights"):
        tune("orphan")


def test_the_recipe_gives_adapters_to_a_model_that_would_not_fit(published):
    model, settings = open_model(published / "nllb"), TrainSettings(steps=10)
    size = sum(weight.numel() for weight in network_for(model.description.design, model.vocabulary).parameters())
    small, large = (
        make_plan(settings, choose_cutting(settings, 999), Extent(999, 128), lambda: 1e9, model, memory).optimisation
        for memory in (10 * size, 100 * size)
    )
    assert (small.adapter_rank, large.adapter_rank) == (32, 0)


def test_unknown_words_are_announced(few_pairs, tmp_path, caplog, untranslated):
    tolka.train(few_pairs, output=tmp_path / "words", steps=1, tokens="word", **TINY)
    caplog.clear()
    tolka.train(NEW, init=tmp_path / "words", output=tmp_path / "tuned", steps=1, **MACHINE)
    assert "unknown token" in caplog.text


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"target_language": "ain"}, "Give `source_language`"),
        ({"source_language": "en"}, "with `target_language`"),
        (LANGUAGES | {"adapter_rank": 2, "copying": 0.1}, "Leave out `copying`"),
        (LANGUAGES | {"adapter_rank": 2, "init": None}, "is for fine-tuning"),
    ],
)
def test_what_cannot_be_honoured_is_refused(published, few_pairs, tmp_path, options, cause):
    with pytest.raises(tolka.TolkaError, match=cause):
        tolka.train(few_pairs, output=tmp_path / "m", steps=1, **{"init": published / "nllb"} | options)


def test_our_own_model_keeps_its_shared_pieces_and_learns_a_new_script_as_a_new_model_would(few_pairs, tmp_path):
    cyrillic = str.maketrans("abcdefghijklmnopqrstuvwxyz", "абцдефгхийклмнопщрстувшжыз")
    parent = tolka.train(few_pairs, output=tmp_path / "parent", steps=150, **TINY)

    def tune(name, pairs):
        return tolka.train(pairs, init=tmp_path / "parent", output=tmp_path / name, steps=1, **MACHINE)

    near, far = tune("near", few_pairs), tune("far", [(one, other.translate(cyrillic)) for one, other in few_pairs])
    assert [each.description.training["optimiser"] for each in (near, far)] == ["adamw", "muon"]
    word = "▁" + few_pairs[0][0].split()[-1][0]
    old, new = (each.network.target_embedding[each.vocabulary.target.ids[word]] for each in (parent, far))
    assert (
        torch.allclose(old, new, atol=0.01)
        and len(far.vocabulary.target.pieces) <= len(parent.vocabulary.target.pieces) + 64
    )
    grown, shrunk, kept = (each.network.inner_matrices()[-1].std() for each in (parent, far, near))
    assert shrunk < 0.8 * grown < kept


@pytest.mark.parametrize(
    ("minutes", "novelty", "tokens", "is_afresh"),
    [(1, 1.0, 400_000, True), (30, 1.0, 400_000, False), (1, 0.3, 400_000, False), (1, 1.0, 10_000, False)],
)
def test_our_own_model_gives_way_only_if_the_time_cannot_feed_it(minutes, novelty, tokens, is_afresh):
    description = Description(design=design_for("transformer", recipe.LADDER[1]))
    vocabulary = learn_vocabulary(NEW, "subword", 64)
    parent = assemble(description, vocabulary, network_for(description.design, vocabulary).stored_weights())
    settings, extent = TrainSettings(minutes=minutes), Extent(tokens, 4000, translates=True, novelty=novelty)
    plan = make_plan(settings, choose_cutting(settings, 9 * tokens), extent, lambda: 3e11, parent)
    assert recipe.is_better_afresh(settings, extent, plan, parent) == is_afresh
