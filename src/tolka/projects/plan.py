"""From the names that a user gives to each file's output. What cannot work is refused before any time is spent."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from tolka.corpus.media import medium_of
from tolka.documents import SUFFIXES, Format, check_output_name, format_of
from tolka.documents.tables import TABLE_SUFFIXES, TableFormat, table_format
from tolka.errors import TolkaError
from tolka.files import STANDARD_INPUT, suffix_of
from tolka.projects.options import LANGUAGE, Options, named_for
from tolka.text.languages import language_code

MULTILINGUAL = ".xcstrings"  # one file holds every language
Name = str | os.PathLike[str]


class Task(NamedTuple):
    source: Path | None  # None for standard input
    output: Path | None  # None for standard output
    format: Format | None  # None for lines of text and for tables
    name: str  # in a review
    table: TableFormat | None = None


@dataclass
class Plan:
    tasks: dict[str | None, list[Task]] = field(default_factory=dict)  # for each target, as the user spelt it
    inputs: list[Path] = field(default_factory=list)
    is_folder: bool = False  # whether the outputs are the files of a folder
    media: list[Path] = field(default_factory=list)  # pictures or vectors, which each give a line of the one output
    skipped: list[Path] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)


def make_plan(names: Sequence[Name], output: Name | None, options: Options, language: str | None) -> Plan:
    """`language` is the model's source language."""
    paths = [Path(name).expanduser() for name in names] or [STANDARD_INPUT]
    targets = options.targets
    outputs = {target: named_for(output, target) if output else None for target in targets}
    if len(targets) > 1:
        _check_several_targets(paths, output, options)
    if not options.column and all(medium_of(path.name) != "text" for path in paths):
        plan = _one_output(STANDARD_INPUT, outputs, options)
        plan.inputs = plan.media = list(map(_existing, paths))
        return plan
    is_to_folder = output and (os.fspath(output).endswith(("/", os.sep)) or named_for(output, targets[0]).is_dir())
    if len(paths) == 1 and not paths[0].is_dir() and not is_to_folder:
        return _one_output(_existing(paths[0]), outputs, options)
    if not output or STANDARD_INPUT in paths or options.jsonl or options.n_best > 1:
        raise TolkaError(
            "Several files, or a folder, go to a folder: name it with -o, and leave out -, --jsonl and --n-best."
        )
    return _folders(
        paths, {target: named_for(output, target) for target in targets}, options, options.source or language
    )


def _check_several_targets(paths: list[Path], output: Name | None, options: Options) -> None:
    if not paths[0].is_file() and not paths[0].is_dir() and len(paths) == 1:
        _existing(paths[0])
        raise TolkaError("A pipe can be read only once, so it gives one language. Give a file, or one --to.")
    shares_output = output and all(path.suffix == MULTILINGUAL for path in paths)
    if LANGUAGE not in str(output) and not shares_output:
        raise TolkaError(f"Each language needs its own output: put {LANGUAGE} in the name after -o.")
    if options.review and LANGUAGE not in str(options.review):
        raise TolkaError(f"Each language needs its own review: put {LANGUAGE} in the name after --review.")


def _existing(path: Path) -> Path:
    if path != STANDARD_INPUT and not path.exists():
        raise TolkaError(f"{path} does not exist. Give a file to translate, or pipe the text in.")
    return path


def _one_output(path: Path, outputs: dict[str | None, Path | None], options: Options) -> Plan:
    source = None if path == STANDARD_INPUT else path
    name = source.name if source else ""
    if options.column:
        tasks = {target: [Task(source, out, None, name, table_format(source, out))] for target, out in outputs.items()}
        return Plan(tasks, [path])
    format = format_of(source, options.encoding) if source else None
    for output in outputs.values():
        if format and (not output or options.jsonl or options.n_best > 1 or options.reflow):
            raise TolkaError(
                f"{path} is a document, which gives one translated document: "
                "use -o, and no --jsonl, --n-best or --reflow."
            )
        if output:
            check_output_name(output, format, options.jsonl)
    return Plan({target: [Task(source, output, format, name)] for target, output in outputs.items()}, [path])


def _folders(paths: list[Path], folders: dict[str | None, Path], options: Options, language: str | None) -> Plan:
    plan = Plan({target: [] for target in folders}, is_folder=True)
    for folder in folders.values():
        if folder.exists() and not folder.is_dir():
            raise TolkaError(f"{folder} is a file, and several files go to a folder. Give -o another name.")
        if any(path.is_dir() and folder.exists() and folder.samefile(path) for path in paths):
            raise TolkaError(f"{folder} is the input folder. Give the translations another.")
    root = _common_folder(paths)
    excluded = {folder.resolve() for folder in folders.values()}
    found = dict(file for given in paths for file in _files(given, excluded, plan))
    for path, is_named in found.items():
        if not is_named and not _is_translatable(path, language, options):
            plan.skipped.append(path)
            continue
        try:
            table = table_format(_existing(path), path) if options.column else None
            format = None if table else format_of(_existing(path), options.encoding)
        except TolkaError as error:
            if is_named or not os.access(path, os.R_OK):
                plan.failures.append(str(error))
            else:
                plan.skipped.append(path)  # XML of another kind, say
            continue
        if not format and not is_named and path.suffix.lower() in SUFFIXES:  # TypeScript, and not Qt
            plan.skipped.append(path)
            continue
        plan.inputs.append(path)
        name = _absolute(path).relative_to(root)
        written = name.with_suffix(".po") if name.suffix == ".pot" and not path.with_suffix(".po").exists() else name
        for target, folder in folders.items():
            plan.tasks[target].append(Task(path, folder / written, format, name.as_posix(), table))
    if not plan.inputs and not plan.failures:
        suffixes = TABLE_SUFFIXES if options.column else (".txt", *SUFFIXES)
        raise TolkaError(f"{paths[0]} holds nothing to translate: no file's name ends in one of {' '.join(suffixes)}")
    return plan


def _absolute(path: Path) -> Path:
    return Path(os.path.abspath(path))  # noqa: PTH100 - a link keeps its own name


def _common_folder(paths: list[Path]) -> Path:
    """Below this, the outputs have the inputs' paths."""
    if len(paths) == 1 and paths[0].is_dir():
        return _absolute(paths[0])
    try:
        return Path(os.path.commonpath([_absolute(path).parent for path in paths]))
    except ValueError:
        raise TolkaError("The files are on several drives. Translate those of one drive at a time.") from None


def _files(path: Path, excluded: set[Path], plan: Plan) -> Iterator[tuple[Path, bool]]:
    """Each file, and whether the user named it. Hidden files and the outputs' own folders are passed over."""
    if not path.is_dir():
        yield path, True
        return

    def unreadable(error: OSError) -> None:
        plan.failures.append(f"{error.filename}: {error.strerror}")

    for folder, folders, files in os.walk(path, onerror=unreadable):
        folders[:] = sorted(name for name in folders if name[0] != "." and Path(folder, name).resolve() not in excluded)
        plan.skipped += [Path(folder, name) for name in folders if Path(folder, name).is_symlink()]
        yield from ((Path(folder, name), False) for name in sorted(files) if not name.startswith((".", "~$")))


def _is_translatable(path: Path, language: str | None, options: Options) -> bool:
    """Any file might be read as lines, so in a folder only those that say so are: notes.txt, and notes.en."""
    suffix = suffix_of(path)
    if options.column:
        return path.is_file() and suffix in TABLE_SUFFIXES
    is_text = suffix in (".txt", ".text") or bool(language and suffix[1:] == language_code(language))
    return path.is_file() and (is_text or suffix in SUFFIXES)
