import io
import json
import pickle
import shutil

import pytest
import sentencepiece
import torch
import transformers

import tolka
from tolka.corpus.phrasebook import phrasebook
from tolka.models.layers.loss import summed_loss
from tolka.models.layers.sequences import Sequences
from tolka.runtime.engine import Job
from tolka.settings import SearchSettings
from tolka.storage.locating import open_model
from tolka.text.vocabulary import pieces_of

T5 = "google-t5/t5-small"
ENGLISH = [
    "A man is reading a newspaper in the park.",
    "The house is wonderful!",
    "She didn't pay 1,299.50 euros for the ﬁne café.",
    "and so on " * 50,
]
BASQUE = [basque for basque, _ in phrasebook(5)[0]]


def spm(lines, **ids):
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(lines), model_writer=model, vocab_size=60, minloglevel=2, **ids
    )
    return model.getvalue()


def shaken(model):
    """Weights large enough that every part shows in the logits."""
    torch.manual_seed(0)
    with torch.no_grad():
        for name, weight in [*model.named_parameters(), *model.named_buffers()]:
            if "embed_positions" not in name:
                weight += 0.15 * torch.randn_like(weight)
    return model.eval()


def save_marian(folder, separate=False, tags=(), **changes):
    folder.mkdir(exist_ok=True)
    pieces = []
    for side, lines in zip(("source", "target"), zip(*phrasebook(300)[0], strict=True), strict=True):
        (folder / f"{side}.spm").write_bytes(model := spm(lines, bos_id=-1))
        pieces.append(set(pieces_of(model)))
    listings = [[*sorted(side if separate else pieces[0] | pieces[1]), *tags, "<pad>"] for side in pieces]
    for name, listing in zip(["vocab.json", "target_vocab.json"], listings[: 1 + separate], strict=False):
        (folder / name).write_text(json.dumps({piece: index for index, piece in enumerate(listing)}))
    (folder / "tokenizer_config.json").write_text(
        json.dumps({"source_lang": "eus", "target_lang": "eng", "separate_vocabs": separate})
    )
    sizes = {
        f"{stack}_{name}": size
        for stack in ("encoder", "decoder")
        for name, size in [("layers", 2), ("attention_heads", 2), ("ffn_dim", 48)]
    }
    pad, end = len(listings[1]) - 1, listings[1].index("</s>")
    settings = {
        "activation_function": "swish",
        "scale_embedding": True,
        "share_encoder_decoder_embeddings": not separate,
    } | changes
    config = transformers.MarianConfig(
        vocab_size=len(listings[0]),
        decoder_vocab_size=pad + 1,
        d_model=32,
        pad_token_id=pad,
        decoder_start_token_id=pad,
        eos_token_id=end,
        forced_eos_token_id=None,
        **sizes,
        **settings,
    )
    model = shaken(transformers.MarianMTModel(config))
    model.save_pretrained(folder)
    return model, transformers.MarianTokenizer.from_pretrained(folder)


@torch.no_grad()
def assert_same(name, theirs, tokenizer, texts, to=None, prefix="", steps=20):
    ours = tolka.load(name, precision="float32", device="cpu")
    vocabulary, network = ours.vocabulary, ours.model.network
    banned = [index for index, flag in enumerate(vocabulary.banned()) if flag]
    for text in texts:
        source = ours.model.direction(to).source_prefix + vocabulary.source.encode(text)
        assert source == tokenizer(prefix + text).input_ids
        greedy = theirs.generate(
            torch.tensor([source]), num_beams=1, min_new_tokens=1, max_new_tokens=steps, suppress_tokens=banned
        )[0].tolist()
        assert ours.engine.search([Job(source, steps)], SearchSettings(beam=1))[0][0].tokens == greedy[1:]
        assert " ".join(vocabulary.target.decode(greedy[1:]).split()) == " ".join(
            tokenizer.decode(greedy, skip_special_tokens=True, clean_up_tokenization_spaces=False).split()
        )
        expected = theirs(torch.tensor([source]), decoder_input_ids=torch.tensor([greedy])).logits[0]
        logits = network.output(network(Sequences.of([source]), Sequences.of([greedy])))
        assert (logits - expected).abs().max() < 1e-4 * expected.abs().max()


def test_the_real_t5_small():
    theirs, tokenizer = (
        transformers.T5ForConditionalGeneration.from_pretrained(T5),
        transformers.AutoTokenizer.from_pretrained(T5),
    )
    assert_same(T5, theirs, tokenizer, [text.strip() for text in ENGLISH], "de", "translate English to German: ")


