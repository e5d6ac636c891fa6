"""Drivers for the peer trainers, Eole and Marian, each on two threads. Linux only.

`python benchmarks/peers.py FOLDER` installs both; the drivers take that folder as `peers`.
"""

import argparse
import json
import math
import os
import random
import re
import shutil
import subprocess
import time
import venv
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import sentencepiece

Settings = dict[str, Any]

THREADS = 2
LONGEST_SENTENCE = 256  # pieces
PACKAGES = {"eole": ["torch==2.13.0", "eole==0.6.4", "aiohttp"], "marian": ["pymarian==1.12.42"]}
PROGRAMS = {"eole": "eole", "marian": "pymarian"}
NAMES = ("eole", "eole-tuned", "eole-gru", "eole-gru-tuned", "marian")
TUNED_ALLOCATOR = {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": "4000000000"}

EOLE_TRANSFORMER = {
    "architecture": "transformer",
    "layers": 4,
    "hidden_size": 128,
    "heads": 4,
    "transformer_ff": 256,
    "share_embeddings": True,
    "share_decoder_embeddings": True,
    "embeddings": {"word_vec_size": 128, "position_encoding_type": "SinusoidalInterleaved"},
}
EOLE_GRU_LAYER = {"rnn_type": "GRU", "layers": 1, "hidden_size": 512}
EOLE_GRU = {  # naming the architecture "rnn" would make the encoder one-way
    "hidden_size": 512,  # the noam schedule reads it
    "embeddings": {"word_vec_size": 256, "position_encoding_type": None},
    "encoder": {"encoder_type": "brnn", **EOLE_GRU_LAYER},
    "decoder": {"decoder_type": "rnn", "global_attention": "mlp", **EOLE_GRU_LAYER},
}
EOLE_TRAINING = {
    "compute_dtype": "bf16",
    "use_amp": False,
    "num_workers": 0,
    "bucket_size": 29000,
    "log_attention_entropy": False,
    "batch_type": "tokens",
    "batch_size": 2300,  # with padding; about 2,048 without
    "normalization": "tokens",
    "optim": "adam",
    "adam_beta2": 0.98,
    "decay_method": "noam",
    "learning_rate": 0.4,
    "warmup_steps": 300,
    "param_init_method": "xavier_uniform",
    "label_smoothing": 0.1,
    "dropout": [0.3],
    "attention_dropout": [0.0],
    "train_steps": 100000,
}
MARIAN_TRAINING = {
    "train-sets": ["train.source", "train.target"],
    "vocabs": ["sp.spm", "sp.spm"],
    "cpu-threads": THREADS,
    "sync-sgd": True,
    "workspace": 512,
    "mini-batch-words": 2048,
    "mini-batch": 150,
    "maxi-batch": 200,
    "shuffle-in-ram": True,
    "label-smoothing": 0.1,
    "cost-type": "ce-mean-words",
    "learn-rate": 0.002,
    "lr-warmup": 300,
    "lr-decay-inv-sqrt": [300],
    "optimizer-params": [0.9, 0.98, 1e-9],
    "clip-norm": 0,
    "disp-freq": 10,
    "type": "transformer",
    "enc-depth": 4,
    "dec-depth": 4,
    "dim-emb": 128,
    "transformer-dim-ffn": 256,
    "transformer-heads": 4,
    "transformer-ffn-activation": "relu",
    "transformer-dropout": 0.3,
    "tied-embeddings-all": True,
}

# Both count target tokens with the end mark and without padding: Eole as a mean a batch since the last report
# (Statistics.output), Marian as a rate since the last report (Scheduler::update).
EOLE_REPORT = re.compile(r"Step +(\d+)/.*bsz: +\d+/ *(\d+)/")
MARIAN_REPORT = re.compile(r"Up\. (\d+) .*Time ([\d.]+)s : ([\d.]+) words/s")
TRAINING_STARTED = re.compile("Start training loop|Training started")
TRANSLATION_TIME = re.compile(r"(?:Step 0 time \(s\)|prediction time including all \(s\)): ([\d.]+)")


class Speed(NamedTuple):
    tokens_per_second: float
    peak_megabytes: float
    steps_per_second: float


class Snapshot(NamedTuple):
    seconds: float  # since the training loop began
    path: Path


class Translated(NamedTuple):
    lines: list[str]
    seconds: float  # without start-up and loading
    process_seconds: float


def install(peers: Path) -> None:
    """Give each peer a virtual environment of its own."""
    for peer, packages in PACKAGES.items():
        venv.create(peers / peer, with_pip=True)
        subprocess.run([peers / peer / "bin" / "python", "-m", "pip", "install", *packages], check=True)


def prepare(work: Path, source: list[str], target: list[str], pieces: int) -> None:
    """Write the training text and one joint SentencePiece vocabulary into `work`."""
    work.mkdir(parents=True, exist_ok=True)
    pairs = list(zip(source, target, strict=True))
    random.Random(1).shuffle(pairs)  # Eole shuffles only within a bucket, and some corpora come sorted
    _write_lines(work / "train.source", [pair[0] for pair in pairs])
    _write_lines(work / "train.target", [pair[1] for pair in pairs])
    with (work / "sp.model").open("wb") as model:
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter(source + target),
            model_writer=model,
            model_type="bpe",
            vocab_size=pieces,
            hard_vocab_limit=False,
            character_coverage=0.9999,
            eos_id=0,  # Marian expects these two ids
            unk_id=1,
            bos_id=2,
            pad_id=3,
            num_threads=THREADS,
            minloglevel=2,
        )
    shutil.copyfile(work / "sp.model", work / "sp.spm")  # Marian goes by the extension
    vocabulary = sentencepiece.SentencePieceProcessor(model_file=str(work / "sp.model"))
    _write_lines(work / "vocab.txt", vocabulary.id_to_piece(list(range(4, len(vocabulary)))))


