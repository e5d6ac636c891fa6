import os
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from tiny import VARIATIONS, sentences, tiny_engine, tiny_network

from tolka.backends.cpu import crew, int8
from tolka.models.layers.linear import ACTIVATIONS, Linear
from tolka.models.layers.norm import Norm
from tolka.runtime.threads import pool

needs_int8 = pytest.mark.skipif(not int8.AVAILABLE, reason="this processor has no int8 products")


@needs_int8
@pytest.mark.parametrize("activation", ACTIVATIONS)
@pytest.mark.parametrize(
    ("rows", "inputs", "outputs", "centred"), [(1, 64, 64, None), (7, 50, 33, True), (400, 256, 704, False)]
)
@torch.no_grad()
def test_close_to_plain_and_identical_for_any_rows_and_cores(rows, inputs, outputs, centred, activation):
    torch.manual_seed(0)
    layer = Linear(
        inputs, outputs, True, None if centred is None else Norm(inputs, centred, True, 1e-5, 0.5), activation
    )
    for weight in layer.parameters():
        weight.normal_(std=inputs**-0.5 if weight.ndim == 2 else 1)
    x, residual, tuned = torch.randn(rows, inputs) + 1, torch.randn(rows, outputs), int8.Int8Linear(layer)
    alone = tuned(x, residual)
    with pool(2) as helpers, crew.posting(board := crew.new_board()):
        helpers.map(int8.assist, [board, board])
        together = [tuned(x, residual) for _ in range(50)][-1]
    plain = layer.double()(x.double())
    assert (alone - residual - plain).norm() < 0.02 * plain.norm()
    assert torch.equal(alone, together)
    assert torch.equal(tuned(x[-1:], residual[-1:]), alone[-1:])
    if not activation:
        banned = torch.rand(outputs) < 0.3
        expected = tuned(x).log_softmax(1).masked_fill(banned, -torch.inf).topk(5)
        torch.testing.assert_close(tuple(tuned.best(x, 5, banned)), tuple(expected), atol=1e-5, rtol=0)


@needs_int8
@torch.no_grad()
def test_the_largest_products_do_not_saturate():
    layer = Linear(512, 64)
    layer.weight.fill_(1)
    torch.testing.assert_close(int8.Int8Linear(layer)(torch.ones(3, 512)), torch.full((3, 64), 512.0))


@pytest.mark.parametrize("name", VARIATIONS)
def test_models_score_alike_in_int8_and_float32(name):
    pairs = list(zip(sentences(5, 1), sentences(5, 2), strict=True))
    quick, exact = (
        tiny_engine(tiny_network(name), precision=precision).score(pairs) for precision in ("int8", "float32")
    )
    assert quick == pytest.approx(exact, rel=0.01)


@needs_int8
def test_all_of_this_holds_on_avx2():
    """Numba compiles for a processor without VNNI, and oneDNN is held to the same."""
    older = {
        "NUMBA_CPU_NAME": "haswell",
        "NUMBA_CPU_FEATURES": "+avx,+avx2,+fma,+bmi,+bmi2",
        "ONEDNN_MAX_CPU_ISA": "AVX2",
    }
    check = "from tolka.backends.cpu import cores, int8; import pytest, sys, torch; assert int8.WEIGHT_LIMIT == 63; "
    check += "assert cores.fastest_dtype(torch.device('cpu')) is torch.float32; sys.exit(pytest.main(sys.argv[1:]))"
    training = str(Path(__file__).parents[1] / "models" / "test_equivalences.py")
    chosen = "saturate or (close_to and gelu_tanh) or (transformer and (score_alike or (tuned_training and dtype0)))"
    done = subprocess.run(
        [sys.executable, "-c", check, "-q", __file__, training, "-k", chosen],
        env=os.environ | older,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr


def test_the_plain_form_takes_over_without_int8_products(monkeypatch):
    monkeypatch.setattr(int8, "AVAILABLE", False)
    engine, pairs = tiny_engine(tiny_network("transformer"), precision="int8"), [([5, 0], [7, 0])]
    assert engine.precision == "float32"
    assert engine.score(pairs) == tiny_engine(tiny_network("transformer"), precision="float32").score(pairs)
