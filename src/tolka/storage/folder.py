"""tolka's own model folder. It holds no pickle, so opening one never runs code.

A model is several files, and no system replaces several at once. So they are written to a folder inside, one rename
names that folder `incoming`, and they then move up one by one. A file there counts before its namesake above,
so at every moment the folder opens as the old model or as the new.
"""

from __future__ import annotations

import errno
import functools
import json
import logging
import re
import shutil
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import safetensors
from pydantic import BaseModel, ValidationError

from tolka.errors import TolkaError
from tolka.files import replacing
from tolka.settings import Design, first_problem
from tolka.storage.description import FORMAT, Description
from tolka.storage.loaded import LoadedModel
from tolka.storage.weights import StoredWeights, tensors_in
from tolka.text.cutters import cutting_of
from tolka.text.vectors import VectorSpace
from tolka.text.vocabulary import Lexicon, Vocabulary

if TYPE_CHECKING:
    from torch import Tensor

log = logging.getLogger(__name__)
Weight = TypeVar("Weight")
DESCRIPTION, WEIGHTS, VOCABULARY, METRICS = "tolka.json", "model.safetensors", "vocabulary.json", "metrics.jsonl"
CHECKPOINT = "checkpoint.safetensors"  # there for as long as the run that makes the model is unfinished
INCOMING = "incoming"
CUTTERS = {
    ("source", "sentencepiece"): "source.spm",
    ("target", "sentencepiece"): "target.spm",
    ("source", "tokenizers"): "source.tokenizer.json",
    ("target", "tokenizers"): "target.tokenizer.json",
}
MODEL_FILES = (WEIGHTS, VOCABULARY, *CUTTERS.values(), METRICS, DESCRIPTION)
# Parts of the networks that have another name in the file.
STORED_NAMES = {
    "own.query_key_value": "own.ask",
    "own.output": "own.answer",
    "cross.query": "cross.ask",
    "cross.key_value": "cross.remember",
    "cross.output": "cross.answer",
    "query": "ask",
}


class _Versioned(BaseModel):
    format: int


class _Side(BaseModel):
    sentencepiece: bool
    tokenizers: bool = False
    pieces: list[str]
    tags: frozenset[str] = frozenset()


class _Listing(BaseModel):
    start: int
    source: _Side
    target: _Side | None = None
    vectors: VectorSpace | None = None


def _renamed(weights: Mapping[str, Weight], names: Mapping[str, str]) -> dict[str, Weight]:
    part = re.compile(rf"\b({'|'.join(map(re.escape, names))})\b")
    return {part.sub(lambda found: names[found[0]], name): weight for name, weight in weights.items()}


def write_bytes(path: Path, content: bytes) -> None:
    with replacing(path) as temporary:
        temporary.write_bytes(content)


def write_tensors(path: Path, tensors: Mapping[str, Tensor], metadata: dict[str, str] | None = None) -> None:
    import safetensors.torch

    with replacing(path) as temporary:
        temporary.touch()
        usual_mode = temporary.stat().st_mode  # the library's own is for the owner alone
        try:
            safetensors.torch.save_file({name: x.detach().cpu() for name, x in tensors.items()}, temporary, metadata)
        except safetensors.SafetensorError as error:
            raise OSError(errno.EIO, str(error).rpartition("I/O error: ")[2]) from None
        with suppress(OSError):  # some file systems keep no modes
            temporary.chmod(usual_mode)


def read_tensors(path: Path) -> tuple[dict[str, Tensor], dict[str, str]]:
    """Copies of the tensors, since Windows cannot replace a file while any part of it is mapped, and the metadata."""
    with safetensors.safe_open(path, "pt") as file:
        return {name: file.get_tensor(name).clone() for name in file.offset_keys()}, file.metadata() or {}


def vocabulary_files(vocabulary: Vocabulary) -> dict[str, bytes]:
    listing: dict[str, object] = {"start": vocabulary.start}
    files: dict[str, bytes] = {}
    for side, lexicon in ("source", vocabulary.source), ("target", vocabulary.target):
        if side == "source" or lexicon != vocabulary.source:
            cutting = cutting_of(lexicon.model)
            listing[side] = {
                "sentencepiece": cutting == "sentencepiece",
                "tokenizers": cutting == "tokenizers",
                "pieces": lexicon.pieces,
                "tags": sorted(lexicon.tags),
            }
            files |= {CUTTERS[side, cutting]: lexicon.model} if lexicon.model else {}
    if vocabulary.vectors:
        listing["vectors"] = vocabulary.vectors.model_dump()
    return files | {VOCABULARY: json.dumps(listing, ensure_ascii=False).encode()}


def vocabulary_from(read: Callable[[str], bytes], folder: Path) -> Vocabulary:
    with reading(folder / VOCABULARY):
        listing = _Listing.model_validate_json(read(VOCABULARY))
    lexicons = []
    for name, side in ("source", listing.source), ("target", listing.target):
        if side:
            cutting = "sentencepiece" if side.sentencepiece else "tokenizers" if side.tokenizers else "words"
            cutter = CUTTERS.get((name, cutting))
            with reading(folder / (cutter or VOCABULARY)):
                lexicons.append(Lexicon(side.pieces, read(cutter) if cutter else None, side.tags))
    return Vocabulary(lexicons[0], lexicons[-1], listing.start, listing.vectors)


