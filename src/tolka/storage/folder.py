"""tolka's own model folder. It holds no pickle, so opening one never runs code."""

import json
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import safetensors.torch
from pydantic import ValidationError
from torch import Tensor

from tolka.corpus.vectors import VectorSpace
from tolka.corpus.vocabulary import Lexicon, Vocabulary
from tolka.errors import TolkaError
from tolka.files import replacing
from tolka.settings import first_problem
from tolka.storage.bundle import FORMAT, Bundle, Description, assemble

DESCRIPTION, WEIGHTS, VOCABULARY, METRICS = "tolka.json", "model.safetensors", "vocabulary.json", "metrics.jsonl"
CUTTERS = {"source": "source.spm", "target": "target.spm"}


def write_bytes(path: Path, content: bytes) -> None:
    with replacing(path) as temporary:
        temporary.write_bytes(content)


def write_tensors(path: Path, tensors: Mapping[str, Tensor], metadata: dict[str, str] | None = None) -> None:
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


def save(folder: Path, bundle: Bundle) -> None:
    """The description marks the folder as a model, so it is there only while the other files agree with it."""
    (folder / DESCRIPTION).unlink(missing_ok=True)
    for name, content in vocabulary_files(bundle.vocabulary).items():
        write_bytes(folder / name, content)
    write_tensors(folder / WEIGHTS, dict(bundle.network.named_parameters()))
    write_bytes(folder / DESCRIPTION, bundle.description.model_dump_json(indent=2).encode())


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


def load(folder: Path) -> Bundle:
    with reading(folder / DESCRIPTION) as path:
        stated = json.loads(path.read_bytes())
        check_format(stated["format"], path)
        description = Description(**stated)
    vocabulary = vocabulary_from(lambda name: (folder / name).read_bytes(), folder)
    with reading(folder / WEIGHTS) as path:
        return assemble(description, vocabulary, safetensors.torch.load_file(path))
