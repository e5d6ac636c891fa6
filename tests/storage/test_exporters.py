"""Each export is run by the program that it is for, and must give what tolka gives."""

import json
import re
import zipfile

import checkpoints
import ctranslate2
import numpy as np
import pytest
import sentencepiece
import torch
import transformers
import yaml
from tiny import loaded, tiny_network

import tolka
from tolka.models.base import Sizes
from tolka.runtime.engine import Job
from tolka.settings import SearchSettings
from tolka.storage import folder
from tolka.storage.exporters import export
from tolka.storage.exporters.ctranslate2 import _quantised
from tolka.storage.loaded import assemble, network_for
from tolka.storage.locating import open_model
from tolka.storage.tuning import tuned
from tolka.text.vocabulary import learn_vocabulary

KINDS = ["marian", "nllb", "m2m100", "mbart", "bart", "t5", "mt5", "madlad"]
TEXTS = [checkpoints.BASQUE[0], "I want ñẽ'ẽ, not water."]
PAIRS = list(zip(checkpoints.BASQUE, checkpoints.ENGLISH, strict=True))
STEPS = 8


def save(path, model):
    path.mkdir()
    folder.save(path, model)
    return path


def fine_tuned(path, kind, **options):
    """As fine-tuning on a new language would leave it: with a grown vocabulary, and every weight changed."""
    getattr(checkpoints, f"save_{kind}")(path / kind, **options)
    vocabulary, description = tuned(open_model(path / kind), [("gn", "ay")], (TEXTS[1], TEXTS[1]))
    torch.manual_seed(0)
    shapes = network_for(description.design, vocabulary).named_parameters()
    weights = {
        name: 0.2 * torch.randn_like(each) + (each.ndim == 1 and name.endswith("weight")) for name, each in shapes
    }
    record = {"pairs": 6531, "valid_pairs": 200, "bleu": 3.14, "chrf": 27.2}
    return save(path / "tuned", assemble(description.model_copy(update={"training": record}), vocabulary, weights))


@pytest.fixture(scope="module")
def tuned_models(tmp_path_factory):
    path = tmp_path_factory.mktemp
    return {kind: fine_tuned(path(kind), kind) for kind in KINDS} | {
        "marian with two vocabularies": fine_tuned(path("separate"), "marian", separate=True)
    }


def trained(path, variation="transformer", tokens="subword", **changes):
    vocabulary = learn_vocabulary(PAIRS, tokens, 120)
    sizes = Sizes(len(vocabulary.source.pieces), len(vocabulary.target.pieces), vocabulary.joint, vocabulary.start)
    network = tiny_network(variation, sizes, **changes)
    return save(path / "model", loaded(network, vocabulary, source_language="eu", targets={"en": []}))


def greedy(path, *languages):
    """For each text, tolka's source tokens and its target tokens."""
    translator = tolka.load(path, precision="float32", device="cpu", threads=1)
    direction = translator.model.direction(*languages)
    sources = [direction.source_prefix + translator.vocabulary.source.encode(text) for text in TEXTS]
    jobs = [Job(source, STEPS, opening=direction.opening) for source in sources]
    found = translator.engine.search(jobs, SearchSettings(beam=1), shortest=STEPS)
    return sources, [hypotheses[0].tokens for hypotheses in found]


def by_ctranslate2(path, sources, opening):
    steps = STEPS + len(opening)
    limits = {"min_decoding_length": steps, "max_decoding_length": steps, "beam_size": 1}
    limits["suppress_sequences"] = [[piece] for piece in opening]  # a random model would write it again
    found = ctranslate2.Translator(str(path)).translate_batch(sources, [opening] * len(sources), **limits)
    return [result.hypotheses[0] for result in found]


def run_the_card(path, text, monkeypatch):
    """The variables that the card's own program leaves."""
    monkeypatch.chdir(path)
    (program,) = re.findall(r"```python\n(.*?)```", (path / "README.md").read_text("utf-8"), re.DOTALL)
    program = program.replace('"..."', repr(text)).replace("beam_size=4", "max_decoding_length=4")
    exec(program.replace("generate(", "generate(max_length=4, "), variables := {})
    return variables


