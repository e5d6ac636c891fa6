import copy

import numpy as np
import pytest
import torch
from tiny import VARIATIONS, sentences, tiny_engine, tiny_network

from tolka.corpus.store import TokenStore
from tolka.runtime.engine import Job
from tolka.settings import Optimisation, SearchSettings
from tolka.training.distributed import Team
from tolka.training.trainer import Trainer

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
CUDA = torch.device("cuda", 0)


@pytest.mark.parametrize("name", VARIATIONS)
def test_the_captured_step_searches_as_the_cpu_does(name):
    network = tiny_network(name)
    engines = [tiny_engine(copy.deepcopy(network), precision="float32", device=device) for device in ("cpu", "cuda")]
    for seed in range(3):  # the later batches reuse the graph
        jobs = [Job(source, 12) for source in sentences(6, seed, longest=8)]
        plain, captured = (
            [best for best, *_ in engine.search(jobs, SearchSettings(), align=True)] for engine in engines
        )
        assert [each.tokens for each in captured] == [each.tokens for each in plain]
        assert [each.score for each in captured] == pytest.approx([each.score for each in plain], abs=1e-3)


@pytest.mark.parametrize("name", ["transformer", "bahdanau", "gnmt"])
def test_captured_updates_equal_the_cpus_and_never_wait(name):
    store = TokenStore.write(zip(sentences(64, 1, longest=8), sentences(64, 2, longest=8), strict=True))
    settings, masters = Optimisation(batch_tokens=256), []
    for device in (torch.device("cpu"), CUDA):
        trainer = Trainer(tiny_network(name, dropout=0.0), settings, device, torch.float32, 1, Team(), 1)
        first = trainer.optimiser.master.clone()
        for step in range(4):
            torch.cuda.set_sync_debug_mode("error" if step else "default")
            trainer.update(store, np.arange(16) + 16 * step, step, 0.002)
        torch.cuda.set_sync_debug_mode("default")
        masters.append((trainer.optimiser.master - first).cpu())
    assert (masters[0] - masters[1]).norm() < 0.02 * masters[0].norm()


def test_a_bad_update_is_skipped():
    store = TokenStore.write(zip(sentences(16, 1), sentences(16, 2), strict=True))
    trainer = Trainer(tiny_network("transformer"), Optimisation(), CUDA, torch.bfloat16, 1, Team(), 1)
    trainer.update(store, np.arange(16), 0, 0.01)
    before = trainer.optimiser.master.clone()
    trainer.optimiser.weights[-1] = torch.nan
    trainer.update(store, np.arange(16), 1, 0.01)
    assert torch.equal(trainer.optimiser.master, before)
    assert trainer.read_tally()[1:] == (1, 1)
