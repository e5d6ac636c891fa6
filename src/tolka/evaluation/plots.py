"""Figures for a notebook, a file or the report. None goes through pyplot, so none is kept or opens a window."""

import io
import itertools
import math
from collections.abc import Mapping, Sequence
from typing import Any, Literal

import numpy as np
import regex
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, MaxNLocator, NullFormatter
from PIL import Image, ImageOps

from tolka.errors import TolkaError
from tolka.evaluation.curves import history_of
from tolka.evaluation.explaining import NO_ALIGNMENT, Alignment
from tolka.evaluation.inspecting import AttentionMaps
from tolka.evaluation.lettering import lettering
from tolka.evaluation.metrics import METRICS, confidence_interval, scores_by_length
from tolka.evaluation.trial import Model, Trial, named, tried

CELL, LARGEST = 0.3, 30.0  # inches: one square of a heat map, and its longer side
PANEL, PANELS_IN_ROW, MOST_PANELS = 2.0, 6, 60  # inches across one copy of a picture
HEADS_ACROSS = 14.0  # inches that a grid of heads is fitted into, while its letters stay legible
NAMED_SENTENCES = 6
UNLIKE_RUNS = 4  # times as long


class Plot(Figure):
    """A notebook shows a bare `Figure` only after pyplot has been set up."""

    def rendered(self, kind: str) -> bytes:
        """The content of a "png" or "svg" file."""
        content = io.BytesIO()
        self.savefig(content, format=kind, dpi=120, bbox_inches="tight")
        return content.getvalue()

    def _repr_png_(self) -> bytes:
        return self.rendered("png")


def plot_alignment(alignment: Alignment | None) -> Plot:
    """As in Bahdanau et al. (2015): the source along x, the translation along y, from black (0) to white (1)."""
    if alignment is None:
        raise TolkaError(f"{NO_ALIGNMENT} To draw one, use a Transformer, or a bahdanau, luong or gnmt model.")
    if alignment.picture:
        return _plot_on_picture(alignment.picture, alignment.target[:MOST_PANELS], alignment.weights)
    rows, columns = alignment.weights.shape
    cell = min(CELL, LARGEST / max(rows, columns))
    figure = Plot(figsize=(columns * cell + 2.5, rows * cell + 1.5), layout="compressed")
    _heat_maps(figure, alignment.weights[None, None], alignment.target, alignment.source, 11 * cell / CELL, 50)
    return figure


def plot_attention(
    maps: AttentionMaps,
    kind: Literal["cross", "encoder", "decoder"] = "cross",
    *,
    layer: int | None = None,
    head: int | None = None,
) -> Plot:
    """A row of heat maps for each layer, and a column for each head, or only those given. They count from 1."""
    kinds = {
        "cross": (maps.cross, maps.target, maps.source),
        "encoder": (maps.encoder, maps.source, maps.source),
        "decoder": (maps.decoder, maps.target, maps.fed),
    }
    weights, rows, columns = kinds.get(kind, (None, [], []))
    if weights is None:
        known = ", ".join(name for name, (each, *_) in kinds.items() if each is not None)
        raise TolkaError(f"This model has no '{kind}' attention. It has: {known}.")
    layers, heads = _chosen("layer", layer, len(weights)), _chosen("head", head, weights.shape[1])
    across, down = len(heads) * len(columns), len(layers) * len(rows)
    cell = min(max(HEADS_ACROSS / across, CELL / 2.5), CELL, LARGEST / max(across, down))
    figure = Plot(figsize=(across * cell + 2.5, down * cell + 1.5), layout="compressed")
    grid = _heat_maps(figure, weights[np.ix_(layers, heads)], rows, columns, min(55 * cell, 11), 90)
    for axes, index in zip(grid[:, 0], layers, strict=True):
        axes.set_ylabel(f"Layer {index + 1}")
    for axes, index in zip(grid[-1], heads, strict=True):
        axes.set_xlabel(f"Head {index + 1}")
    return figure


def _chosen(name: str, number: int | None, count: int) -> list[int]:
    if number is not None and number not in range(1, count + 1):
        raise TolkaError(f"There is no {name} {number!r}. This attention has {count}, counted from 1.")
    return list(range(count)) if number is None else [number - 1]


