"""Training against a plain PyTorch loop, and translating against transformers, on one CUDA GPU.

Text is generated (random tokens, with the lengths of news sentences) and weights are random, so nothing is downloaded.
"""

import time
from collections.abc import Callable

import numpy as np
import torch
import torch.nn.functional as F
from random_marian import FORCED_LENGTH, forced_search, save_random_marian
from torch import nn

import tolka
from tolka.corpus.store import TokenStore
from tolka.models.base import Sizes
from tolka.models.presets import build, design_for, preset
from tolka.settings import Optimisation
from tolka.training.distributed import Team
from tolka.training.trainer import Trainer

VOCABULARY, PEAK = 32_000, 989e12  # an H100's dense bfloat16 rate, by its data sheet
CUDA = torch.device("cuda", 0)


class PlainTransformer(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.embedding, self.positions = nn.Embedding(VOCABULARY, 512), nn.Parameter(torch.zeros(256, 512))
        self.body = nn.Transformer(batch_first=True)

    def forward(self, source, target):
        x, y = (self.embedding(side) + self.positions[: side.shape[1]] for side in (source, target))
        causal = nn.Transformer.generate_square_subsequent_mask(target.shape[1], CUDA)
        padding = source == 0
        out = self.body(
            x, y, tgt_mask=causal, tgt_is_causal=True, src_key_padding_mask=padding, memory_key_padding_mask=padding
        )
        return F.linear(out, self.embedding.weight) * 512**-0.5


class PlainGnmt(nn.Module):
    """cuDNN for every layer but the one that attention ties to a loop."""

    def __init__(self, w: int = 1024) -> None:
        super().__init__()
        self.source, self.target, self.drop = nn.Embedding(VOCABULARY, w), nn.Embedding(VOCABULARY, w), nn.Dropout(0.1)
        self.encoder = nn.ModuleList(
            nn.LSTM(2 * w if i == 1 else w, w, batch_first=True, bidirectional=not i) for i in range(8)
        )
        self.bottom, self.decoder = (
            nn.LSTMCell(2 * w, w),
            nn.ModuleList(nn.LSTM(2 * w, w, batch_first=True) for _ in range(7)),
        )
        self.keys, self.ask, self.vector, self.output = (
            nn.Linear(w, w),
            nn.Linear(w, w),
            nn.Linear(w, 1),
            nn.Linear(2 * w, VOCABULARY),
        )

    def forward(self, source, target):
        x = self.source(source)
        for index, layer in enumerate(self.encoder):
            out = layer(self.drop(x))[0]
            x = out + x if index >= 2 else out
        keys, state, outputs, contexts = self.keys(x), (x.new_zeros(len(x), x.shape[2]),) * 2, [], []
        for embedded in self.drop(self.target(target)).unbind(1):
            scores = self.vector(torch.tanh(keys + self.ask(state[0])[:, None])).masked_fill(
                source[..., None] == 0, -1e4
            )
            contexts.append((scores.softmax(1).mT @ x)[:, 0])
            state = self.bottom(torch.cat([embedded, contexts[-1]], 1), state)
            outputs.append(state[0])
        y, context = torch.stack(outputs, 1), torch.stack(contexts, 1)
        for index, layer in enumerate(self.decoder, 1):
            out = layer(torch.cat([self.drop(y), context], 2))[0]
            y = out + y if index >= 2 else out
        return self.output(torch.cat([y, context], 2))


def seconds(work: Callable[[], object]) -> float:
    """Of a second call, after one that warms up."""
    work()
    torch.cuda.synchronize()
    start = time.perf_counter()
    work()
    torch.cuda.synchronize()
    return time.perf_counter() - start


def training(arch: str, plain_kind: type[nn.Module], batch_tokens: int, steps: int) -> None:
    random = np.random.default_rng(0)
    lengths = (
        (random.lognormal(3.2, 0.4, (60_000, 1)) * random.uniform(0.9, 1.1, (60_000, 2))).clip(4, 80).astype(np.int32)
    )
    store = TokenStore(random.integers(3, VOCABULARY, lengths.sum(), np.int32), lengths)
    times = {}
    for optimiser in ("muon", "adamw"):
        with CUDA:
            network = build(
                design_for(arch, preset(arch, "paper")), Sizes(VOCABULARY, VOCABULARY, True, 2)
            ).initialise()
        trainer = Trainer(
            network, Optimisation(batch_tokens=batch_tokens, optimiser=optimiser), CUDA, torch.bfloat16, 1, Team(), 1
        )
        batches = trainer.batches(store, 0)[:steps]
        times[f"tolka, {optimiser}"] = seconds(lambda: [trainer.update(store, batch, 0, 1e-4) for batch in batches])  # noqa: B023
        assert trainer.read_tally()[2] == 0, "updates were skipped"
    products = sum(layer.weight.numel() for layer in network.modules() if isinstance(layer, type(network.output)))
    trainer = network = None
    with CUDA:
        plain = plain_kind()
    adam = torch.optim.AdamW(plain.parameters(), 1e-4, fused=True)

    def padded(batch, side):
        tokens, sizes = store.gather(batch, side)
        return nn.utils.rnn.pad_sequence(
            torch.from_numpy(tokens).long().split(sizes.tolist()), batch_first=True
        ).pin_memory()

    ready = [(padded(batch, 0), padded(batch, 1)) for batch in batches]

    def plain_steps() -> None:
        for pair in ready:
            source, target = (side.to(CUDA, non_blocking=True) for side in pair)
            with torch.autocast("cuda", torch.bfloat16):
                loss = F.cross_entropy(
                    plain(source, target.roll(1, 1)).flatten(0, 1),
                    target.flatten(),
                    ignore_index=0,
                    label_smoothing=0.1,
                )
            loss.backward()
            adam.step()
            adam.zero_grad()

    times["plain loop, adamw"] = baseline = seconds(plain_steps)
    tokens = sum(lengths[batch, 1].sum() for batch in batches)
    for name, spent in times.items():
        print(
            f"{arch}, {batch_tokens} tokens a batch, {name}: {tokens / spent:,.0f} tokens/s, "
            f"{baseline / spent:.2f}x, {6 * products * tokens / spent / PEAK:.0%} of peak",
            flush=True,
        )


def translating() -> None:
    import tempfile

    import transformers

    with tempfile.TemporaryDirectory() as folder:
        save_random_marian(folder, [f"{number} words" for number in range(2000)])
        translator = tolka.load(folder, device="cuda")
        peer = transformers.MarianMTModel.from_pretrained(folder, dtype=torch.bfloat16).to(CUDA)
    sources = np.random.default_rng(0).integers(3, 50_000, (2048, FORCED_LENGTH)).tolist()

    def theirs(sentences, size):
        for batch in torch.tensor(sentences, device=CUDA).split(size):
            peer.generate(batch, num_beams=4, min_new_tokens=FORCED_LENGTH, max_new_tokens=FORCED_LENGTH).tolist()

    for name, sentences, groups, sizes in [
        ("a file", sources, [sources], (256, 1024)),
        ("one at a time", sources[:10], [[each] for each in sources[:10]], (1,)),
    ]:
        ours = seconds(lambda: [forced_search(translator, group) for group in groups])  # noqa: B023
        other = min(seconds(lambda: theirs(sentences, size)) for size in sizes)  # noqa: B023
        tokens = len(sentences) * FORCED_LENGTH
        print(
            f"OPUS-MT's shape, beam 4, {name}: tolka {tokens / ours:,.0f} tokens/s, "
            f"transformers {tokens / other:,.0f}, {other / ours:.2f}x",
            flush=True,
        )


if __name__ == "__main__":
    print(torch.cuda.get_device_name(), "with PyTorch", torch.__version__)
    translating()
    for batch_tokens in (4096, 16384):
        training("transformer", PlainTransformer, batch_tokens, 30)
    training("gnmt", PlainGnmt, 4096, 12)