def training_speed(name: str, peers: Path, work: Path, seconds: float) -> Speed:
    """Train for `seconds` after the first report, which is left out as warm-up."""
    return _measure(name, peers, work, _settings(name, _fresh_folder(work, f"{name}-speed")), seconds)


def budget_speed(name: str, peers: Path, work: Path) -> Speed:
    """The peers schedule by steps, so this trial, which is not charged to them, turns seconds into steps."""
    trial = _budget_settings(name, _fresh_folder(work, f"{name}-speed"), steps=100000, save_every=100000)
    return _measure(name, peers, work, trial, 25)


def train_for(
    name: str, peers: Path, work: Path, speed: Speed, seconds: float, snapshots: int, rate: float | None = None
) -> list[Snapshot]:
    """Train for as many steps as `speed` allows in `seconds`, and return the checkpoints in order.

    A snapshot's time is the lower of the clock's and the trial's, so other load on the machine never counts against
    a peer.
    """
    save_every = math.ceil(speed.steps_per_second * seconds / snapshots)
    folder = _fresh_folder(work, f"{name}-model")
    started = math.nan
    with _running(
        name, peers, work, "train", _budget_settings(name, folder, save_every * snapshots, save_every, rate)
    ) as run:
        for line in run.log:
            if TRAINING_STARTED.search(line):
                started = time.time()
    saved = folder.glob("model.iter*.npz" if name == "marian" else "step_*")
    clocked = sorted((path.stat().st_mtime - started, path) for path in saved)
    return [Snapshot(min(at, n * save_every / speed.steps_per_second), path) for n, (at, path) in enumerate(clocked, 1)]