def _heat_maps(
    figure: Figure, weights: np.ndarray, rows: list[str], columns: list[str], points: float, slant: float
) -> np.ndarray:
    """A grid of axes for `weights` [down, across, rows, columns], with words along its top and its left."""
    grid = figure.subplots(len(weights), weights.shape[1], squeeze=False)
    for place, axes in np.ndenumerate(grid):
        image = axes.imshow(weights[place], cmap="gray", vmin=0, vmax=1, interpolation="none")
        axes.set(xticks=[], yticks=[])
        axes.tick_params(bottom=False, left=False, labeltop=True, labelbottom=False, labelsize=points)
    labels, style = lettering([_shortened(word, 20) for word in columns])
    for axes in grid[0]:
        axes.set_xticks(
            range(len(labels)), labels, rotation=slant, ha="left", va="center", rotation_mode="anchor", **style
        )
        axes.tick_params("x", pad=7 if slant < 90 else 0)
    labels, style = lettering([_shortened(word, 20) for word in rows])
    for axes in grid[:, 0]:
        axes.set_yticks(range(len(labels)), labels, **style)
    figure.colorbar(image, ax=grid, label="Attention", ticks=[0, 0.5, 1], aspect=20 * len(grid) ** 0.5)
    return grid


def _plot_on_picture(picture: Image.Image, words: list[str], weights: np.ndarray) -> Plot:
    """As in Xu et al. (2015): the picture, and then for each word a copy that is lit where the attention was."""
    picture = ImageOps.contain(picture, (400, 400))
    columns, side = min(len(words) + 1, PANELS_IN_ROW), math.isqrt(weights.shape[1])
    rows, height = math.ceil((len(words) + 1) / columns), PANEL * min(picture.height / picture.width, 2)
    figure = Plot(figsize=(columns * PANEL, rows * (height + 0.35)), layout="constrained")
    labels, style = lettering([_shortened(word, 20) for word in words])
    figure.add_subplot(rows, columns, 1).imshow(picture)
    for place, (label, shares) in enumerate(zip(labels, weights, strict=False), 2):
        cells = Image.fromarray((shares / shares.max()).reshape(side, side).astype(np.float32))
        light = np.asarray(cells.resize(picture.size, Image.Resampling.BICUBIC)).clip(0, 1)[:, :, None]
        axes = figure.add_subplot(rows, columns, place)
        axes.imshow(np.asarray(picture) / 255 * (0.2 + 0.8 * light))
        axes.set_title(label, **style)
    for axes in figure.axes:
        axes.set(xticks=[], yticks=[])
    return figure


def plot_scores(trials: Sequence[Trial]) -> Plot:
    """BLEU and chrF with their 95% confidence intervals."""
    trials = tried(trials)
    count = len(trials[0].measured)  # one above the other, so that a phone's screen does not shrink the letters away
    figure = Plot(figsize=(6, count * (0.7 + 0.3 * len(trials))), layout="constrained")
    panels = figure.subplots(count, sharey=True)
    for axes, metric in zip(panels, trials[0].measured, strict=True):
        for row, trial in enumerate(trials):
            axes.hlines(row, *confidence_interval(trial.measured[metric]), color=f"C{row}", linewidth=2)
            axes.plot(trial.measured[metric].score().value, row, "o", color=f"C{row}")
        axes.set(xlabel=METRICS[metric], ylim=(len(trials) - 0.5, -0.5))
        axes.grid(axis="x", alpha=0.3)
    labels, style = _names([trial.name for trial in trials])
    for axes in panels:
        axes.set_yticks(range(len(trials)), labels, **style)
    return figure


def plot_learning_curves(models: Model | Sequence[Model | Trial] | Mapping[str, Model]) -> Plot:
    """For those of the translators, folders or trials that have a record of their training."""
    curves = [(name, each.history if isinstance(each, Trial) else history_of(each)) for name, each in named(models)]
    figure, axes = _chart("Target tokens trained on", "Loss: validation solid, training dashed")
    lines = []
    for index, (_, history) in enumerate(curves):
        if history:
            tokens, training, validation = zip(*history, strict=True)
            lines += axes.plot(tokens, validation, ".-", color=f"C{index}")
            axes.plot(tokens, training, "--", color=f"C{index}", linewidth=1)
    if not lines:
        raise TolkaError("None of these models has a record of its training. Give one that tolka trained.")
    lengths = [history[-1].tokens for _, history in curves if history]
    if max(lengths) > UNLIKE_RUNS * min(lengths):  # or the short run's curve would be squeezed against the axis
        axes.set(xscale="log", xlabel="Target tokens trained on, on a logarithmic scale")
        axes.xaxis.set_minor_formatter(NullFormatter())
    axes.xaxis.set_major_formatter(EngFormatter())
    _legend(figure, lines, *_names([name for name, history in curves if history]))
    return figure


