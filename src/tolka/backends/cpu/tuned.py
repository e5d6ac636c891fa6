"""The operations on float32 and bfloat16 tensors, with their gradients: what training runs on a CPU."""

import functools
import random
import threading
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from tolka.backends.cpu.kernel import NOTHING
from tolka.backends.cpu.kernels import attention, best, cells, loss, norm
from tolka.backends.cpu.simd import lanes_for
from tolka.backends.gradients import FusedLoss, Product, collecting

if TYPE_CHECKING:
    from tolka.models.layers.attention import Attention, Reach
    from tolka.models.layers.linear import Linear
    from tolka.models.layers.norm import Norm

LOSS_ROWS = 256  # whose logits exist at one time
MASK_OFFSETS = 1 << 16
_ONEDNN = torch.backends.mkldnn.is_available() and torch.backends.cpu.get_cpu_capability() == "AVX512"


def _array(tensor: Tensor) -> np.ndarray:
    """The same memory. NumPy has no bfloat16, so its bits go as uint16."""
    return (tensor.view(torch.uint16) if tensor.dtype is torch.bfloat16 else tensor).numpy()


def _floats(tensor: Tensor | None) -> np.ndarray:
    return NOTHING if tensor is None else tensor.float().numpy()


def product(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """In float32, oneDNN has up to twice the speed of the default library with AVX-512, and less without."""
    if _ONEDNN and x.dtype is torch.float32 and x.numel() * len(weight) > 1 << 21:
        return torch.ops.mkldnn._linear_pointwise(x, weight, bias, "none", [], "")
    return F.linear(x, weight, bias)


def linear(x: Tensor, layer: "Linear", residual: Tensor | None) -> Tensor:
    if x.dtype is not torch.float32:
        return NotImplemented
    return layer.finish(Product.apply(product, x, layer.weight, layer.bias, None), residual)


def cross_entropy(x: Tensor, output: "Linear", labels: Tensor, smoothing: float, consistency: float) -> Tensor:
    size = len(output.weight)
    run, shares = loss.to_gradient(lanes_for(size, 64), 2 if consistency else 1), np.empty((2, size), np.float32)

    def to_gradient(logits: Tensor, answers: Tensor) -> tuple[float, Tensor]:
        total = np.zeros(1)
        run(loss.Loss(_array(logits), _array(answers), float(smoothing), float(consistency), shares, total))
        return float(total[0]), logits

    rows = max(LOSS_ROWS, 2 * x.shape[1])  # wide layers need more rows to pay for each pass over the weights
    normed = output.norm(x) if output.norm else x
    return FusedLoss.apply(product, to_gradient, rows, labels, normed, output.weight, output.bias)


def best_tokens(x: Tensor, output: torch.nn.Module, count: int, banned: Tensor, wanted: Tensor) -> tuple[Tensor, ...]:
    if len(banned) % best.LANES:
        return NotImplemented
    found = torch.empty(len(x), count), torch.empty(len(x), count, dtype=torch.int32), torch.empty(wanted.shape)
    scores, tokens, picked = map(_array, found)
    logits, running = _array(output(x)), np.empty((len(x), 17), np.float32)
    best.scan(best.Scan(logits, 0, len(banned), _array(banned), _array(wanted.int()), scores, tokens, picked, running))
    return found[0], found[1].long(), found[2]


class _Thread(threading.local):
    def __init__(self) -> None:
        self.random = random.Random()


this_thread = _Thread()


@functools.lru_cache(maxsize=16)
def _masks(rate: float, dtype: torch.dtype, size: int) -> Tensor:
    kept = torch.rand(size + MASK_OFFSETS, generator=torch.Generator().manual_seed(0)) >= rate
    return (kept / (1 - rate)).to(dtype)


def drop(x: Tensor, rate: float, residual: Tensor | None) -> Tensor:
    """Drawing a mask would cost more than the layer, so masks are cut at random from one drawn in advance."""
    masks = _masks(rate, x.dtype, 1 << (x.numel() - 1).bit_length())
    mask = masks.as_strided(x.shape, (x.shape[1], 1), this_thread.random.randrange(MASK_OFFSETS))
    return x * mask if residual is None else torch.addcmul(residual, x, mask)


def normalise(x: Tensor, layer: "Norm") -> Tensor:
    if layer.centred:
        return NotImplemented
    x = _RootMeanSquare.apply(x, layer.epsilon)
    x = x if layer.weight is None else x * layer.weight
    return x if layer.scale == 1 else x * layer.scale


class _RootMeanSquare(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, x: Tensor, epsilon: float) -> Tensor:
        out, context.factors = torch.empty(x.shape, dtype=x.dtype), np.empty(len(x), np.float32)
        job = norm.Normalising(_array(x.contiguous()), False, epsilon, NOTHING, _array(out), context.factors)
        norm.normalise_rows(lanes_for(x.shape[1], 64))(job)
        context.save_for_backward(out)
        return out

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None]:
        (normed,) = context.saved_tensors
        out = torch.empty_like(normed)
        job = norm.NormalisingBackward(_array(gradient.contiguous()), _array(normed), context.factors, _array(out))
        norm.normalise_backward(lanes_for(out.shape[1], 64))(job)
        return out, None


