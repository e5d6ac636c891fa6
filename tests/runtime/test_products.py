"""The int8 product against NumPy. This file needs no PyTorch, so it also runs under an emulator."""

import math

import numpy as np
import pytest

from tolka.backends.cpu.kernel import NOTHING
from tolka.backends.cpu.kernels import products
from tolka.backends.cpu.processor import BYTE_PRODUCTS, GROUP, PANEL

pytestmark = pytest.mark.skipif(not BYTE_PRODUCTS, reason="this processor has no int8 products")
PLAIN = {
    None: lambda x: x,
    "relu": lambda x: np.maximum(x, 0),
    "tanh": np.tanh,
    "swish": lambda x: x / (1 + np.exp(-x)),
    "gelu": lambda x: x * (1 + np.vectorize(math.erf)(x / 2**0.5)) / 2,
}


def multiplied(x, weights, bias=0.0, activation=None, residual=NOTHING):
    """The product, and what exact arithmetic makes of the same rounded numbers."""
    depth, panels = x.shape[1] + -x.shape[1] % GROUP, len(weights) // PANEL
    packed, channels = np.zeros((panels, depth * PANEL), np.int8), np.zeros((3, len(weights)), np.float32)
    products.pack(products.Packing(weights, packed, channels))
    channels[products.BIAS] = bias
    rounded, ranges = np.full((len(x), depth), 255, np.uint8), np.empty((len(x), 2), np.float32)
    products.quantise(math.gcd(x.shape[1], 32))(products.Rounding(x, NOTHING, rounded, ranges))
    out = np.empty((len(x), len(weights)), np.float32)
    job = products.Product(
        rounded, ranges, packed, channels, 0, panels, products.ACTIVATIONS.index(activation), residual, out
    )
    products.multiply(job)
    whole = packed.reshape(panels, -1, PANEL, 4).transpose(0, 2, 1, 3).reshape(len(weights), -1)
    inputs = rounded.view(np.int8 if products.SIGNED_INPUTS else np.uint8) * ranges[:, :1].astype(float) + ranges[:, 1:]
    return out, inputs @ whole.T * channels[products.SCALE] + bias


@pytest.mark.parametrize("activation", PLAIN)
@pytest.mark.parametrize(("rows", "inputs"), [(1, 64), (11, 50), (400, 256)])
def test_close_to_plain_and_the_same_for_any_rows(rows, inputs, activation):
    draw = np.random.default_rng(0).standard_normal
    x, weights = draw((rows, inputs), np.float32) + 1, draw((128, inputs), np.float32) * np.float32(inputs**-0.5)
    bias, residual = draw(128), draw((rows, 128), np.float32)
    out, _ = multiplied(x, weights, bias, activation, residual)
    plain = PLAIN[activation](x @ weights.T + bias)
    assert np.linalg.norm(out - residual - plain) < 0.025 * np.linalg.norm(plain)
    for last in (1, 2, 4):
        np.testing.assert_array_equal(
            multiplied(x[-last:], weights, bias, activation, residual[-last:])[0], out[-last:]
        )


@pytest.mark.parametrize("seed", range(4))
def test_no_inputs_overflow_the_sums(seed):
    draw = np.random.default_rng(seed)
    weights = [
        np.ones((64, 512)),
        draw.standard_cauchy((64, 512)),
        draw.random((64, 512)) - 0.1,
        draw.normal(size=(64, 512)),
    ]
    weights = weights[seed].astype(np.float32)
    worst = np.vstack([weights > 0, weights < 0]).astype(np.float32)
    out, exact = multiplied(worst, weights)
    np.testing.assert_allclose(out, exact, atol=1e-5 * abs(exact).max())
