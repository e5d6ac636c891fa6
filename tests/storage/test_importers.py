import gzip
import json
import pickle
import shutil
import subprocess
import sys

import checkpoints
import pytest
import safetensors.torch
import sentencepiece
import torch
import transformers
from checkpoints import save_marian

import tolka
from tolka.corpus.phrasebook import phrasebook
from tolka.models.layers.loss import summed_loss
from tolka.models.layers.sequences import Sequences
from tolka.runtime.engine import Job
from tolka.settings import SearchSettings
from tolka.storage import weights
from tolka.storage.locating import open_model

T5 = "google-t5/t5-small"
ENGLISH = [
    "A man is reading a newspaper in the park.",
    "The house is wonderful!",
    "She didn't pay 1,299.50 euros for the ﬁne café.",
    "and so on " * 50,
]
BASQUE = list(checkpoints.BASQUE[:3])


@torch.no_grad()
def assert_same(name, theirs, tokenizer, texts, to=None, prefix="", source=None, opening=(), steps=12):
    """The same ids, greedy output, text and logits. `opening` is the pieces that the decoder must begin with."""
    ours = tolka.load(name, precision="float32", device="cpu")
    vocabulary, network, direction = ours.vocabulary, open_model(name).network, ours.model.direction(to, source)
    assert list(direction.opening) == tokenizer.convert_tokens_to_ids(list(opening))
    banned = [index for index, flag in enumerate(vocabulary.banned()) if flag]
    first = [theirs.config.decoder_start_token_id, *direction.opening]
    for text in texts:
        tokens = direction.source_prefix + vocabulary.source.encode(text)
        assert tokens == tokenizer(prefix + text).input_ids
        given = {"input_ids": torch.tensor([tokens]), "decoder_input_ids": torch.tensor([first])}
        limits = {"min_new_tokens": 1, "max_new_tokens": steps}
        whole = theirs.generate(**given, **limits, num_beams=1, suppress_tokens=banned)[0].tolist()
        greedy = whole[len(first) :]
        job = Job(tokens, steps, opening=direction.opening)
        assert ours.engine.search([job], SearchSettings(beam=1))[0][0].tokens == greedy
        text = tokenizer.decode(greedy, skip_special_tokens=True, clean_up_tokenization_spaces=False)
        assert vocabulary.target.decode(greedy).split() == text.replace("\ufffd", "").split()
        expected = theirs(torch.tensor([tokens]), decoder_input_ids=torch.tensor([whole])).logits[0]
        logits = network.output(network(Sequences.of([tokens]), Sequences.of([whole])))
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


