"""`tolka.train`. PyTorch is imported only once it is called."""

import logging
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tolka.translation.translator import Translator

AnyPath = str | PathLike[str]
Pairs = AnyPath | Iterable[AnyPath] | Iterable[Sequence[str]] | Iterable[Mapping[str, Any]]


def train(
    data: Pairs,
    *more: AnyPath,
    output: AnyPath,
    source_language: str | Sequence[str] | None = None,
    target_language: str | Sequence[str] | None = None,
    valid: Pairs = (),
    unpaired: AnyPath | Iterable[AnyPath] = (),
    init: AnyPath | None = None,
    teacher: AnyPath | None = None,
    network: type | None = None,
    config: AnyPath | None = None,
    overwrite: bool = False,
    encoding: str | None = None,
    separator: str | None = None,
    header: int | None = None,
    on_validation: Callable[[dict[str, float]], object] | None = None,
    quiet: bool = False,
    started: float | None = None,
    # What to train, and for how long.
    arch: str | None = None,
    size: str | None = None,
    minutes: float | None = None,
    epochs: int | None = None,
    steps: int | None = None,
    tokens: str | None = None,
    vocabulary: int | None = None,
    target_vocabulary: int | None = None,
    seed: int | None = None,
    safeguards: bool | None = None,
    encoder: str | None = None,
    both_ways: bool | None = None,
    patience: int | None = None,
    threads: int | None = None,
    device: str | None = None,
    # How it learns.
    batch_tokens: int | None = None,
    learning_rate: float | None = None,
    weight_decay: float | None = None,
    label_smoothing: float | None = None,
    consistency: float | None = None,
    optimiser: str | None = None,
    accumulate: int | None = None,
    scheduled_sampling: str | None = None,
    sampling_floor: float | None = None,
    copying: float | None = None,
    adapter_rank: int | None = None,
    # The network's shape.
    width: int | None = None,
    encoder_layers: int | None = None,
    decoder_layers: int | None = None,
    tied: bool | None = None,
    dropout: float | None = None,
    heads: int | None = None,
    feed_forward: int | None = None,
    norm: str | None = None,
    layer_norm: bool | None = None,
    biases: bool | None = None,
    activation: str | None = None,
    cell: str | None = None,
    embedding: int | None = None,
    bidirectional: str | None = None,
    direction_width: int | None = None,
    reverse_source: bool | None = None,
    context: str | None = None,
    bridge: str | None = None,
    attention: str | None = None,
    input_feeding: bool | None = None,
    maxout: int | None = None,
    residual: bool | None = None,
) -> "Translator":
    """Train on files, pairs of strings, records, a DataFrame or a dataset, and write the model to the folder `output`.

    The settings are the options of `tolka train`, and come before those in the TOML file `config`; the recipe picks
    those that are None. `network` is a class of your own. `on_validation` gets each line of the learning curve.
    `minutes` counts from `started`, a reading of `time.monotonic()`, or else from this call. An interrupted run is
    continued.
    """
    arguments, started = dict(locals()), time.monotonic() if started is None else started
    from tolka.corpus.files import Layout
    from tolka.settings import TrainSettings

    stated = {name: arguments[name] for name in TrainSettings.model_fields if arguments[name] is not None}
    toml = Path(config).expanduser() if config else None
    settings = TrainSettings.from_file(toml, stated) if toml else TrainSettings.checked(stated)
    layout = Layout(encoding=encoding, separator=separator, header=header)
    from tolka.corpus.in_memory import data_of, paths_of
    from tolka.training.own_network import with_network
    from tolka.training.request import Request
    from tolka.training.run import run

    request = Request(
        data=data_of([data, *more] if more else data),
        valid=data_of(valid),
        unpaired=paths_of(unpaired),
        languages=(_joined(source_language), _joined(target_language)),
        output=Path(output).expanduser(),
        settings=settings if network is None else with_network(settings, network, init is not None),
        init=init,
        teacher=teacher,
        overwrite=overwrite,
        started=started,
        layout=layout,
        config=toml,
        on_validation=on_validation,
    )
    with _showing_progress(not quiet):
        return run(request)


def _joined(languages: str | Sequence[str] | None) -> str | None:
    return languages if languages is None or isinstance(languages, str) else ",".join(languages)


@contextmanager
def _showing_progress(wanted: bool) -> Iterator[None]:
    """On stderr, or wherever the program sends its log. A level that it has set for tolka's is left alone."""
    log, handler = logging.getLogger("tolka"), logging.StreamHandler()
    level = log.level
    if not wanted:
        log.setLevel(max(level, logging.WARNING))
    elif level == logging.NOTSET:
        log.setLevel(logging.INFO)
        if not log.hasHandlers():
            log.addHandler(handler)
    try:
        yield
    finally:
        log.removeHandler(handler)
        log.setLevel(level)