def assert_ctranslate2_agrees(path, output, monkeypatch):
    export(path, output, "ctranslate2", precision="float32")
    model, (sources, targets) = open_model(path), greedy(path)
    source, target = model.vocabulary.source, model.vocabulary.target
    pieces = [run_the_card(output, text, monkeypatch)["pieces"] for text in TEXTS]
    assert [[source.ids.get(piece, source.unknown) for piece in each] + [source.end] for each in pieces] == sources
    opening = [target.pieces[token] for token in model.direction().opening]
    assert by_ctranslate2(output, pieces, opening) == [
        opening + [target.pieces[token] for token in tokens] for tokens in targets
    ]


@pytest.mark.parametrize("kind", [*KINDS, "marian with two vocabularies"])
def test_ctranslate2_runs_a_fine_tuned_import(tuned_models, tmp_path, kind, monkeypatch):
    assert_ctranslate2_agrees(tuned_models[kind], tmp_path / "out", monkeypatch)


@pytest.mark.parametrize(
    ("variation", "tokens", "changes"),
    [("transformer", "subword", {}), ("post-norm", "word", {}), ("transformer", "char", {"norm": "post"})],
)
def test_ctranslate2_runs_our_own(tmp_path, variation, tokens, changes, monkeypatch):
    assert_ctranslate2_agrees(trained(tmp_path, variation, tokens, **changes), tmp_path / "out", monkeypatch)


def assert_transformers_agrees(path, output, monkeypatch, *languages):
    export(path, output, "huggingface", **dict(zip(["to", "source"], languages, strict=False)))
    model, (sources, targets) = open_model(path), greedy(path, *languages)
    _, report = transformers.AutoModelForSeq2SeqLM.from_pretrained(output, output_loading_info=True)
    assert not any(report.values())
    variables = run_the_card(output, TEXTS[0], monkeypatch)
    tokenizer, theirs, direction = variables["tokenizer"], variables["model"], model.direction(*languages)
    assert theirs.config.model_type == model.description.origin.model_type
    prompt = "" if direction.opening else "".join(model.vocabulary.source.pieces[i] for i in direction.source_prefix)
    steps = STEPS + len(direction.opening)
    for text, source, target in zip(TEXTS, sources, targets, strict=True):
        given = tokenizer(f"{prompt.strip('▁')} {text}".strip(), return_tensors="pt")
        assert given.input_ids[0].tolist() == source
        again = [[token] for token in direction.opening] or None
        found = theirs.generate(**given, num_beams=1, min_new_tokens=steps, max_new_tokens=steps, bad_words_ids=again)
        assert found[0].tolist() == [model.vocabulary.start, *direction.opening, *target]
    assert tokenizer.decode(model.vocabulary.target.encode("I want tea."), skip_special_tokens=True) == "I want tea."
    assert greedy(output, *languages) == (sources, targets)  # and tolka opens it again


@pytest.mark.parametrize("kind", [*KINDS, "marian with two vocabularies"])
def test_a_fine_tuned_import_goes_back_to_transformers(tuned_models, tmp_path, kind, monkeypatch):
    assert_transformers_agrees(tuned_models[kind], tmp_path / "out", monkeypatch)


def test_m2m100_keeps_its_own_tokenizer_where_it_can(tmp_path, monkeypatch):
    checkpoints.save_m2m100(tmp_path / "m")
    assert_transformers_agrees(tmp_path / "m", tmp_path / "out", monkeypatch, "de", "es")
    assert isinstance(transformers.AutoTokenizer.from_pretrained(tmp_path / "out"), transformers.M2M100Tokenizer)


@pytest.mark.parametrize("kind", ["marian", "nllb"])
def test_an_argos_package_needs_only_the_pieces_and_one_forced_token(tuned_models, tmp_path, kind):
    export(tuned_models[kind], tmp_path / "a.argosmodel", "argos", precision="float32")
    zipfile.ZipFile(tmp_path / "a.argosmodel").extractall(tmp_path / "installed")
    (package,) = (tmp_path / "installed").iterdir()
    stated = json.loads((package / "metadata.json").read_text())
    assert [stated[key] for key in ("from_code", "from_name", "to_code", "to_name")] == [
        "gn",
        "Guarani",
        "ay",
        "Aymara",
    ]
    cutter = sentencepiece.SentencePieceProcessor(model_file=str(package / "sentencepiece.model"))
    opening = [stated["target_prefix"]] if "target_prefix" in stated else []
    found = by_ctranslate2(package / "model", cutter.encode(TEXTS, out_type=str), opening)
    expected = map(open_model(tuned_models[kind]).vocabulary.target.decode, greedy(tuned_models[kind])[1])
    assert [cutter.decode_pieces(pieces).replace("▁", " ").strip() for pieces in found] == list(expected)


