"""The files of a Hugging Face folder, and what every importer makes of them."""

import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from tolka.errors import TolkaError
from tolka.settings import TransformerDesign
from tolka.storage.folder import reading
from tolka.storage.weights import Stored, damaged, tensors_in
from tolka.text.vocabulary import Vocabulary

CONFIG, GENERATION, TOKENIZER_CONFIG, CARD = (
    "config.json",
    "generation_config.json",
    "tokenizer_config.json",
    "README.md",
)
WEIGHTS = ["model.safetensors", "pytorch_model.bin"]  # the better first; either may be in shards, with an index
ACTIVATIONS = {
    "relu": "relu",
    "swish": "swish",
    "silu": "swish",
    "gelu": "gelu",
    "gelu_new": "gelu_tanh",
    "gelu_pytorch_tanh": "gelu_tanh",
}
Config = dict[str, Any]
Modules = dict[str, list[str]]  # each of our modules, and those of theirs whose weights are stacked to make it


class Imported(NamedTuple):
    design: TransformerDesign
    vocabulary: Vocabulary
    modules: Modules
    weights: dict[str, Stored]  # those that belong to no module, or that have several names
    described: dict[str, Any]  # fields of the description
    licence: str | None = None  # if the model's card does not say


def read_json(path: Path, optional: bool = False) -> Config:
    if optional and not path.exists():
        return {}
    with reading(path):
        content = json.loads(path.read_bytes())
    if not isinstance(content, dict):
        raise damaged(path, "it is no JSON object")
    return content


def weight_files(folder: Path) -> list[Path]:
    """Those that the folder should hold, whether or not it does."""
    for name in WEIGHTS:
        if (folder / name).exists():
            return [folder / name]
        if index := read_json(folder / f"{name}.index.json", optional=True):
            with reading(folder / f"{name}.index.json"):
                return [folder / Path(shard).name for shard in sorted(set(index["weight_map"].values()))]
        stem, suffix = name.split(".")
        if shards := sorted(folder.glob(f"{stem}-?????-of-?????.{suffix}")):  # which 0.1.0 fetched without an index
            count = int(shards[0].stem[-5:])
            return [folder / f"{stem}-{number:05}-of-{count:05}.{suffix}" for number in range(1, count + 1)]
    return [folder / WEIGHTS[0]]


class Checkpoint:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.config = read_json(folder / CONFIG)
        self.generation = self.config | read_json(folder / GENERATION, optional=True)
        self.tokenizer = read_json(folder / TOKENIZER_CONFIG, optional=True)
        self.files = weight_files(folder)
        self.tensors = {name: stored for path in self.files for name, stored in tensors_in(path).items()}

    def design(self, sizes: Mapping[str, str], activation: str, **settings: Any) -> TransformerDesign:
        """`sizes` gives the configuration's name for each of ours. What it leaves out comes from `settings`."""
        if activation not in ACTIVATIONS:
            raise TolkaError(f"This model's activation, '{activation}', is none of tolka's: {', '.join(ACTIVATIONS)}.")
        with reading(self.folder / CONFIG):
            stated = {
                ours: self.config[theirs]
                for ours, theirs in sizes.items()
                if ours not in settings or self.config.get(theirs) is not None
            }
            return TransformerDesign.model_validate(settings | stated | {"activation": ACTIVATIONS[activation]})

    def first(self, *names: str) -> Stored:
        """Files keep just one of the names of a tied weight."""
        if found := [self.tensors[name] for name in names if name in self.tensors]:
            return found[0]
        raise damaged(self.files[0], f"the weight '{names[0]}' is missing")

    def stacks(self, modules: Modules) -> dict[str, list[Stored]]:
        """A weight that the files lack is left out, and is missed when the network is built."""
        return {
            f"{ours}.{kind}": [self.tensors[f"{part}.{kind}"] for part in parts]
            for ours, parts in modules.items()
            for kind in ("weight", "bias")
            if all(f"{part}.{kind}" in self.tensors for part in parts)
        }

    def start(self, default: int | None = None) -> int:
        """The token that the decoder reads first."""
        stated = self.generation.get("decoder_start_token_id")
        if not isinstance(start := default if stated is None else stated, int):
            raise damaged(self.folder / CONFIG, "no 'decoder_start_token_id'")
        return start

    def card_heading(self) -> str:
        """The YAML at the top of the model's card."""
        path = self.folder / CARD
        text = path.read_text("utf-8-sig", errors="replace") if path.is_file() else ""
        heading = re.match(r"\s*---\n(.*?)\n---", text, re.DOTALL)
        return heading[1] if heading else ""

    def licence(self) -> str | None:
        """Read without a YAML parser, which would add a tenth to the time of a short command."""
        stated = re.findall(r"""^license(?:_name)?:[\s\[\-"']*(\w[\w.-]*)""", self.card_heading(), re.MULTILINE)
        return next((name.lower() for name in stated if name not in ("other", "unknown")), None)


def attention_modules(ours: str, theirs: str, parts: list[str]) -> Modules:
    query, key, value, out = (f"{theirs}.{part}" for part in parts)
    if ours.endswith("cross"):
        return {f"{ours}.query": [query], f"{ours}.key_value": [key, value], f"{ours}.output": [out]}
    return {f"{ours}.query_key_value": [query, key, value], f"{ours}.output": [out]}


def norm_of(block: str, design: TransformerDesign) -> str:
    """Our name for the norm of a block such as "encoder.0.own". One that comes first belongs to the next product."""
    first = {"own": "query_key_value", "cross": "query", "feed_forward": "up"}[block.rpartition(".")[2]]
    return f"{block}.{first}.norm" if design.norm == "pre" else f"{block}.after"