def attend(
    queries: Tensor, layer: "Attention", memory: Tensor, reach: "Reach", bias: Tensor | None, align: bool
) -> tuple[Tensor, Tensor | None]:
    if torch.is_grad_enabled():
        return _Attention.apply(layer, queries, None if memory is queries else memory, reach, bias, layer.vector), None
    alignment = torch.empty(len(queries), reach.table.shape[1]) if align else None
    return _attend(layer, queries, memory, reach, bias, alignment, None), alignment


def memory_for_loop(memory: Tensor) -> Tensor:
    if not torch.is_grad_enabled():
        return memory
    gradient, dtype = torch.zeros(memory.shape), memory.dtype
    memory = collecting(memory, lambda: gradient.to(dtype))
    memory.running_gradient = gradient  # type: ignore[attr-defined]
    return memory


def _room_for_weights(layer: "Attention", reach: "Reach") -> np.ndarray:
    return np.empty((layer.heads * (reach.table.shape[1] // 16 + 1), 16), np.float32)


def _indices(reach: "Reach") -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    return reach.table.numpy(), reach.group.numpy(), reach.lengths.numpy(), reach.position.numpy()


def _attend(
    layer: "Attention",
    queries: Tensor,
    memory: Tensor,
    reach: "Reach",
    bias: Tensor | None,
    alignment: Tensor | None,
    kept_weights: np.ndarray | None,
) -> Tensor:
    out = torch.empty(len(queries), layer.heads * layer.value_size, dtype=queries.dtype)
    job = attention.Attending(
        _array(queries),
        _array(memory),
        *_indices(reach),
        reach.causal,
        reach.appends,
        layer.scale,
        bias=_floats(bias),
        vector=_floats(layer.vector),
        weights=_room_for_weights(layer, reach) if kept_weights is None else kept_weights,
        keeps_weights=kept_weights is not None,
        out=_array(out),
        alignment=_floats(alignment),
    )
    attention.attend(*layer.sizes)(job)
    return out


class _Attention(torch.autograd.Function):
    @staticmethod
    def forward(
        context: Any,
        layer: "Attention",
        queries: Tensor,
        memory: Tensor | None,
        reach: "Reach",
        bias: Tensor | None,
        _vector: Tensor | None,
    ) -> Tensor:
        context.save_for_backward(queries, memory, bias)
        context.layer, context.reach, context.running = layer, reach, getattr(memory, "running_gradient", None)
        context.weights = np.empty((int(((reach.count.numpy() + 15) // 16).sum()) * layer.heads, 16), np.float32)
        return _attend(layer, queries, queries if memory is None else memory, reach, bias, None, context.weights)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        (queries, memory, bias), layer, reach = context.saved_tensors, context.layer, context.reach
        to_queries = torch.zeros(queries.shape)
        to_memory = torch.zeros(memory.shape) if memory is not None and context.running is None else None
        to_bias, to_vector = (None if x is None else torch.zeros(x.shape) for x in (bias, layer.vector))
        job = attention.AttendingBackward(
            _array(queries),
            _array(queries if memory is None else memory),
            *_indices(reach),
            reach.causal,
            layer.scale,
            vector=_floats(layer.vector),
            weights=context.weights,
            gradient=_array(gradient.contiguous()),
            to_scores=_room_for_weights(layer, reach),
            to_queries=_floats(to_queries),
            to_memory=_floats(next(each for each in (to_memory, context.running, to_queries) if each is not None)),
            to_bias=_floats(to_bias),
            to_vector=_floats(to_vector),
        )
        attention.attend_backward(*layer.sizes)(job)
        return None, to_queries, to_memory, None, to_bias, to_vector


def gru(from_input: Tensor, from_state: Tensor, state: Tensor) -> Tensor:
    return _Gru.apply(from_input, from_state, state)


def lstm(from_input: Tensor, from_state: Tensor, cell: Tensor) -> tuple[Tensor, Tensor]:
    return _Lstm.apply(from_input, from_state, cell)


def _step(kernel: Any, record: Any, backward: bool, *tensors: Tensor) -> None:
    kernel(lanes_for(tensors[2].shape[1]), backward)(record(*(_array(each.contiguous()) for each in tensors)))


class _Gru(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, *inputs: Tensor) -> Tensor:
        context.save_for_backward(*inputs)
        out = torch.empty_like(inputs[2])
        _step(cells.gru_step, cells.GruStep, False, *inputs, out)
        return out

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, ...]:
        gradients = tuple(map(torch.empty_like, context.saved_tensors))
        _step(cells.gru_step, cells.GruStep, True, *context.saved_tensors, gradient, *gradients)
        return gradients


class _Lstm(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, *inputs: Tensor) -> tuple[Tensor, Tensor]:
        context.save_for_backward(*inputs)
        out, cell = torch.empty_like(inputs[2]), torch.empty_like(inputs[2])
        _step(cells.lstm_step, cells.LstmStep, False, *inputs, out, cell)
        return out, cell

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor, ...]:
        to_gates, to_cell = map(torch.empty_like, context.saved_tensors[1:])
        _step(cells.lstm_step, cells.LstmStep, True, *context.saved_tensors, *gradients, to_gates, to_cell)
        return to_gates, to_gates, to_cell