def translate(name: str, peers: Path, work: Path, snapshot: Snapshot, lines: list[str], beam: int) -> Translated:
    """Translate with the peer's own search, normalised by length; `seconds` is the time that it reports."""
    if name == "marian":
        return _translate_marian(work, snapshot, lines, beam)
    filled = [line for line in lines if line.strip()]  # Eole skips blank lines
    _write_lines(work / "test.source", filled)
    output = work / "test.output"
    settings = {
        "model_path": str(snapshot.path.resolve()),
        "src": "test.source",
        "output": output.name,
        "beam_size": beam,
        "top_k": 1 if beam == 1 else 0,
        "batch_type": "tokens",
        "batch_size": 2048,
        "max_length": 2 * LONGEST_SENTENCE,
        "self_attn_backend": "pytorch",
        "report_time": True,
    }
    started = time.perf_counter()
    with _running(name, peers, work, "predict", settings) as run:
        times = TRANSLATION_TIME.findall("".join(run.log))
    process_seconds = time.perf_counter() - started
    translations = output.read_text(encoding="utf-8").removesuffix("\n").split("\n")
    if len(translations) != len(filled) or not times:
        raise RuntimeError(f"{name} gave {len(translations)} lines for {len(filled)}, and the times {times}")
    remaining = iter(translations)
    aligned = [next(remaining) if line.strip() else "" for line in lines]
    return Translated(aligned, sum(map(float, times)), process_seconds)


def _translate_marian(work: Path, snapshot: Snapshot, lines: list[str], beam: int) -> Translated:
    """Through CTranslate2: this pymarian scores a pre-norm model correctly, but its decoder gives nonsense with one."""
    import ctranslate2
    import numpy as np

    started, cutter = time.perf_counter(), sentencepiece.SentencePieceProcessor(model_file=str(work / "sp.model"))
    weights = dict(np.load(snapshot.path))
    weights["special:model.yml"] = np.append(np.trim_zeros(weights["special:model.yml"]), np.int8(0))
    np.savez(work / "trimmed.npz", **weights)
    listing = [f"{json.dumps(cutter.id_to_piece(index), ensure_ascii=False)}: {index}" for index in range(len(cutter))]
    _write_lines(work / "vocab.yml", listing)
    converter = ctranslate2.converters.MarianConverter(str(work / "trimmed.npz"), [str(work / "vocab.yml")] * 2)
    translator = ctranslate2.Translator(converter.convert(str(work / "converted"), force=True), inter_threads=THREADS)
    loaded = time.perf_counter()
    found = translator.translate_batch(cutter.encode(lines, return_type=str), beam_size=beam, max_batch_size=32)
    ended = time.perf_counter()
    return Translated([cutter.decode(each.hypotheses[0]) for each in found], ended - loaded, ended - started)


def _settings(name: str, folder: Path) -> Settings:
    """The shape and settings at which speed is compared."""
    if name == "marian":
        return {**MARIAN_TRAINING, "model": str(folder / "model.npz")}
    return {
        "seed": 1,
        "src_vocab": "vocab.txt",
        "share_vocab": True,
        "report_every": 5 if "gru" in name else 10,
        "transforms": ["sentencepiece"],
        "transforms_configs": {"sentencepiece": {"src_subword_model": "sp.model", "tgt_subword_model": "sp.model"}},
        "data": {"corpus_1": {"path_src": "train.source", "path_tgt": "train.target"}},
        "training": {**EOLE_TRAINING, "model_path": str(folder)},
        "model": EOLE_GRU if "gru" in name else EOLE_TRANSFORMER,
    }


def _budget_settings(name: str, folder: Path, steps: int, save_every: int, rate: float | None = None) -> Settings:
    """The same shape, set for a few thousand steps: a high rate, a short warm-up, light dropout and a full decay."""
    settings = _settings(name, folder)
    rate = rate or (0.002 if "gru" in name else 0.004)
    warmup = min(200, math.ceil(steps / 10))
    if name == "marian":
        return settings | {
            "seed": 1,
            "after": f"{steps}u",
            "save-freq": f"{save_every}u",
            "max-length": LONGEST_SENTENCE,  # its default drops every pair of over 50 pieces
            "learn-rate": rate,
            "lr-warmup": warmup,
            "lr-decay-inv-sqrt": [0],
            "lr-decay-strategy": "batches",  # it has no cosine: flat for half the run, then down to a fifth
            "lr-decay-start": [math.ceil(steps / 2)],
            "lr-decay-freq": math.ceil(steps / 20),
            "lr-decay": 0.85,
            "exponential-smoothing": 0.0001,  # in so short a run, it averages about the last tenth
            "transformer-dropout": 0.1,
            "transformer-preprocess": "n",  # pre-norm, as Eole is
            "transformer-postprocess": "da",
            "transformer-postprocess-top": "n",
        }
    settings["transforms"].append("filtertoolong")
    settings["transforms_configs"]["filtertoolong"] = dict.fromkeys(
        ("src_seq_length", "tgt_seq_length"), LONGEST_SENTENCE
    )
    settings["training"] |= {
        "train_steps": steps,
        "save_checkpoint_steps": save_every,
        "learning_rate": rate,
        "warmup_steps": warmup,
        "decay_method": "cosine",
        "dropout": [0.1],
    }
    return settings


