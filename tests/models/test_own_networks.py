import json

import numpy as np
import pytest
import torch
from own_networks import Cosine, CosineRecurrent, CosineTransformer, Gru, Odd
from tiny import SIZES, loaded, sentences, tiny_engine, tiny_network
from torch import nn

from tolka import TolkaError
from tolka.models.checking import check_network
from tolka.models.layers.attention import Attention
from tolka.models.layers.sequences import Sequences
from tolka.models.presets import CUSTOM, LAPTOP, build, design_for
from tolka.runtime.engine import Engine, Job
from tolka.settings import Loading, SearchSettings
from tolka.storage.folder import save
from tolka.storage.locating import open_models

ARCHS = {Gru: CUSTOM, Odd: CUSTOM, CosineRecurrent: "luong", CosineTransformer: "transformer"}
PAIRS = list(zip(sentences(5), sentences(5, seed=1), strict=True))
every_network = pytest.mark.parametrize("kind", ARCHS)


def design_of(kind):
    return design_for(CUSTOM, {"width": 16, "network": kind})


def tiny(kind):
    torch.manual_seed(0)
    if ARCHS[kind] == CUSTOM:
        return build(design_of(kind), SIZES).initialise().eval()
    return tiny_network(ARCHS[kind], network=kind)


def saved(network, folder):
    folder.mkdir()
    save(folder, loaded(network, tiny_engine(network).vocabulary))
    return folder


def edited(kind, **changes):
    """The class as it is after its cell has been changed and run again."""
    return type(kind.__name__, (kind,), changes)


@pytest.mark.parametrize("kinds", [*([kind] for kind in ARCHS), [Gru, Odd, CosineRecurrent]])
def test_a_search_scores_as_the_forced_pass_does(kinds, caplog):
    networks = list(map(tiny, kinds))
    check_network(networks[0].design)
    engine, sources = tiny_engine(*networks), sentences(4)
    assert (engine.precision, engine.aligns, caplog.text) == ("float32", kinds != [Odd], "")
    found = engine.search([Job(source, 6) for source in sources], SearchSettings(length_penalty="none"), align=True)
    forced = engine.score([(source, best.tokens) for source, (best, *_) in zip(sources, found, strict=True)])
    assert [best.score for best, *_ in found] == pytest.approx(forced, abs=1e-3)
    alone = np.concatenate([engine.sentence_vectors([source]) for source in sources])
    np.testing.assert_allclose(engine.sentence_vectors(sources), alone, atol=1e-4)


@pytest.mark.parametrize("arch", ["bahdanau", "luong", "transformer"])
def test_an_unchanged_attention_learns_as_the_preset_does(arch):
    class Same(type(tiny_network(arch))):
        attention_class = type("Plain", (Attention,), {})

    def gradients(network):
        features = network(*map(Sequences.of, zip(*PAIRS, strict=True)))
        return torch.autograd.grad(features.sin().sum(), list(network.parameters()), materialize_grads=True)

    theirs, ours = gradients(tiny_network(arch, network=Same)), gradients(tiny_network(arch))
    torch.testing.assert_close(theirs, ours, atol=2e-3, rtol=1e-3)


@every_network
def test_a_folder_opens_whole_with_its_class_and_only_so(kind, tmp_path, cli):
    network = tiny(kind)
    folder = saved(network, tmp_path / "model")
    opened = open_models([folder], kind)
    assert type(opened[0].network) is kind
    assert Engine(opened, Loading(device="cpu")).score(PAIRS) == pytest.approx(tiny_engine(network).score(PAIRS))
    status, _, err = cli("explain", folder, "w3")
    assert status == 2 and f"network={kind.__name__}" in err and err.count("\n") == 1


def test_an_edited_class_takes_effect_at_once(tmp_path):
    folder = saved(tiny(CosineRecurrent), tmp_path / "model")
    flat = edited(CosineRecurrent, attention_class=edited(Cosine, weigh=lambda _, scores: (scores / 9).softmax(-1)))
    before, after, again = (
        Engine(open_models([folder], kind), Loading()).score(PAIRS) for kind in (CosineRecurrent, flat, CosineRecurrent)
    )
    assert before == again != after
    assert len({check_network(tiny_network("luong", network=kind).design) for kind in (CosineRecurrent, flat)}) == 2


def test_a_folder_cannot_name_code_to_run(tmp_path):
    folder = saved(tiny(Gru), tmp_path / "model")
    described = json.loads((folder / "tolka.json").read_text())
    assert "network_class" not in described["design"]
    described["design"]["network_class"] = "own_networks.Gru"
    (folder / "tolka.json").write_text(json.dumps(described))
    with pytest.raises(TolkaError, match="is damaged"):
        open_models([folder])


def test_the_wrong_class_is_refused(tmp_path):
    own, preset = saved(tiny(Gru), tmp_path / "own"), saved(tiny_network("luong"), tmp_path / "preset")
    for folder, network, message in [
        (own, Odd, "trained as the class Gru, not Odd"),
        (own, type("Gru", (Odd,), {}), "does not fit Gru"),
        (own, type("Gru", (CosineRecurrent,), {}), "holds a custom network"),
        (own, type("Gru", (nn.Module,), {}), "takes a subclass"),
        (own, tiny(Gru), "not an instance"),
        (preset, CosineRecurrent, "No model here"),
    ]:
        with pytest.raises(TolkaError, match=message):
            Engine(open_models([folder], network), Loading())
    with pytest.raises(TolkaError, match="runs in float32"):
        tiny_engine(tiny(Gru), precision="int8")
    for arch, message in ("transformer", "a recurrent arch"), ("lstm", "has no attention"):
        with pytest.raises(TolkaError, match=message):
            design_for(arch, LAPTOP[arch] | {"network": CosineRecurrent})


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"decode": lambda self, target, *_: self.written(target).flip(1)}, "causal mask"),
        ({"decode": lambda self, target, *_: self.output(self.written(target))}, "what `output` reads"),
        ({"decode": lambda self, target, *_: self.decoder(self.written(target))}, "the features alone"),
        ({"decode": lambda self, target, *_: nn.functional.dropout(self.written(target))}, "each time"),
        ({"decode": lambda self, target, memory, padding: Gru.decode(self, target, memory, ~padding)}, "wrong way"),
        ({"encode": lambda self, source, _: self.encoder(self.read(source))}, "transpose it"),
        ({"encode": lambda self, source, _: self.encoder(self.read(source.T))[0].transpose(0, 1)}, "batch_first"),
        ({"forward": lambda self, source, target: None}, "Rename yours"),
    ],
)
def test_mistakes_are_found_before_training(changes, message):
    with pytest.raises(TolkaError, match=message):
        check_network(design_of(edited(Gru, **changes)))


def test_unmasked_padding_is_pointed_out(caplog):
    check_network(design_of(edited(Gru, decode=lambda self, target, memory, _: Gru.decode(self, target, memory, None))))
    assert "padding" in caplog.text
