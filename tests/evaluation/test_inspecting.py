import numpy as np
import pytest
from own_networks import CosineTransformer, Gru
from tiny import loaded, tiny_network

import tolka
from tolka.evaluation.explaining import explain
from tolka.evaluation.inspecting import attention_maps, sentence_vectors
from tolka.evaluation.plots import plot_attention
from tolka.models.base import Sizes
from tolka.models.presets import CUSTOM, build, design_for
from tolka.settings import Loading
from tolka.text.vocabulary import learn_vocabulary
from tolka.translation.translator import Translator

SENTENCE = "one two three"
VOCABULARY = learn_vocabulary([(SENTENCE, "eins zwei drei")], "word", 60)
SIZES = Sizes(64, 64, False, VOCABULARY.start)
MANY = {
    "sources": {"en": [3], "de": [4], "fr": [5]},
    "targets": {"en": [5], "de": [3], "fr": [4]},
    "trained": [("en", "de"), ("de", "fr")],
}


def translator_of(network, **described):
    return Translator([loaded(network, VOCABULARY, safeguards=False, **described)], Loading(precision="float32"))


@pytest.mark.parametrize(
    ("make", "grid"),
    [
        (lambda: tiny_network("transformer", SIZES), (2, 2)),
        (lambda: tiny_network("transformer", SIZES, network=CosineTransformer), (2, 2)),
        (lambda: tiny_network("bahdanau", SIZES), (1, 1)),
        (lambda: tiny_network("luong", SIZES), (1, 1)),
        (lambda: build(design_for(CUSTOM, {"width": 16, "network": Gru}), SIZES).eval(), (1, 2)),
    ],
)
def test_the_heads_add_up_to_the_attention_of_the_search(make, grid):
    translator = translator_of(make(), targets={"de": [3]}, openings={"de": [4]})
    maps = attention_maps(translator, SENTENCE)
    assert maps.source[1:] == ["▁one", "▁two", "▁three", "</s>"]
    assert maps.cross.shape == (*grid, len(maps.target), 5)
    searched = translator.inspect(SENTENCE)[0].hypothesis.attention
    np.testing.assert_allclose(maps.cross[0].mean(0)[1:], searched, atol=1e-4)


def test_one_head_is_drawn_as_it_is():
    maps = attention_maps(translator_of(tiny_network("transformer", SIZES)), SENTENCE)
    assert not np.triu(maps.decoder, 1).any()
    np.testing.assert_allclose(maps.encoder.sum(-1), 1, atol=1e-5)
    axes = plot_attention(maps, "decoder", layer=2, head=1).axes[0]
    np.testing.assert_array_equal(axes.images[0].get_array(), maps.decoder[1, 0])
    assert (axes.get_ylabel(), axes.get_xlabel(), axes.get_xticklabels()[0].get_text()) == ("Layer 2", "Head 1", "<s>")
    for arguments, message in (
        ({"layer": 0}, "no layer 0"),
        ({"head": 3}, "has 2"),
        ({"kind": "self"}, "cross, encoder"),
    ):
        with pytest.raises(tolka.TolkaError, match=message):
            plot_attention(maps, **arguments)


def test_the_command_draws_a_head(cli, demo_model, tmp_path):
    command = "explain", demo_model, "Musika maite dut", "--threads", 1, "--layer", 2
    assert cli(*command, "-o", tmp_path / "a.svg")[0] == 0
    assert all(f"<!-- {label} -->" in (tmp_path / "a.svg").read_text() for label in ("Layer 2", "Head 1", "Head 2"))
    status, _, err = cli(*command)
    assert status == 2 and "Give -o" in err


def test_a_pivot_is_named_or_refused():
    translator = translator_of(tiny_network("transformer", SIZES), **MANY)
    with pytest.raises(tolka.TolkaError, match="from en to de, or from de to fr"):
        attention_maps(translator, SENTENCE, "fr", source="en")
    found = explain(translator, SENTENCE, "fr", source="en")
    assert found.translation == translator.translate(SENTENCE, "fr", source="en")
    assert found.halfway and f"through German: {found.halfway}" in str(found)
    assert "through" not in str(explain(translator, SENTENCE, "fr", source="de"))
    through, first = (sentence_vectors(translator, [SENTENCE], to, source="en") for to in ("fr", "de"))
    np.testing.assert_array_equal(through, first)
