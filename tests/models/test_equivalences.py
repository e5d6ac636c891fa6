import copy

import numpy as np
import pytest
import torch
from tiny import SIZES, VARIATIONS, sentences, tiny_network

from tolka.models.layers.linear import Linear
from tolka.models.layers.loss import IGNORED, summed_loss
from tolka.models.layers.sequences import Sequences
from tolka.models.layout import Room

SOURCES, TARGETS = sentences(5, seed=1, longest=40), sentences(5, seed=2)
every_model = pytest.mark.parametrize("name", VARIATIONS)


def full_pass(network, source, target):
    return network.output(network(source, target.shifted(SIZES.start))).log_softmax(1)


def loss_and_gradients(network, layout):
    source, target = layout(SOURCES), layout(TARGETS)
    labels = target.tokens.masked_fill(~target.real(), IGNORED)
    loss = summed_loss(network.output, network(source, target.shifted(SIZES.start)), labels, 0.1)
    return loss.item(), torch.cat(
        [part.flatten().double() for part in torch.autograd.grad(loss, list(network.parameters()))]
    )


@every_model
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
@torch.no_grad()
def test_steps_equal_the_full_pass_and_batched_equals_alone(name, dtype):
    network = tiny_network(name).to(dtype)
    alone = [full_pass(network, Sequences.of([s]), Sequences.of([t])) for s, t in zip(SOURCES, TARGETS, strict=True)]
    torch.testing.assert_close(
        full_pass(network, Sequences.of(SOURCES), Sequences.of(TARGETS)), torch.cat(alone), atol=1e-4, rtol=0
    )

    state, order = network.start(Sequences.of(SOURCES), Room(6, 20, align=True)), list(range(5))
    for step in range(max(map(len, TARGETS))):
        rows = [row for row, sentence in enumerate(order) if step < len(TARGETS[sentence])][::-1]
        rows += rows[:1] * (step == 1)
        state, order = state.select(torch.tensor(rows)), [order[row] for row in rows]
        prediction = network.step(torch.tensor([TARGETS[i][step - 1] if step else SIZES.start for i in order]), state)
        torch.testing.assert_close(
            prediction.log_probabilities(), torch.stack([alone[i][step] for i in order]), atol=1e-4, rtol=0
        )
        if network.design.aligns:
            seen = [
                weights[: len(SOURCES[i])].sum().item() for i, weights in zip(order, prediction.attention, strict=True)
            ]
            assert seen == pytest.approx([1] * len(order), abs=1e-5)


@every_model
@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float32, 1e-4), (torch.bfloat16, 0.15)])
def test_tuned_training_equals_plain(name, dtype, tolerance):
    def with_spare_rows(lines):
        return Sequences.packed(np.concatenate(lines), np.array([len(line) for line in lines]), rounding=32)

    network = tiny_network(name)
    plain_loss, plain = loss_and_gradients(copy.deepcopy(network).double(), Sequences.of)
    loss, tuned = loss_and_gradients(network.to(dtype), with_spare_rows)
    assert loss == pytest.approx(plain_loss, rel=tolerance / 10)
    assert (tuned - plain).norm() < tolerance * plain.norm()


@pytest.mark.parametrize("size", [37, 128])
def test_the_tuned_consistency_loss_equals_the_plain(size):
    torch.manual_seed(0)
    output, x = Linear(16, size, True), torch.randn(600, 16)
    torch.nn.init.normal_(output.weight, std=0.5)
    labels = torch.randint(IGNORED, size, (300,)).repeat_interleave(2)

    def measured(dtype, consistency, rows=x):
        layer, rows = copy.deepcopy(output).to(dtype), rows.to(dtype, copy=True).requires_grad_()
        loss = summed_loss(layer, rows, labels, 0.1, consistency)
        return [part.float() for part in (loss, *torch.autograd.grad(loss, [rows, *layer.parameters()]))]

    torch.testing.assert_close(measured(torch.float32, 1.5), measured(torch.float64, 1.5), atol=1e-3, rtol=1e-4)
    assert measured(torch.float32, 1.5)[0] > measured(torch.float32, 0.0)[0]
    agreeing = x[::2].repeat_interleave(2, 0)
    torch.testing.assert_close(
        measured(torch.float32, 1.5, agreeing), measured(torch.float32, 0.0, agreeing), atol=1e-3, rtol=1e-4
    )


@every_model
def test_padding_changes_nothing(name):
    network = tiny_network(name).double()
    packed, padded = (
        loss_and_gradients(network, Sequences.of),
        loss_and_gradients(network, lambda lines: Sequences.of(lines, (8, 48))),
    )
    torch.testing.assert_close(padded, packed)