def plot_bleu_by_length(trials: Sequence[Trial]) -> Plot:
    trials = tried(trials)
    sources = [pair.source for pair in trials[0].pairs]
    each = [scores_by_length(trial.measured, sources) for trial in trials]
    figure, axes = _chart(f"Source {each[0][0].unit} (number of sentences)", "BLEU")
    lines = []
    for groups, marker in zip(each, itertools.cycle("osD^v")):  # hollow, so that equal scores do not hide each other
        lines += axes.plot([group.scores["bleu"] for group in groups], marker=marker, fillstyle="none", clip_on=False)
    axes.set_xticks(range(len(each[0])), [f"{g.shortest}–{g.longest}\n({g.sentences:,})" for g in each[0]])
    axes.set_ylim(0, 1.05 * axes.get_ylim()[1])
    _legend(figure, lines, *_names([trial.name for trial in trials]))
    return figure


def plot_sentence_vectors(vectors: np.ndarray, sentences: Sequence[str]) -> Plot:
    """A two-dimensional PCA, as in Sutskever et al. (2014), with a few far-apart sentences named."""
    if len(vectors) != len(sentences):
        raise TolkaError(f"There are {len(vectors):,} vectors and {len(sentences):,} sentences. Give one for each.")
    points, shares = principal_components(vectors)
    figure, axes = _chart(*(f"Component {n} ({share:.0%} of the variance)" for n, share in enumerate(shares, 1)))
    figure.set_figheight(5.5)
    if len(points) > NAMED_SENTENCES:
        dots = axes.scatter(points[:, 0], points[:, 1], c=list(map(len, sentences)), s=12, alpha=0.7, linewidths=0)
        figure.colorbar(dots, label="Length in characters", ticks=MaxNLocator(integer=True))
    rows, marks = sorted(_far_apart(points)), []
    for number, row in enumerate(rows, 1):
        axes.plot(*points[row], "o", markersize=14, color="black", markerfacecolor="white")
        marks += axes.plot(*points[row], marker=f"${number}$", markersize=8, color="black", mew=0, linestyle="")
    _legend(figure, marks, *lettering([_shortened(sentences[row], 56) for row in rows]))
    return figure


def principal_components(vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each vector's first two coordinates, and the share of the variance that each of the two holds."""
    centred = vectors - vectors.mean(0, dtype=np.float64)
    variances, directions = np.linalg.eigh(centred.T @ centred)  # smallest first
    return centred @ directions[:, :-3:-1], variances[:-3:-1].clip(0) / (variances.sum() or 1)


def _far_apart(points: np.ndarray) -> list[int]:
    rows = [int(np.hypot(*points.T).argmax())]
    while len(rows) < NAMED_SENTENCES:
        distances = np.linalg.norm(points[:, None] - points[rows], axis=2).min(1)
        if not distances.any():
            break
        rows.append(int(distances.argmax()))
    return rows


def _chart(x: str, y: str) -> tuple[Plot, Axes]:
    figure = Plot(figsize=(6, 4.2), layout="constrained")
    axes = figure.add_subplot(xlabel=x, ylabel=y, axisbelow=True)
    axes.grid(alpha=0.3)
    return figure, axes


def _legend(figure: Figure, marks: list[Any], labels: list[str], style: dict[str, Any]) -> None:
    legend = figure.legend(marks, [""] * len(marks), loc="outside lower left", frameon=False)
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set(text=label, **style)


def _names(names: Sequence[str]) -> tuple[list[str], dict[str, Any]]:
    """Long paths differ at their ends."""
    return lettering([f"…{name[-40:]}" if len(name) > 40 else name for name in names])


def _shortened(text: str, most: int) -> str:
    graphemes = regex.findall(r"\X", text)
    return "".join(graphemes[:most]) + "…" * (len(graphemes) > most)