def save(folder: Path, model: LoadedModel, metrics: bytes | None = None) -> None:
    """Any model that the folder holds stays whole until this one is."""
    _settle(folder)
    files = vocabulary_files(model.vocabulary) | ({} if metrics is None else {METRICS: metrics})
    staging = folder / f".{INCOMING}.{uuid.uuid4().hex[:8]}.part"
    try:
        staging.mkdir()
        for name, content in files.items():
            write_bytes(staging / name, content)
        weights, is_users = model.network.stored_weights(), model.description.design.network
        write_tensors(staging / WEIGHTS, weights if is_users else _renamed(weights, STORED_NAMES))
        write_description(staging, model.description)
        staging.rename(folder / INCOMING)
    except OSError as error:
        error.filename = str(folder)
        raise
    finally:
        shutil.rmtree(staging, ignore_errors=True)
    try:
        _settle(folder)
        for unused in set(CUTTERS.values()) - files.keys():
            (folder / unused).unlink(missing_ok=True)
    except OSError as error:
        log.warning(f"{folder} opens as the new model, but could not be tidied ({error.strerror}). Keep it whole.")


def write_description(folder: Path, description: Description) -> None:
    write_bytes(located(folder, DESCRIPTION), description.model_dump_json(indent=2).encode())


def _settle(folder: Path) -> None:
    if (incoming := folder / INCOMING).is_dir():
        for name in MODEL_FILES:
            if (incoming / name).exists():
                (incoming / name).replace(folder / name)
        incoming.rmdir()


def located(folder: Path, name: str) -> Path:
    incoming = folder / INCOMING / name
    return incoming if incoming.exists() else folder / name


def holds_model(folder: Path) -> bool:
    """Whether this is a folder of ours, even if its run has yet to save a model."""
    return located(folder, DESCRIPTION).is_file() or (folder / CHECKPOINT).is_file()


@contextmanager
def reading(
    path: Path,
    remedy: str = "Copy the whole model folder again",
    also: type[Exception] | tuple[type[Exception], ...] = (),
) -> Iterator[Path]:
    """Blame this file for the errors that parsers raise. `also` is how some one library call reports damage."""
    try:
        yield path
    except FileNotFoundError as error:
        raise TolkaError(f"{error.filename or path} is missing. {remedy}.") from None
    except Exception as error:
        if not isinstance(error, (ValueError, KeyError, safetensors.SafetensorError, also)):
            raise
        reason = first_problem(error) if isinstance(error, ValidationError) else str(error).partition("\n")[0]
        reason = f"no {reason}" if isinstance(error, KeyError) else reason
        raise TolkaError(f"{path} is damaged ({reason.rstrip('. ')}). {remedy}.") from None


def check_format(record: str | bytes, path: Path) -> None:
    """`record` is JSON, whose other fields may be unknown to this release."""
    if (stated := _Versioned.model_validate_json(record).format) > FORMAT:
        raise TolkaError(f"{path} has format {stated}, and this tolka reads up to {FORMAT}. Upgrade tolka to open it.")


def load(folder: Path, networks: Sequence[type] = ()) -> LoadedModel:
    """A user's own network is one of `networks`."""
    if (folder / CHECKPOINT).exists():
        remedy = "Repeat its `tolka train` command to finish it."
        if not located(folder, DESCRIPTION).exists():
            raise TolkaError(f"{folder} holds an unfinished training run, and no model yet. {remedy}")
        log.warning(f"{folder} holds an unfinished training run, so its model may translate badly. {remedy}")
    with reading(located(folder, DESCRIPTION)) as path:
        check_format(stated := path.read_bytes(), path)
        description = Description.model_validate_json(stated)
    vocabulary = vocabulary_from(lambda name: located(folder, name).read_bytes(), folder)
    path, curve = located(folder, WEIGHTS), located(folder, METRICS)
    stored, metrics = tensors_in(path), curve.read_bytes() if curve.is_file() else b""
    read_weights: Callable[[], Mapping[str, Tensor]]
    if description.design.network:  # its weights may be scalars or integers, and have any name
        description = description.model_copy(update={"design": _with_class(description.design, networks, folder)})
        read_weights = functools.partial(dict, read_tensors(path)[0])
    else:
        stored = _renamed(stored, {in_file: name for name, in_file in STORED_NAMES.items()})
        read_weights = functools.partial(StoredWeights, {name: [tensor] for name, tensor in stored.items()})
    return LoadedModel(description, vocabulary, read_weights, [path], str(folder), metrics)


def _with_class(design: Design, networks: Sequence[type], folder: Path) -> Design:
    """The name must match, since another class with the same weights would translate wrongly and say nothing."""
    for network in networks:
        if network.__name__ == design.network:
            from tolka.models.presets import family_of

            if family_of(network) != design.family:
                raise TolkaError(f"{folder} holds a {design.family} network, and {design.network} is not one now.")
            return design.with_network(network)
    given = f", not {' or '.join(each.__name__ for each in networks)}" if networks else ""
    raise TolkaError(
        f"{folder} was trained as the class {design.network}{given}, and a model folder holds no code. "
        f"Open it in Python, with network={design.network}."
    )
