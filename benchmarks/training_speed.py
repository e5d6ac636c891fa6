"""Training tokens a second and peak memory on Multi30k English to German: tolka, Eole and Marian at one shape."""

import json
import re
import subprocess
import sys
import time
from pathlib import Path

import cyclopts
import peers
import torch
from corpora import Pairs, load_task

from tolka.corpus.store import TokenStore
from tolka.models.presets import LAPTOP, design_for
from tolka.runtime.devices import fastest_dtype
from tolka.settings import Design, Optimisation
from tolka.storage.loaded import network_for
from tolka.text.vocabulary import Vocabulary, learn_vocabulary
from tolka.training.distributed import Team
from tolka.training.trainer import Trainer

PIECES, BATCH = 8000, 2048
SHAPES = {  # the peers' shapes; the GRU's output layer reads 512 units and is untied, as Eole's is
    "transformer": {
        "width": 128,
        "feed_forward": 256,
        "heads": 4,
        "encoder_layers": 4,
        "decoder_layers": 4,
        "norm": "pre",
    },
    "bahdanau": {"width": 512, "embedding": 256, "maxout": 512, "tied": False},
}
PEERS = {"transformer": ["eole", "eole-tuned", "marian"], "bahdanau": ["eole-gru", "eole-gru-tuned"]}
app = cyclopts.App(help=__doc__)


def tolka_speed(
    pairs: Pairs, vocabulary: Vocabulary, design: Design, batch_tokens: int, seconds: float, optimiser: str = "muon"
) -> float:
    """Target tokens a second over whole updates, after a warm-up of a quarter as long, as the peers get one."""
    store = TokenStore.write((vocabulary.source.encode(a), vocabulary.target.encode(b)) for a, b in pairs)
    cpu, settings = torch.device("cpu"), Optimisation(batch_tokens=batch_tokens, optimiser=optimiser)
    trainer = Trainer(
        network_for(design, vocabulary).initialise(), settings, cpu, fastest_dtype(cpu), peers.THREADS, Team(), 1
    )
    updates = enumerate(batch for epoch in range(100) for batch in trainer.batches(store, epoch))
    for period in (0, seconds / 4, seconds):
        start, tokens = time.perf_counter(), 0
        for step, batch in updates:
            trainer.update(store, batch, step, 0.002)
            tokens += store.lengths[batch, 1].sum()
            if (elapsed := time.perf_counter() - start) > period:
                break
    return tokens / elapsed


@app.command
def alone(data: Path, arch: str, seconds: float = 15, optimiser: str = "muon") -> None:
    """tolka only, in a process of its own so that its memory can be told."""
    pairs = load_task(data, "multi30k-de").train
    design = design_for(arch, LAPTOP[arch] | SHAPES[arch] | {"dropout": 0.3})
    speed = tolka_speed(pairs, learn_vocabulary(pairs, "subword", PIECES), design, BATCH, seconds, optimiser)
    (kilobytes,) = re.findall(r"VmHWM:\s+(\d+)", Path("/proc/self/status").read_text())
    print(json.dumps([speed, int(kilobytes) / 1024]))


@app.default
def compare(data: Path, work: Path, installed: Path, seconds: float = 15) -> None:
    peers.prepare(work, *map(list, zip(*load_task(data, "multi30k-de").train, strict=True)), PIECES)
    for arch, names in PEERS.items():
        ours, megabytes = json.loads(
            subprocess.check_output([sys.executable, __file__, "alone", data, arch, str(seconds)])
        )
        print(f"{arch}\n  {'tolka':15} {ours:7,.0f} tokens/s {megabytes:6,.0f} MB", flush=True)
        for name in names:
            speed, megabytes, _ = peers.training_speed(name, installed, work, seconds)
            print(f"  {name:15} {speed:7,.0f} tokens/s {megabytes:6,.0f} MB  tolka is {ours / speed:.2f}x", flush=True)


if __name__ == "__main__":
    app()