class _Report(NamedTuple):
    time: float
    step: int
    tokens: float  # since the report before


def _reports(log: Iterator[str]) -> Iterator[_Report]:
    step = 0
    for line in log:
        if found := EOLE_REPORT.search(line):
            tokens = (int(found[1]) - step) * float(found[2])
        elif found := MARIAN_REPORT.search(line):
            tokens = float(found[2]) * float(found[3])
        else:
            continue
        step = int(found[1])
        yield _Report(time.perf_counter(), step, tokens)


def _measure(name: str, peers: Path, work: Path, settings: Settings, seconds: float) -> Speed:
    with _running(name, peers, work, "train", settings) as run:
        reports = _reports(run.log)
        first, tokens = next(reports), 0.0
        for last in reports:
            tokens += last.tokens
            if (elapsed := last.time - first.time) >= seconds:
                # Not getrusage: a child's figure there starts from this process's own.
                (kilobytes,) = re.findall(r"VmHWM:\s+(\d+)", Path(f"/proc/{run.pid}/status").read_text())
                return Speed(tokens / elapsed, int(kilobytes) / 1024, (last.step - first.step) / elapsed)
    raise RuntimeError(f"{name} ended before {seconds} seconds had passed")


class _Run(NamedTuple):
    pid: int
    log: Iterator[str]  # raises, with the log's end, if the peer fails


@contextmanager
def _running(name: str, peers: Path, work: Path, command: str, settings: Settings) -> Iterator[_Run]:
    """Run a peer's command in `work`, where its settings and log stay; leaving the block stops it."""
    if name not in NAMES:
        raise ValueError(f"unknown peer {name!r}: choose from {', '.join(NAMES)}")
    peer = name.split("-")[0]
    configuration = work / f"{name}-{command}.yml"
    configuration.write_text(json.dumps(settings, indent=2))  # JSON is YAML
    environment = {key: value for key, value in os.environ.items() if not key.startswith("MALLOC_")}
    environment |= TUNED_ALLOCATOR if name.endswith("-tuned") else {}
    # Marian's threads are its own workers; more of them inside its matrix library would compete with those.
    environment |= dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS"), "1" if peer == "marian" else str(THREADS))
    program = peers.resolve() / peer / "bin" / PROGRAMS[peer]
    with subprocess.Popen(
        [program, command, "--config", configuration.name],
        cwd=work,
        env=environment,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        errors="replace",
    ) as process:
        try:
            yield _Run(process.pid, _log(process, configuration.with_suffix(".log")))
        finally:
            process.kill()


def _log(process: subprocess.Popen[str], copy: Path) -> Iterator[str]:
    with copy.open("w", encoding="utf-8", buffering=1) as file:
        for line in process.stdout or ():
            file.write(line)
            yield line
    if process.wait():
        raise RuntimeError(f"the peer failed; {copy} ends:\n{copy.read_text(encoding='utf-8')[-2000:]}")


def _fresh_folder(work: Path, name: str) -> Path:
    """Marian would resume from a model that an earlier run left."""
    folder = work.resolve() / name
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    return folder


def _write_lines(path: Path, lines: list[str]) -> None:
    path.write_text("".join(" ".join(line.split()) + "\n" for line in lines), encoding="utf-8")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Install Eole and Marian for the benchmarks.")
    parser.add_argument("folder", type=Path, help="where their two virtual environments go")
    install(parser.parse_args().folder)