def test_the_card(tuned_models, tmp_path):
    export(tuned_models["nllb"], tmp_path / "out", "ctranslate2")
    _, heading, text = (tmp_path / "out" / "README.md").read_text("utf-8").split("---\n")
    assert yaml.safe_load(heading) == {
        "language": ["gn", "ay"],
        "license": "cc-by-nc-4.0",
        "pipeline_tag": "translation",
    }
    facts = [
        "From: Guarani",
        "To: Aymara",
        "nllb, fine-tuned",
        "6,531 pairs",
        "BLEU 3.1 and chrF 27.2 on 200",
        "non-comm",
    ]
    assert [fact for fact in facts if fact not in text] == [] and str(tmp_path.parent) not in text


@pytest.mark.parametrize(
    ("made", "format", "reason"),
    [
        ({"variation": "bahdanau"}, "ctranslate2", "recurrent"),
        ({}, "huggingface", "not made from a Hugging Face model"),
        ({"tokens": "word"}, "argos", "SentencePiece"),
        ("madlad", "argos", "prompt"),
    ],
)
def test_what_a_format_cannot_hold_is_refused(tuned_models, tmp_path, made, format, reason):
    model = tuned_models[made] if isinstance(made, str) else trained(tmp_path, **made)
    (tmp_path / "exports").mkdir()
    with pytest.raises(tolka.TolkaError, match=reason):
        export(model, tmp_path / "exports" / "out", format)
    assert list((tmp_path / "exports").iterdir()) == []


def test_argos_must_be_given_one_direction(tmp_path):
    checkpoints.save_nllb(tmp_path / "nllb")
    with pytest.raises(tolka.TolkaError, match="`source` and `to`"):
        export(tmp_path / "nllb", tmp_path / "a.argosmodel", "argos", to="de")
    with pytest.raises(tolka.TolkaError, match="does not translate into 'fi'"):
        export(tmp_path / "nllb", tmp_path / "a.argosmodel", "argos", to="fi", source="en")


def test_nothing_is_written_over(tmp_path):
    model = trained(tmp_path)
    (tmp_path / "link").symlink_to(model)
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine" / "config.json").write_text("{}")
    before = {path: path.read_bytes() for path in tmp_path.glob("m*/*")}
    for output, format in [
        (model, "ctranslate2"),
        (tmp_path / "link", "ctranslate2"),
        (model / "model.safetensors", "argos"),
        (tmp_path / "mine", "ctranslate2"),
    ]:
        with pytest.raises(tolka.TolkaError, match=r"would be lost|not an earlier export"):
            export(model, output, format, overwrite=True)
    assert {path: path.read_bytes() for path in tmp_path.glob("m*/*")} == before


def test_an_earlier_export_is_replaced_only_when_asked(tmp_path):
    model, output = trained(tmp_path), tmp_path / "out"
    export(model, output, "ctranslate2", precision="float32")
    (output / "notes.txt").write_text("mine")
    size = (output / "model.bin").stat().st_size
    with pytest.raises(tolka.TolkaError, match="overwrite=True"):
        export(model, output, "ctranslate2")
    export(model, output, "ctranslate2", overwrite=True)
    assert (output / "model.bin").stat().st_size < size and (output / "notes.txt").exists()


def test_int8_weights_are_close_and_no_two_neighbours_overflow_16_bits():
    matrix = np.random.default_rng(0).normal(size=(5000, 32)).astype(np.float32)
    quantised, scales = _quantised(matrix)
    assert np.abs(quantised / scales[:, None] - matrix).max() < 0.03
    assert 255 * np.abs(quantised.astype(int).reshape(-1, 2).sum(1)).max() < 2**15
