"""A pretrained vision model, which turns a picture into a grid of vectors; and the cache of those grids."""

import hashlib
import json
import math
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import torch

from tolka import cache
from tolka.corpus.pictures import Image, Picture, read_picture
from tolka.errors import TolkaError, needing
from tolka.files import replacing
from tolka.runtime.devices import fastest_dtype, find_device
from tolka.storage.folder import reading
from tolka.storage.hub import find_folder
from tolka.storage.importers.checkpoint import CONFIG
from tolka.text.decoding import naming_errors

PREPROCESSING = "preprocessor_config.json"
FILES = [CONFIG, PREPROCESSING, "model.safetensors"]


class Vision:
    """Any number of threads may call it. Each picture is encoded alone, so its vectors never depend on others."""

    def __init__(self, name: str, device: torch.device | str, fingerprint: str | None = None) -> None:
        """`fingerprint` is that of the encoder behind which a model was trained."""
        self.folder = find_folder(name, _is_complete, _download)
        if not _is_complete(self.folder):
            raise TolkaError(f"The encoder {name} is not a vision model's folder or name: it needs {', '.join(FILES)}.")
        self.name = str(self.folder.resolve()) if Path(name).expanduser().exists() else name
        self.fingerprint = hashlib.sha256("".join(_digest(self.folder / each) for each in FILES).encode()).hexdigest()
        if fingerprint not in (None, self.fingerprint):
            raise TolkaError(f"{name} is not the encoder that this model was trained with. Restore it, or train again.")
        self.cache = cache.folder() / f"pictures-{self.fingerprint[:16]}"
        self.device = find_device(device) if isinstance(device, str) else device
        self.dtype = fastest_dtype(self.device)
        self._network: Any = None
        self._loading = threading.Lock()

    def vectors(self, picture: Picture, keep: bool = False) -> np.ndarray:
        """[cells, numbers], row by row. Only with `keep` does a picture leave a trace in the cache."""
        if isinstance(picture, Image.Image):
            return self._encode(read_picture(picture))
        kept = self.cache / f"{_digest(Path(picture))}.npy"
        if kept.is_file():
            with reading(kept, "Delete it", also=EOFError):
                return np.load(kept)
        vectors = self._encode(read_picture(picture))
        if keep:
            self.cache.mkdir(0o700, parents=True, exist_ok=True)
            with replacing(kept) as temporary, temporary.open("wb") as file:
                np.save(file, vectors)
        return vectors

    @torch.inference_mode()
    def _encode(self, picture: Image.Image) -> np.ndarray:
        """The whole picture is squeezed into the square, since the usual crop would lose its edges."""
        with self._loading:
            if self._network is None:  # not sooner: importing transformers takes seconds, and the cache may have all
                self._load()
        pixels = torch.from_numpy(np.array(picture.resize((self._side, self._side), Image.Resampling.BICUBIC)))
        pixels = ((pixels / 255 - self._mean) / self._deviation)[None].permute(0, 3, 1, 2)
        found = self._network(pixel_values=pixels.to(self.device, self.dtype)).last_hidden_state[0]
        if found.ndim == 3:  # a CNN's [channels, rows, columns]
            found = found.flatten(1).T
        cells = math.isqrt(len(found)) ** 2  # a vision Transformer puts a few tokens of its own before them
        return found[-cells:].to("cpu", torch.float16).contiguous().numpy()

    def _load(self) -> None:
        with needing("images", "Reading pictures"):
            from transformers import AutoModel

        with _quietly(), reading(self.folder, "Download the encoder again, or give another", (RuntimeError, OSError)):
            stated = json.loads((self.folder / PREPROCESSING).read_bytes())
            size = stated.get("crop_size") or stated["size"]
            self._side = size if isinstance(size, int) else size.get("height") or size["shortest_edge"]
            self._mean, self._deviation = torch.tensor(stated["image_mean"]), torch.tensor(stated["image_std"])
            network = AutoModel.from_pretrained(self.folder, use_safetensors=True, trust_remote_code=False)
        network = getattr(network, "vision_model", network)  # CLIP and its kin have a text half too
        self._network = network.eval().to(self.device, self.dtype, memory_format=torch.channels_last)


@contextmanager
def _quietly() -> Iterator[None]:
    """Or transformers would draw a bar, and list the classifier's weights, which are rightly unused."""
    from transformers.utils import logging

    verbosity, had_bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if had_bars:
            logging.enable_progress_bar()


def _is_complete(folder: Path) -> bool:
    return all((folder / name).is_file() for name in FILES)


def _download(name: str) -> Path:
    from huggingface_hub import snapshot_download

    return Path(snapshot_download(name, allow_patterns=FILES))


def _digest(path: Path) -> str:
    with naming_errors(str(path)), path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
