"""ICU's plural and select arguments, each of whose branches is a message of its own."""

import functools
from dataclasses import replace
from typing import NamedTuple

import regex

from tolka.translation.message import Message, Syntax
from tolka.translation.result import Span
from tolka.translation.safeguards.locales import plural_examples
from tolka.translation.safeguards.parts import Kind, Nested, Part

MOST_BRANCHES = 500  # in one argument, with those nested in it; a plural may multiply them in the target language
DEEPEST = 4  # arguments within arguments
_HEAD = regex.compile(r"\{\s*+[^\s{},]{1,100}+\s*+,\s*+(plural|selectordinal|select)\s*+,(?:\s*+offset:\s*+\d++)?")
_QUOTING = regex.compile(r"(?<=\p{L})'(?=[{#]|$)")  # French l'{name} would quote the brace
_SHOWS_COUNT = regex.compile(r"[#{]")
_OUTSIDE = regex.compile(r"[\n\t]|[\p{Sentence_Terminal}]\s+\S")


class _Branch(NamedTuple):
    lead: str  # the space before its selector
    selector: str
    body: str
    number: int | None = None  # one that takes this branch


def branches_of(message: Message, span: Span, target_language: str | None) -> Part | None:
    """The argument at `span`, or None if it has no branches. One that cannot be read is copied, and flagged."""
    head = _HEAD.match(message.text, *span)
    if not head:
        return None
    written = message.text[slice(*span)]
    branches = _branches(written)
    if not branches:
        return Part(*span, Kind.COPY, written, is_placeholder=True, is_foreign=True)
    syntax = message.syntax
    if head[1] != "select":
        branches = _in_categories(branches, plural_examples(target_language, head[1] == "selectordinal"))
        syntax |= Syntax.NUMBER_SIGN
    messages = [Message(branch.body, syntax, branch.number or message.count) for branch in branches]
    assemble = functools.partial(_assembled, head[0], branches, written[len(written[:-1].rstrip()) :])
    return Part(*span, Kind.COPY, written, is_placeholder=True, nested=Nested(messages, assemble))


def _branches(argument: str) -> list[_Branch]:
    from pyicumessageformat import Parser

    tokens: list[dict[str, str]] = []
    try:
        Parser({"require_other": False}).parse(argument, tokens)
    except SyntaxError:
        return []
    branches: list[_Branch] = []
    depth = deepest = position = start = selectors = 0
    lead = selector = space = ""
    for token in tokens:
        kind, text = token["type"], token["text"]
        selectors += kind == "selector"
        if kind == "selector" and depth == 1:
            lead, selector = space, text
        elif kind == "syntax" and text == "{":
            depth += 1
            start, deepest = position + 1 if depth == 2 else start, max(depth, deepest)
        elif kind == "syntax" and text == "}":
            depth -= 1
            if depth == 1:
                branches.append(_Branch(lead, selector, argument[start:position]))
        space, position = text if kind == "space" else "", position + len(text)
    is_sound = position == len(argument) and selectors <= MOST_BRANCHES and deepest <= 2 * DEEPEST + 1
    return branches if is_sound else []


def _in_categories(branches: list[_Branch], examples: dict[str, list[int]]) -> list[_Branch]:
    """The exact matches, then a branch for each of the target's categories with a number that belongs to it."""
    exact = [branch for branch in branches if branch.selector.startswith("=")]
    named = {branch.selector: branch for branch in branches if branch not in exact}
    exact = [each._replace(number=int(each.selector[1:])) if each.selector[1:].isdecimal() else each for each in exact]
    if not examples or "other" not in named:
        return exact + [branch._replace(number=1) if name == "one" else branch for name, branch in named.items()]
    # Russian's "one" is also for 21, where "a file" would be wrong; and Japanese has no "one" to say it in.
    one = named.get("one")
    if one and max(examples.get("one") or [2]) > 1 and not _SHOWS_COUNT.search(one.body):
        del named["one"]
        if not any(branch.number == 1 for branch in exact):
            exact.append(one._replace(selector="=1", number=1))
    result = []
    covered = {branch.number: branch for branch in exact}
    for category, numbers in examples.items():
        branch = named.get(category, named["other"])
        if category not in named and numbers and set(numbers) <= covered.keys():
            continue  # nothing would take it, but for Flutter, which reads =1 as "one" and lets the later win
        if category == "one" and category not in named and 1 in covered and max(numbers, default=1) == 1:
            branch = covered[1]  # French has 0 in the singular too
        count = next((number for number in numbers if number), None) if category != "other" else None
        result.append(branch._replace(selector=category, number=count))
    return exact + result


def _assembled(head: str, branches: list[_Branch], tail: str, texts: list[str]) -> str:
    written = (
        f"{branch.lead or ' '}{branch.selector} {{{_unquoted(text)}}}"
        for branch, text in zip(branches, texts, strict=True)
    )
    return head + "".join(written) + tail


def _unquoted(text: str) -> str:
    """With a typographic apostrophe wherever a plain one would begin a quotation in ICU's syntax."""
    return _QUOTING.sub("’", text)


def hoisted(message: Message, parts: list[Part]) -> list[Part]:
    """A lone sentence around one argument goes into each branch, so that the model sees it whole.

    That would repeat whatever else must be copied, so it is done only where the rest is prose or ICU's own.
    """
    choices = [part for part in parts if part.nested]
    if len(choices) != 1 or not (nested := choices[0].nested) or not choices[0].text.startswith("{"):
        return parts
    text, choice = message.text, choices[0]
    before, after = text[: choice.start].lstrip(), text[choice.end :].rstrip()
    is_icus = bool(message.syntax & Syntax.STRICT_ICU) or before[-1:].isalpha()
    if not all(is_icus and part.text.startswith("{") for part in parts if part is not choice):
        return parts
    if not (before or after) or "#" in before + after or _OUTSIDE.search(f"{before}x{after}"):
        return parts
    whole = [replace(inner, text=" ".join((before + inner.text + after).split("  "))) for inner in nested.messages]
    span = choice.start - len(before), choice.end + len(after)
    return [Part(*span, Kind.COPY, text[slice(*span)], nested=nested._replace(messages=whole))]
