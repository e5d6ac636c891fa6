"""Files of messages as corpora: those that hold both languages, and two that are paired by their keys."""

import re
from collections.abc import Iterator
from importlib import import_module
from pathlib import PurePath

from tolka.corpus.aligned import distinct_language
from tolka.corpus.columns import Row, Table, Wanted, last_language, name_words, record_table
from tolka.corpus.files import File
from tolka.corpus.keyed.openings import is_android, is_json_object
from tolka.corpus.keyed.outline import Dialect, Node
from tolka.errors import TolkaError
from tolka.text.languages import likely_language

LARGEST = 100_000_000  # characters; such a file is parsed in memory
MODULES = {
    ".json": "json",
    ".arb": "json",
    ".yml": "yaml",
    ".yaml": "yaml",
    ".xml": "android",
    ".strings": "strings",
    ".properties": "properties",
}


def dialect_of(suffix: str) -> Dialect:
    return import_module(f"tolka.corpus.keyed.{MODULES[suffix]}").DIALECT


def is_monolingual(file: File) -> bool:
    """Whether this holds one language's messages. JSON on a single line may also be one record of JSON Lines."""
    if file.suffix not in MODULES:
        return False
    opening = next(file.blocks())
    if MODULES[file.suffix] == "json":
        first, _, rest = opening.strip().partition("\n")
        is_named = file.suffix == ".arb" or (not rest and bool(last_language(name_words(file.basename))))
        return is_json_object(opening) and (is_named or not first.rstrip().endswith("}"))
    return file.suffix != ".xml" or is_android(opening)


def read_by_key(first: File, second: File | None) -> Table:
    if second is None or not is_monolingual(second):
        raise TolkaError(
            f"{first.name} holds the messages of one language, and no file of their translations follows it. "
            "Give both, as in en.json de.json."
        )
    (source_language, sources), (target_language, targets) = _messages(first, second), _messages(second, first)
    if not sources.keys() & targets.keys():
        raise TolkaError(f"{first.name} and {second.name} have no key in common. Give a file and its translation.")

    def rows() -> Iterator[Row]:
        for key, node in sources.items():
            yield node.line, (_words(node), _words(targets[key]) if key in targets else "")

    return Table(f"{first.name} + {second.name}", [source_language, target_language], rows)


def _messages(file: File, other: File) -> tuple[str, dict[str, Node]]:
    """The file's language, if it or its folder tells, and its messages by key."""
    root = dialect_of(file.suffix).parse(_text(file), file.name)
    folders = [re.sub(r"^values|-r[A-Z]{2}$|\.lproj$", "", PurePath(each.name).parent.name) for each in (file, other)]
    language = distinct_language(file.basename, other.basename) or (
        folders[0] != folders[1] and last_language(name_words(folders[0]))
    )
    if wrapper := language_wrapper(root):
        root, language = wrapper, wrapper.key
    return language or "", {key: node for key, node in root.leaves() if any(node.parts)}


def language_wrapper(root: Node) -> Node | None:
    """The one key, such as `en`, under which Rails keeps all of a file's messages."""
    only = root.children[0] if root.children and len(root.children) == 1 else None
    is_tag = only and only.children is not None and re.fullmatch(r"[a-z]{2}([-_][A-Z]\w{1,3})*", only.key)
    return only if only and is_tag and likely_language(only.key) else None


def _words(node: Node) -> str:
    """Without inline tags, as in other corpora, but with the placeholders that some of them enclose."""
    return "".join(re.sub(r"<[^>]*>", "", part) if index % 2 else part for index, part in enumerate(node.parts))


def read_qt(file: File, wanted: Wanted) -> list[Table]:
    from tolka.corpus.keyed.qt import messages_in, parse_ts

    root, _ = parse_ts(_text(file), file.name)

    def rows() -> Iterator[Row]:
        for message in messages_in(root):
            if not message.is_retired:  # an unfinished translation may have been made for another source
                yield message.element.sourceline, (message.source, "" if message.state else message.forms[-1])

    target = root.get("language") or last_language(name_words(PurePath(file.basename).stem)) or "target"
    source = root.get("sourcelanguage") or ("source" if target.startswith("en") else "en")  # as Qt assumes
    return [Table(file.name, [source, target], rows)]


def read_xcstrings(file: File, wanted: Wanted) -> list[Table]:
    from tolka.corpus.keyed.xcstrings import parse_xcstrings

    catalogue = parse_xcstrings(_text(file), file.name)

    def records() -> Iterator[tuple[int, dict[str, str]]]:
        for number, (key, string) in enumerate(catalogue.strings.items(), 1):
            units = {language: string.units(language) for language in string.localizations}
            for path, source in catalogue.sources(key).items() if string.should_translate else ():
                found = {language: each[path] for language, each in units.items() if path in each}
                finished = {language: unit.value for language, unit in found.items() if unit.state == "translated"}
                yield number, {catalogue.source_language: source.value} | finished

    return [record_table(file.name, records, wanted)]


def _text(file: File) -> str:
    return re.sub(r"\r\n?", "\n", file.text(LARGEST))
