"""Tiny training runs, and what the tests do to them."""

import signal

import torch

from tolka.storage import folder
from tolka.training.trainer import Trainer

MACHINE = {"device": "cpu", "threads": 1}
SHAPE = {"width": 32, "feed_forward": 64, "heads": 1, "encoder_layers": 1, "decoder_layers": 1}
TINY = SHAPE | MACHINE | {"batch_tokens": 256}


def options(**settings):
    return [f"--{name.replace('_', '-')}={value}" for name, value in (TINY | settings).items()]


def weights(path):
    return torch.cat([weight.flatten() for _, weight in sorted(folder.load(path).read_weights().items())])


def at_update(monkeypatch, number, act):
    update = Trainer.update

    def watched(self, store, pairs, step, *rest):
        if step in number:
            act(self)
        update(self, store, pairs, step, *rest)

    monkeypatch.setattr(Trainer, "update", watched)


def press_ctrl_c(_):
    signal.raise_signal(signal.SIGINT)
