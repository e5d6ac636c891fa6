import shutil
from dataclasses import replace

import pytest
from lxml import html

import tolka
from tolka.corpus.phrasebook import phrasebook
from tolka.evaluation.metrics import score
from tolka.evaluation.plots import plot_bleu_by_length, plot_learning_curves
from tolka.evaluation.report import best_and_worst, differences
from tolka.evaluation.trial import run_trials

MARKUP = '<script>alert("$x^$")</script>'
PAIRS = [*phrasebook(3000)[0][:20], (f"Musika {MARKUP}", MARKUP)]


@pytest.fixture
def test_file(tmp_path):
    path = tmp_path / "test.tsv"
    path.write_text("".join(f"{a}\t{b}\n" for a, b in [("eu", "en"), *PAIRS, ("Bai", "")]), encoding="utf-8")
    return path


def test_two_models_side_by_side(cli, demo_model, random_model, test_file, tmp_path):
    other, output = random_model("lstm", PAIRS, "_a & $b^$"), tmp_path / "report.html"
    status, out, err = cli("report", demo_model, other, "--test", test_file, "-o", output, "--threads", 1)
    assert (status, out) == (0, "") and "Left out 1 of 22" in err
    page = html.fromstring(output.read_bytes())
    sources, references = zip(*PAIRS, strict=True)
    expected = score(tolka.load(demo_model, threads=1).translate(sources), [references])
    assert page.xpath("//tr[2]//b/text()") == [f"{each.value:.2f}" for each in expected.values()]
    assert page.xpath("//tr[3]")[0].text_content().count("worse") == 2
    for words in MARKUP, "left out for a blank side: 1", f"{other} has no record of its training", "no alignment":
        assert words in page.text_content()
    assert not page.xpath("//script")
    addresses = page.xpath("//@src | //@href")
    assert len(addresses) == 7 and all(address.startswith("data:") for address in addresses)


def test_figures_and_examples_show_the_trial(demo_model, test_file):
    [trial] = run_trials([demo_model], [test_file], threads=1, beam=1)
    curve = plot_learning_curves([trial]).axes[0].lines[0].get_ydata()
    assert len(curve) == len((demo_model / "metrics.jsonl").read_text().splitlines()) and curve[-1] < curve[0]
    longer = replace(trial, history=[each._replace(tokens=100 * each.tokens) for each in trial.history])
    scales = [plot_learning_curves(trials).axes[0].get_xscale() for trials in ([trial, trial], [trial, longer])]
    assert scales == ["linear", "log"]
    assert plot_bleu_by_length([trial]).axes[0].lines[0].get_ydata()[0] > 0
    assert trial.vectors.shape == (len(PAIRS), 64)
    examples = best_and_worst(trial)
    assert min(each.chrf for each in examples["Best"]) >= max(each.chrf for each in examples["Worst"])
    assert not {each.line for each in examples["Best"]} & {each.line for each in examples["Worst"]}


def test_one_pair_in_two_aligned_files(cli, demo_model, tmp_path):
    (tmp_path / "one.en").write_text("I love music\n")
    (tmp_path / "one.eu").write_text("Musika maite dut\n")
    files = "--test", tmp_path / "one.en", "--test", tmp_path / "one.eu"
    assert cli("report", demo_model, *files, "-o", tmp_path / "r.html", "--threads", 1)[0] == 0
    assert html.parse(tmp_path / "r.html").xpath("//dd[1]/text()") == ["Musika maite dut"]


def test_differences():
    assert differences("I like music.", "I love music.") == (
        [(" I", False), (" like", True), (" music.", False)],
        [(" I", False), (" love", True), (" music.", False)],
    )
    assert differences("猫が好き", "犬が好き")[0] == [(" 猫", True), ("が好き", False)]


def test_the_record_of_training_is_not_written_over(cli, demo_model, test_file, tmp_path):
    record = shutil.copytree(demo_model, tmp_path / "model") / "metrics.jsonl"
    (tmp_path / "r.html").symlink_to(record)
    status, _, err = cli("report", record.parent, "--test", test_file, "-o", tmp_path / "r.html", "--threads", 1)
    assert status == 2 and "is the input file" in err
    assert record.read_bytes() == (demo_model / "metrics.jsonl").read_bytes()


def test_mistakes_leave_the_files_alone(cli, demo_model, random_model, test_file, tmp_path):
    output, damaged = tmp_path / "r.html", shutil.copytree(demo_model, tmp_path / "damaged")
    output.write_text("earlier")
    (linked := tmp_path / "linked.html").symlink_to(damaged / "model.safetensors")
    (damaged / "metrics.jsonl").write_text("{}")
    for model, written, message in [
        (demo_model, test_file, "is the input file"),
        (damaged, linked, "is the input file"),
        (demo_model, tmp_path / "r.pdf", "ends in .html"),
        (demo_model, tmp_path / "absent" / "r.html", "absent"),
        (damaged, output, "metrics.jsonl is damaged"),
        (random_model("lstm", PAIRS, "to", targets={"fr": []}), output, "does not translate into 'en'"),
        (random_model("lstm", PAIRS, "from", source_language="fr"), output, "translates from French"),
    ]:
        status, _, err = cli("report", demo_model, model, "--test", test_file, "-o", written, "--threads", 1)
        assert status == 2 and message in err and err.count("\n") == 1
    assert output.read_text() == "earlier" and not list(tmp_path.glob(".*.part"))


def test_a_model_of_many_directions_is_tested_on_one(cli, random_model, tmp_path):
    tokens, output = {"en": [3], "de": [4], "fr": [5]}, tmp_path / "r.html"
    many = random_model("luong", PAIRS, sources=tokens, targets=tokens, trained=[("en", "de"), ("de", "fr")])
    (test := tmp_path / "test.tsv").write_text("de\ten\tfr\nja\tyes\toui\n")
    command = "report", many, "--test", test, "-o", output, "--threads", 1
    status, _, err = cli(*command)
    assert status == 2 and "Pick one with --from and --to" in err
    assert cli(*command, "--from", "en", "--to", "French")[0] == 0
    page = html.fromstring(output.read_bytes())
    assert page.xpath("//dd[1]/text()") == ["yes"]
    assert "From English to French. " in (text := " ".join(page.text_content().split())) and "through German" in text
    [trial] = run_trials(tolka.load(many, threads=1), [{"de": "ja", "fr": "oui"}])
    assert trial.direction.target == "fr" and not trial.direction.pivot


def test_translators_are_named_and_need_a_test_set_for_scores(demo_model):
    translator = tolka.load(demo_model, threads=1)
    trials = run_trials({"Mine": translator, "Folder": demo_model}, PAIRS[:3])
    assert [each.name for each in trials] == ["Mine", "Folder"] and trials[0].scores == trials[1].scores
    with pytest.raises(tolka.TolkaError, match="run_trials"):
        plot_bleu_by_length([translator])
    with pytest.raises(tolka.TolkaError, match="loaded already"):
        run_trials(translator, PAIRS, threads=1)