def test_t5_small_through_the_command(cli, tmp_path, monkeypatch):
    (tmp_path / "in.txt").write_text("The house is wonderful.\n")
    assert cli("translate", T5, tmp_path / "in.txt", "--to", "German")[:2] == (0, "Das Haus ist wunderbar.\n")
    monkeypatch.setattr("huggingface_hub.hf_hub_download", None)  # once cached, nothing is fetched
    status, _, error = cli("translate", T5, tmp_path / "in.txt", "--to", "ja")
    assert status == 2 and "'ja'" in error and "de, fr, ro" in error


def test_a_gated_untied_t5_and_its_gradients(tmp_path):
    (tmp_path / "spiece.model").write_bytes(
        spm(BASQUE * 9 + [b for b, _ in phrasebook(300)[0]], pad_id=0, eos_id=1, unk_id=2, bos_id=-1)
    )
    config = transformers.T5Config(
        vocab_size=64,
        d_model=32,
        d_kv=8,
        d_ff=48,
        num_layers=2,
        num_decoder_layers=1,
        num_heads=2,
        feed_forward_proj="gated-gelu",
        tie_word_embeddings=False,
        decoder_start_token_id=0,
    )
    theirs = transformers.T5ForConditionalGeneration(config)
    theirs.lm_head.weight = torch.nn.Parameter(theirs.lm_head.weight.clone())
    shaken(theirs).save_pretrained(tmp_path)
    network, source, target = open_model(tmp_path).network, [5, 9, 33, 7, 1] * 30, [8, 21, 4, 1]
    ours = summed_loss(
        network.output, network(Sequences.of([source]), Sequences.of([target]).shifted(0)), torch.tensor(target), 0.0
    )
    expected = 4 * theirs(torch.tensor([source]), labels=torch.tensor([target])).loss
    (ours + expected).backward()
    torch.testing.assert_close(ours, expected, rtol=1e-4, atol=0)
    for stack in ("encoder", "decoder"):
        bias = getattr(theirs, stack).block[0].layer[0].SelfAttention.relative_attention_bias
        torch.testing.assert_close(
            getattr(network, f"{stack}_bias").weight.grad, bias.weight.grad, atol=1e-4, rtol=1e-3
        )


@pytest.mark.parametrize(
    "changes",
    [{}, {"activation_function": "relu", "scale_embedding": False}, {"activation_function": "gelu", "separate": True}],
)
def test_marian(tmp_path, changes):
    assert_same(tmp_path, *save_marian(tmp_path, **changes), BASQUE)


def test_marian_with_target_tags_in_a_half_precision_pickle(tmp_path):
    theirs, tokenizer = save_marian(tmp_path, tags=[">>fra<<", ">>spa<<"])
    (tmp_path / "model.safetensors").unlink()
    weights = theirs.half().state_dict()
    torch.save(
        weights | {"lm_head.weight": torch.zeros_like(weights["lm_head.weight"])}, tmp_path / "pytorch_model.bin"
    )
    theirs = transformers.MarianMTModel(theirs.config).eval()
    theirs.load_state_dict(
        {name: value for name, value in weights.items() if "embed_positions" not in name}, strict=False
    )
    assert_same(tmp_path, theirs, tokenizer, BASQUE[:2], "es", ">>spa<< ")
    with pytest.raises(tolka.TolkaError, match=r"several target languages.*fra, spa"):
        tolka.load(tmp_path).translate("Kaixo")


def test_a_model_never_runs_code(tmp_path):
    class Call:
        def __reduce__(self):
            return (tmp_path / "ran").mkdir, ()

    save_marian(tmp_path)
    (tmp_path / "model.safetensors").unlink()
    (tmp_path / "pytorch_model.bin").write_bytes(pickle.dumps(Call(), protocol=2))
    with pytest.raises(tolka.TolkaError, match="never runs"):
        tolka.load(tmp_path)
    assert not (tmp_path / "ran").exists()


def test_other_architectures_are_refused_by_name(tmp_path):
    (tmp_path / "config.json").write_text('{"model_type": "bart"}')
    with pytest.raises(tolka.TolkaError, match="'bart' model"):
        tolka.load(tmp_path)


def test_an_imported_model_is_fine_tuned_into_a_folder_of_its_own(tmp_path, phrasebook_file):
    save_marian(tmp_path / "marian", separate=True)
    pairs = phrasebook(20)[0]
    before = sum(tolka.load(tmp_path / "marian").score(pairs))
    tolka.train(
        phrasebook_file,
        output=tmp_path / "tuned",
        init=tmp_path / "marian",
        steps=30,
        batch_tokens=256,
        learning_rate=0.003,
        threads=1,
    )
    shutil.rmtree(tmp_path / "marian")
    assert sum(tolka.load(tmp_path / "tuned").score(pairs)) > 0.8 * before
