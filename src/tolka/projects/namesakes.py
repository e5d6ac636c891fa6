"""Which file of one folder translates which of another."""

import logging
import os
import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from tolka.corpus.columns import name_words
from tolka.documents import SUFFIXES
from tolka.errors import TolkaError
from tolka.text.languages import likely_language

log = logging.getLogger(__name__)
TEXT_SUFFIXES = (".txt", ".text")


class Namesakes(NamedTuple):
    source: Path
    target: Path


def find_namesakes(source: Path, target: Path) -> list[Namesakes]:
    """The two files, or the files of two folders that have the same name but for their format or language."""
    for path in (source, target):
        if not path.exists():
            raise TolkaError(f"{path} does not exist. Give a document and its translation, or two folders of them.")
    if source.is_dir() != target.is_dir() or source.samefile(target):
        raise TolkaError(f"Give two different files or two different folders, not {source} and {target}.")
    if not source.is_dir():
        return [Namesakes(source, target)]

    left, pairs = [_files_in(source, target), _files_in(target, source)], []
    keys: list[Callable[[Path], object]] = [Path.as_posix, _without_suffix, _without_languages]
    for key in keys:
        groups: dict[object, tuple[list[Path], list[Path]]] = defaultdict(lambda: ([], []))
        for side, names in enumerate(left):
            for name in names:
                groups[key(name)][side].append(name)
        for sources, targets in groups.values():
            if len(sources) == len(targets) == 1:
                pairs.append(Namesakes(source / sources[0], target / targets[0]))
                left[0].remove(sources[0])
                left[1].remove(targets[0])
    lone = sorted(folder / name for folder, names in zip((source, target), left, strict=True) for name in names)
    _report("with no namesake in the other folder", lone)
    _report("that are not documents", [pair.source for pair in pairs if not _holds_prose(pair)])
    if not (pairs := sorted(filter(_holds_prose, pairs))):
        raise TolkaError(f"No document in {source} has a namesake in {target}. Give translations their sources' names.")
    return pairs


def _files_in(folder: Path, other: Path) -> set[Path]:
    """Without hidden files, or the other folder if it lies inside."""
    found = set()
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if name[0] != "." and Path(parent, name).resolve() != other.resolve()]
        found |= {Path(parent, name).relative_to(folder) for name in names if not name.startswith((".", "~$"))}
    return found


def _without_suffix(name: Path) -> str:
    return name.with_suffix("").as_posix().casefold()


def _without_languages(name: Path) -> tuple[object, ...]:
    words = [word.casefold() for word in name_words(name.stem) if not likely_language(word)]
    return name.parent, *words, *re.findall(r"\d+", name.stem)


def _holds_prose(files: Namesakes) -> bool:
    """Style sheets and scripts are text too. Suffixes that differ may be languages: notes.en and notes.de."""
    suffixes = {Path(path.name.lower().removesuffix(".gz")).suffix for path in files}
    return suffixes <= {*SUFFIXES, *TEXT_SUFFIXES} or (
        len(suffixes) == 2 and all(likely_language(each[1:]) for each in suffixes)
    )


def _report(reason: str, paths: Sequence[Path]) -> None:
    if paths:
        more = ", ..." if len(paths) > 3 else ""
        log.warning(f"Skipped files {reason}: {len(paths):,} ({', '.join(map(str, paths[:3]))}{more})")
