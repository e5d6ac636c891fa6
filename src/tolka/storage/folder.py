"""tolka's own model folder. It holds no pickle, so opening one never runs code."""

from __future__ import annotations

import functools
import json
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import safetensors
from pydantic import ValidationError

from tolka.errors import TolkaError
from tolka.files import replacing
from tolka.settings import first_problem
from tolka.storage.loaded import FORMAT, Description, LoadedModel
from tolka.text.vectors import VectorSpace
from tolka.text.vocabulary import Lexicon, Vocabulary

if TYPE_CHECKING:
    from torch import Tensor

DESCRIPTION, WEIGHTS, VOCABULARY, METRICS = "tolka.json", "model.safetensors", "vocabulary.json", "metrics.jsonl"
CUTTERS = {"source": "source.spm", "target": "target.spm"}
# Parts of the networks that have another name in the file.
STORED_NAMES = {
    "own.query_key_value": "own.ask",
    "own.output": "own.answer",
    "cross.query": "cross.ask",
    "cross.key_value": "cross.remember",
    "cross.output": "cross.answer",
    "query": "ask",
}


def _renamed(weights: Mapping[str, Tensor], names: Mapping[str, str]) -> dict[str, Tensor]:
    part = re.compile(rf"\b({'|'.join(map(re.escape, names))})\b")
    return {part.sub(lambda found: names[found[0]], name): weight for name, weight in weights.items()}


def write_bytes(path: Path, content: bytes) -> None:
    with replacing(path) as temporary:
        temporary.write_bytes(content)


def write_tensors(path: Path, tensors: Mapping[str, Tensor], metadata: dict[str, str] | None = None) -> None:
    import safetensors.torch

    write_bytes(
        path,
        safetensors.torch.save(
            {name: value.detach().to("cpu", copy=True) for name, value in tensors.items()}, metadata
        ),
    )


def vocabulary_files(vocabulary: Vocabulary) -> dict[str, bytes]:
    listing: dict[str, object] = {"start": vocabulary.start}
    files: dict[str, bytes] = {}
    for side, lexicon in ("source", vocabulary.source), ("target", vocabulary.target):
        if side == "source" or lexicon != vocabulary.source:
            listing[side] = {"sentencepiece": bool(lexicon.model), "pieces": lexicon.pieces}
            files |= {CUTTERS[side]: lexicon.model} if lexicon.model else {}
    if vocabulary.vectors:
        listing["vectors"] = vocabulary.vectors.model_dump()
    return files | {VOCABULARY: json.dumps(listing, ensure_ascii=False).encode()}


def vocabulary_from(read: Callable[[str], bytes], folder: Path) -> Vocabulary:
    with reading(folder / VOCABULARY):
        listing = json.loads(read(VOCABULARY))
        sides = {
            side: (listing[side]["pieces"], listing[side]["sentencepiece"])
            for side in CUTTERS
            if side == "source" or side in listing
        }
        start, vectors = int(listing["start"]), VectorSpace(**listing["vectors"]) if "vectors" in listing else None
    lexicons = []
    for side, (pieces, cut) in sides.items():
        with reading(folder / (CUTTERS[side] if cut else VOCABULARY)):
            lexicons.append(Lexicon(pieces, read(CUTTERS[side]) if cut else None))
    return Vocabulary(lexicons[0], lexicons[-1], start, vectors)


def save(folder: Path, model: LoadedModel) -> None:
    """The description marks the folder as a model, so it is there only while the other files agree with it."""
    (folder / DESCRIPTION).unlink(missing_ok=True)
    for name, content in vocabulary_files(model.vocabulary).items():
        write_bytes(folder / name, content)
    write_tensors(folder / WEIGHTS, _renamed(dict(model.network.named_parameters()), STORED_NAMES))
    write_bytes(folder / DESCRIPTION, model.description.model_dump_json(indent=2).encode())


@contextmanager
def reading(path: Path, remedy: str = "Copy the whole model folder again") -> Iterator[Path]:
    """Whatever goes wrong in the block is blamed on this file."""
    try:
        yield path
    except FileNotFoundError as error:
        raise TolkaError(f"{error.filename or path} is missing. {remedy}.") from None
    except (ValueError, LookupError, TypeError, AttributeError, RuntimeError, safetensors.SafetensorError) as error:
        reason = first_problem(error) if isinstance(error, ValidationError) else str(error).partition("\n")[0]
        reason = "no " * isinstance(error, KeyError) + reason.rstrip(". ")
        raise TolkaError(f"{path} is damaged ({reason}). {remedy}.") from None


def check_format(stated: int, path: Path) -> None:
    if stated > FORMAT:
        raise TolkaError(f"{path} has format {stated}, and this tolka reads up to {FORMAT}. Upgrade tolka to open it.")


def load(folder: Path) -> LoadedModel:
    with reading(folder / DESCRIPTION) as path:
        stated = json.loads(path.read_bytes())
        check_format(stated["format"], path)
        description = Description(**stated)
    vocabulary = vocabulary_from(lambda name: (folder / name).read_bytes(), folder)
    return LoadedModel(description, vocabulary, functools.partial(_read_weights, folder / WEIGHTS), [folder / WEIGHTS])


def _read_weights(path: Path) -> dict[str, Tensor]:
    import safetensors.torch

    with reading(path):
        return _renamed(safetensors.torch.load_file(path), {stored: name for name, stored in STORED_NAMES.items()})