def test_opening_a_model_imports_nothing_heavy(tmp_path):
    checkpoints.save_nllb(tmp_path)
    torch.save(safetensors.torch.load_file(tmp_path / "model.safetensors"), tmp_path / "pytorch_model.bin")
    (tmp_path / "model.safetensors").unlink()
    for name in T5, tmp_path:
        open_model(name)
    program = (
        "import sys; from tolka.storage.locating import open_model\n"
        f"open_model({T5!r}).direction('de'); assert 'langcodes' not in sys.modules\n"
        f"open_model({str(tmp_path)!r}).direction('de', 'en')\n"
        "print({'torch', 'numba', 'transformers', 'huggingface_hub.file_download'} & sys.modules.keys())"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "set()\n"


@pytest.mark.parametrize("resaved", [False, True], ids=["as published", "as transformers 5 saves it"])
@pytest.mark.parametrize(
    ("kind", "language", "opening"),
    [
        ("nllb", "eus_Latn", ["deu_Latn"]),
        ("m2m100", "es", ["__de__"]),
        ("mbart", "es_XX", ["de_DE"]),
        ("bart", None, ["<s>"]),
        ("t5", None, []),
        ("mt5", None, []),
    ],
)
def test_each_architecture(tmp_path, kind, language, opening, resaved):
    theirs, tokenizer = getattr(checkpoints, f"save_{kind}")(tmp_path)
    if language:
        tokenizer.src_lang = language
    if resaved:
        tokenizer.save_pretrained(tmp_path)
        for path in tmp_path.glob("*.model") if kind != "m2m100" else []:
            path.unlink()
    texts = [BASQUE[0], "I want café, 日本."]
    assert_same(tmp_path, theirs, tokenizer, texts, language and "German", "", language, opening)


def test_madlad_has_tags_bytes_and_another_name_for_its_embedding(tmp_path):
    theirs, tokenizer = checkpoints.save_madlad(tmp_path)
    stored = safetensors.torch.load_file(tmp_path / "model.safetensors")
    stored["decoder.embed_tokens.weight"] = stored.pop("shared.weight")
    safetensors.torch.save_file({name: each.clone() for name, each in stored.items()}, tmp_path / "model.safetensors")
    model = open_model(tmp_path)
    cutter = sentencepiece.SentencePieceProcessor(model_file=str(tmp_path / "spiece.model"))
    lexicon, text = model.vocabulary.source, "Bai, café 日本"
    tokens = model.direction("zh-TW", "ja").source_prefix + lexicon.encode(text)
    assert tokens == [*cutter.encode(f"<2zh_Hant> {text}"), 2]  # transformers' own T5Tokenizer drops the bytes
    assert lexicon.decode(tokens) == text == "".join(lexicon.texts(tokens)).strip()
    assert len(lexicon.spans(text)) == len(lexicon.encode(text)) - 1 and not lexicon.lacks("日")
    expected = theirs(torch.tensor([tokens]), decoder_input_ids=torch.tensor([[0, 270]])).logits[0]
    logits = model.network.output(model.network(Sequences.of([tokens]), Sequences.of([[0, 270]])))
    torch.testing.assert_close(logits, expected, atol=1e-4, rtol=0)
    assert model.vocabulary.banned()[tokenizer.convert_tokens_to_ids("<2translate>")]


def test_a_tokenizer_that_was_extended_wins_over_the_sentencepiece_model_beside_it(tmp_path):
    theirs, tokenizer = checkpoints.save_nllb(tmp_path)
    tokenizer.add_tokens(["ñ"])
    tokenizer.add_tokens(["ayr_Latn"], special_tokens=True)
    tokenizer.src_lang, tokenizer.tgt_lang = "ayr_Latn", "eng_Latn"
    tokenizer.save_pretrained(tmp_path)
    assert_same(tmp_path, theirs, tokenizer, ["I want ñ"], "en", "", "Aymara", ["eng_Latn"])


@pytest.mark.parametrize("kind", ["t5", "mbart", "bart", "madlad"])
def test_text_never_gives_a_token_that_steers_the_model(tmp_path, kind):
    _, tokenizer = getattr(checkpoints, f"save_{kind}")(tmp_path)
    if kind != "madlad":
        tokenizer.save_pretrained(tmp_path)
        for path in tmp_path.glob("*.model"):
            path.unlink()
    lexicon, text = open_model(tmp_path).vocabulary.source, "a </s> b <pad> de_DE <2de> c"
    tokens = lexicon.encode(text)[:-1]
    assert lexicon.controls.isdisjoint(lexicon.pieces[token] for token in tokens)
    assert len(lexicon.spans(text)) == len(tokens)


def test_the_real_tokenizer_of_m2m100(tmp_path, shared):
    folder = shutil.copytree(shared / "data/model-configs/m2m100_418M", tmp_path / "m", copy_function=shutil.copyfile)
    for path in folder.glob("*.gz"):
        path.with_suffix("").write_bytes(gzip.decompress(path.read_bytes()))
    config = transformers.M2M100Config.from_pretrained(folder, **checkpoints.BART_SIZES | {"d_model": 8})
    theirs = checkpoints.saved(transformers.M2M100ForConditionalGeneration(config), folder)
    tokenizer = transformers.M2M100Tokenizer.from_pretrained(folder, src_lang="en")
    assert_same(folder, theirs, tokenizer, [ENGLISH[2] + " 日本語 Ελληνικά"], "zh-Hans", "", "en", ["__zh__"], 4)
    assert open_model(folder).direction("Northern Sotho", "eng")[:4] == ("en", "nso", [128022], (128069,))


def test_a_gated_untied_t5_and_its_gradients(tmp_path):
    theirs, _ = checkpoints.save_t5(tmp_path, untied=True, feed_forward_proj="gated-gelu", tie_word_embeddings=False)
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


@pytest.mark.parametrize("form", ["shards", "pickle", "old pickle"])
def test_weights_are_read_a_block_at_a_time_from_every_form_of_file(tmp_path, form, monkeypatch):
    theirs, _ = checkpoints.save_bart(tmp_path)
    expected = dict(open_model(tmp_path).read_weights())
    (tmp_path / "model.safetensors").unlink()
    if form == "shards":
        theirs.save_pretrained(tmp_path, max_shard_size="40KB")
    else:
        torch.save(theirs.state_dict(), tmp_path / "pytorch_model.bin", _use_new_zipfile_serialization=form == "pickle")
    model = open_model(tmp_path)
    assert (len(model.files) > 1) == (form == "shards")
    found = pickle.loads(pickle.dumps(model.read_weights))()
    torch.testing.assert_close(dict(found), expected, rtol=0, atol=0)
    monkeypatch.setattr(weights, "BLOCK", 500)
    name = "decoder.1.own.query_key_value.weight"
    assert torch.equal(found.rows(name, slice(20, 70)), expected[name][20:70])


@pytest.mark.parametrize(
    "name", ["config.json", "model.safetensors", "sentencepiece.bpe.model", "tokenizer.json", "tokenizer_config.json"]
)
def test_a_file_that_was_cut_short_is_named(tmp_path, name):
    checkpoints.save_nllb(tmp_path)[1].save_pretrained(tmp_path)
    (tmp_path / name).write_bytes((tmp_path / name).read_bytes()[:150])
    with pytest.raises(tolka.TolkaError, match=f"{name} is damaged"):
        open_model(tmp_path)


def test_a_token_beyond_the_vocabulary_is_damage(tmp_path):
    checkpoints.save_t5(tmp_path, decoder_start_token_id=5000)
    with pytest.raises(tolka.TolkaError, match="no token 5000"):
        open_model(tmp_path)


def test_a_missing_shard_is_named(tmp_path):
    theirs, _ = checkpoints.save_bart(tmp_path)
    (tmp_path / "model.safetensors").unlink()
    theirs.save_pretrained(tmp_path, max_shard_size="40KB")
    next(tmp_path.glob("model-00002-*")).unlink()
    with pytest.raises(tolka.TolkaError, match=r"model-00002-.* is missing"):
        open_model(tmp_path)


def test_our_own_fault_is_not_blamed_on_the_files(tmp_path, monkeypatch):
    save_marian(tmp_path)
    monkeypatch.setattr("tolka.storage.importers.bart.modules", None)
    with pytest.raises(TypeError):
        open_model(tmp_path)


def test_a_non_commercial_licence_is_told_once(tmp_path, caplog):
    checkpoints.save_nllb(tmp_path / "nllb")
    for name, licence in ("free", "apache-2.0"), ("bound", "cc-by-nc-sa-4.0"):
        save_marian(tmp_path / name)
        (tmp_path / name / "README.md").write_text(f"---\nlanguage: [eu, en]\nlicense: {licence}\n---\n# A model\n")
    for name in ["nllb", "free", "bound"] * 2:
        open_model(tmp_path / name)
    told = [message for message in caplog.messages if "non-commercial" in message]
    assert len(told) == 2 and "cc-by-nc-4.0" in told[0] and "cc-by-nc-sa-4.0" in told[1]


def test_a_model_of_many_languages_must_be_told_the_source(tmp_path):
    checkpoints.save_nllb(tmp_path)
    with pytest.raises(tolka.TolkaError, match="`source`"):
        open_model(tmp_path).direction("de")
    with pytest.raises(tolka.TolkaError, match="does not translate from 'fi'"):
        open_model(tmp_path).direction("de", "fi")
    assert [open_model(tmp_path).direction("de", name).source for name in ("sr-Latn", "yue")] == ["sr", "zh-Hans"]


def test_a_family_stands_for_its_members(tmp_path):
    save_marian(tmp_path / "roa", languages=("roa", "eng"))
    (tmp_path / "roa" / "README.md").write_text("---\nlanguage:\n- it\n- pcd\n- roa\n- en\n---\n")
    save_marian(tmp_path / "mul", languages=("mul", "eng"))
    romance, many = open_model(tmp_path / "roa"), open_model(tmp_path / "mul")
    assert [romance.reads(code) for code in ("French", "pt-BR", "pcd", "de", "en")] == [True] * 3 + [False] * 2
    assert romance.direction(source="ita")[:2] == ("it", "en") and romance.direction()[:2] == (None, "en")
    assert {"ja", "fi", "sw"} < set(many.source_languages) and many.direction(source="Tok Pisin").source == "tpi"


def test_a_model_that_names_no_language_refuses_a_script_that_it_lacks(tmp_path):
    checkpoints.save_t5(tmp_path)
    model = open_model(tmp_path)
    assert model.direction("Basque").target == "eu"
    for language in "ja", "zh", "ru", "Arabic":
        with pytest.raises(tolka.TolkaError, match="does not write"):
            model.direction(language)


@pytest.mark.parametrize(
    "changes",
    [{}, {"activation_function": "relu", "scale_embedding": False}, {"activation_function": "gelu", "separate": True}],
)
def test_marian(tmp_path, changes):
    assert_same(tmp_path, *save_marian(tmp_path, **changes), BASQUE)


def test_marian_with_target_tags_in_a_half_precision_pickle(tmp_path):
    theirs, tokenizer = save_marian(tmp_path, tags=[">>fra<<", ">>spa<<"])
    (tmp_path / "model.safetensors").unlink()
    halves = theirs.half().state_dict()
    torch.save(halves | {"lm_head.weight": torch.zeros_like(halves["lm_head.weight"])}, tmp_path / "pytorch_model.bin")
    theirs = transformers.MarianMTModel(theirs.config).eval()
    theirs.load_state_dict(
        {name: value for name, value in halves.items() if "embed_positions" not in name}, strict=False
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
    (tmp_path / "config.json").write_text('{"model_type": "bert"}')
    with pytest.raises(tolka.TolkaError, match="'bert' model"):
        tolka.load(tmp_path)


def test_a_tokenizer_that_puts_the_language_last_is_refused(tmp_path):
    checkpoints.save_mbart(tmp_path)
    (tmp_path / "tokenizer_config.json").write_text(json.dumps({"tokenizer_class": "MBartTokenizer"}))
    with pytest.raises(tolka.TolkaError, match="mBART-25"):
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
