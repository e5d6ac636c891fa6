"""The bookkeeping around a CUDA graph, with a stand-in for the capture. tests/test_gpu.py has the real one."""

from types import SimpleNamespace

import pytest
import torch
from tiny import sentences, tiny_engine, tiny_network

from tolka.runtime import graphed
from tolka.runtime.engine import Job
from tolka.settings import SearchSettings


def capture(run):
    """As a graph does, a replay writes to the tensors that the first run made."""
    kept = run()

    def replay():
        for old, new in zip(kept[1:], run()[1:], strict=True):
            if old is not None:
                old.copy_(new)

    return SimpleNamespace(replay=replay), kept


@pytest.mark.parametrize("names", [["transformer"], ["luong"], ["transformer", "cho"]])
def test_a_replayed_step_searches_as_a_plain_one(names, monkeypatch):
    monkeypatch.setattr(graphed, "capture", capture)
    plain, replayed = (
        tiny_engine(*(tiny_network(name) for name in names), precision="float32", threads=1) for _ in range(2)
    )
    replayed.model._stepper = graphed.Graphed(replayed.model.decoder, torch.device("cpu"))
    for seed in range(2):  # the second batch reuses the recording
        jobs = [Job(source, 12) for source in sentences(6, seed, longest=8)]
        expected, found = (
            [best for best, *_ in each.search(jobs, SearchSettings(), True)] for each in (plain, replayed)
        )
        assert [each.tokens for each in found] == [each.tokens for each in expected]
        assert [each.score for each in found] == pytest.approx([each.score for each in expected], abs=1e-4)
    assert len(replayed.model._stepper.recordings) == 1
