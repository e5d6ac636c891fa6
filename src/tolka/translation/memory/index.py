"""A memory's entries in flat arrays, so that a million are read back from the cache at the speed of the disk."""

import hashlib
import re
import zlib
from array import array
from collections import defaultdict
from collections.abc import Iterable
from itertools import count
from pathlib import Path

import numpy as np
import regex
import safetensors.numpy

from tolka.text.scripts import UNSPACED_LETTERS
from tolka.translation.memory.variables import normalised, skeleton

VERSION = 1  # of the arrays, and of what is hashed into them
STEM = 4  # letters of a word that are indexed, so that "file" finds "files"
MOST_EQUAL, MOST_SIMILAR = 50, 30  # entries that one look-up returns
MOST_VOTES = 3000  # entries that one word votes for: those nearest in length
MOST_WORDS = 12  # of a text that vote: the rarest
_SPACED_LETTER = rf"[[\p{{L}}\p{{M}}]--[{UNSPACED_LETTERS}]]"
_STEMS = regex.compile(rf"(?V1)[{UNSPACED_LETTERS}]|(?<!{_SPACED_LETTER}){_SPACED_LETTER}{{1,{STEM}}}")
_ASCII_STEMS = re.compile(rf"([a-z]{{1,{STEM}}})[a-z]*")  # the same, and faster
Entry = tuple[str, str]


class Index:
    """Entries are numbered from the shortest source to the longest, so a range of numbers is a range of lengths."""

    def __init__(self, arrays: dict[str, np.ndarray]) -> None:
        self._arrays = arrays

    @classmethod
    def build(cls, pairs: Iterable[Entry]) -> "Index":
        content, ends = bytearray(), array("q", [0])
        texts, skeletons, lengths, stems, sizes = array("q"), array("q"), array("i"), array("i"), array("i")
        numbers: dict[str, int] = defaultdict(count().__next__)
        for source, target in pairs:
            if not (plain := normalised(source)) or not target.strip():
                continue
            for side in (source, target):
                content += side.encode(errors="replace")
                ends.append(len(content))
            pattern = skeleton(plain)
            texts.append(_hash(plain))
            skeletons.append(texts[-1] if pattern == plain else _hash(pattern))
            lengths.append(len(plain))
            sizes.append(len(found := _stems(pattern)))
            stems.extend(map(numbers.__getitem__, found))

        rows = np.argsort(lengths, kind="stable").astype(np.int32)  # each entry's place in the files
        entries = np.argsort(rows).astype(np.int32)
        arrays = {"content": np.frombuffer(content, np.uint8), "ends": np.asarray(ends), "rows": rows}
        arrays |= {"lengths": np.asarray(lengths)[rows], "sizes": np.asarray(sizes)[rows]}
        for name, hashes in (("text", np.asarray(texts)), ("skeleton", np.asarray(skeletons))):
            order = np.argsort(hashes, kind="stable")
            arrays |= {f"{name} keys": hashes[order], f"{name} entries": entries[order]}
        keys = np.array([_stem_hash(stem) for stem in numbers], np.int64)
        postings = np.sort(keys[np.asarray(stems)] << 32 | np.repeat(entries, sizes))
        return cls(arrays | {"postings": postings})

    @classmethod
    def load(cls, path: Path) -> "Index | None":
        """None for a file that is damaged, or was evicted just now."""
        try:
            return cls(safetensors.numpy.load_file(path))
        except (OSError, safetensors.SafetensorError):
            return None

    def save(self, path: Path) -> None:
        try:
            safetensors.numpy.save_file(self._arrays, path)
        except safetensors.SafetensorError as error:  # how the library reports a full disk
            raise OSError(str(error)) from error

    def __len__(self) -> int:
        return len(self._arrays["rows"])

    def with_text(self, plain: str) -> list[Entry]:
        return self._with_hash("text", _hash(plain))

    def with_skeleton(self, pattern: str) -> list[Entry]:
        return self._with_hash("skeleton", _hash(pattern))

    def _with_hash(self, name: str, key: int) -> list[Entry]:
        """The latest first."""
        keys = self._arrays[f"{name} keys"]
        start, end = keys.searchsorted(key), keys.searchsorted(key, "right")
        return self._entries(self._arrays[f"{name} entries"][start:end][::-1][:MOST_EQUAL]) if start < end else []

    def sharing_words(self, plain: str) -> list[Entry]:
        """The entries that have most of the text's rare words and few others; of equal ones, the latest first."""
        postings, stems = self._arrays["postings"], _stems(skeleton(plain))
        keys = np.array(sorted(map(_stem_hash, stems)), np.int64) << 32
        as_long = self._arrays["lengths"].searchsorted(np.int32(len(plain)))
        starts, middles, ends = (postings.searchsorted(keys + offset) for offset in (0, as_long, (1 << 32) - 1))
        voters = [word for word in np.argsort(ends - starts, kind="stable") if starts[word] < ends[word]][:MOST_WORDS]
        if not voters:
            return []
        starts_near = np.maximum(starts, middles - MOST_VOTES // 2)
        votes = [postings[starts_near[word] : min(starts_near[word] + MOST_VOTES, ends[word])] for word in voters]
        rarities = np.log1p(len(self) / (ends - starts)[voters])
        entries, which = np.unique(np.concatenate(votes) & 0xFFFFFFFF, return_inverse=True)
        shared = np.bincount(which, np.repeat(rarities, list(map(len, votes))))
        scores = shared / (len(stems) + self._arrays["sizes"][entries])
        best = entries[np.argpartition(-scores, min(MOST_SIMILAR, len(scores) - 1))[:MOST_SIMILAR]]
        return self._entries(best[np.argsort(-self._arrays["rows"][best])])

    def _entries(self, numbers: np.ndarray) -> list[Entry]:
        content, rows = self._arrays["content"].data, self._arrays["rows"][numbers]
        bounds = self._arrays["ends"][2 * rows[:, None] + np.arange(3)].tolist()
        return [(str(content[a:b], "utf-8"), str(content[b:c], "utf-8")) for a, b, c in bounds]


def _stems(pattern: str) -> set[str]:
    """An accelerator's underscore or ampersand does not part a word. A script without spaces gives each letter."""
    text = pattern.casefold().replace("_", "").replace("&", "")
    return set((_ASCII_STEMS if text.isascii() else _STEMS).findall(text))


def _stem_hash(stem: str) -> int:
    return zlib.crc32(stem.encode()) >> 1


def _hash(text: str) -> int:
    return int.from_bytes(hashlib.blake2b(text.encode(errors="replace"), digest_size=8).digest(), signed=True)
