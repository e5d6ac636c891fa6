"""The common case, kept cheap: texts that are one sentence of plain prose, and that the model gets right at once.

They pass the same checks as any other. One that fails a check goes the long way, with the search that it has had.
"""

import re
from typing import Any

from tolka.runtime.engine import Job
from tolka.search.beam import Hypothesis
from tolka.translation.context import Context
from tolka.translation.message import Message
from tolka.translation.result import TranslatedSentence, Translation
from tolka.translation.safeguards import casing, doubts
from tolka.translation.safeguards.masking import limit_for
from tolka.translation.safeguards.names import missing_names
from tolka.translation.scheduling import Request, Work, resumed, together
from tolka.translation.texts import translate_text

LONGEST = 1000  # characters
# Words in ASCII with commas, hyphens and apostrophes, and one mark at the end. Not camelCase, and not -x.
_PLAIN = re.compile(r"[A-Za-z][a-z]*+(?:(?:,? |[-'])(?:[A-Z]++[a-z]*+|[a-z]++))++[.?!]?")
_NOT_PLAIN = re.compile(r'[\d"“”„«»]')


def translate_all(
    texts: list[str | Message], first: int, context: Context, prefix: str, reflows: bool
) -> Work[list[Translation]]:
    """`first` numbers the first text."""
    plain: dict[int, str] = {}
    is_simple = not (prefix or context.detailed or context.glossary or context.memory or context.settings.n_best > 1)
    if is_simple and context.description.safeguards and not context.direction.pivot:
        plain = {at: text for at, text in enumerate(texts, first) if isinstance(text, str) and _is_plain(text, context)}
    if plain and len(plain) == len(texts):
        return _translate_plain(plain, context)
    return _translate_mixed(dict(enumerate(texts, first)), plain, context, prefix, reflows)


def _translate_mixed(
    texts: dict[int, str | Message], plain: dict[int, str], context: Context, prefix: str, reflows: bool
) -> Work[list[Translation]]:
    others = {at: Message(text) if isinstance(text, str) else text for at, text in texts.items() if at not in plain}
    works: list[Work[Any]] = [translate_text(each, context, (at,), prefix, reflows) for at, each in others.items()]
    if plain:
        works.append(_translate_plain(plain, context))
    found = yield from together(works)
    translations = dict(zip(plain, found.pop() if plain else (), strict=True))
    translations.update(zip(others, (each.translation for each in found), strict=True))
    return [translations[at] for at in texts]


def _is_plain(text: str, context: Context) -> bool:
    if len(text) > LONGEST or not _PLAIN.fullmatch(text):
        return False
    return context.repertoire.reads(text) and not (text.isupper() or casing.looks_like_title(text))


def _translate_plain(texts: dict[int, str], context: Context) -> Work[list[Translation]]:
    context.checkpoint()
    encoded = zip(texts, context.vocabulary.source.encode_all(list(texts.values())), strict=True)
    sources = {at: source for at, source in encoded if len(source) <= context.description.longest_source}
    requests = [Request(plain_job(source, at, context), context.settings) for at, source in sources.items()]
    found = dict(zip(sources, (yield requests) if requests else (), strict=True))
    done = {at: _if_sound(texts[at], source, found[at][0], context) for at, source in sources.items()}
    works = {at: translate_text(Message(text), context, (at,)) for at, text in texts.items() if not done.get(at)}
    rest = [resumed(work, [found[at]]) if at in found else work for at, work in works.items()]
    others = iter((yield from together(rest)) if rest else ())
    return [done.get(at) or next(others).translation for at in texts]


def plain_job(source: list[int], number: int, context: Context) -> Job:
    direction, limit = context.direction, limit_for(source, context.description)
    read, shortest = direction.source_prefix + source, context.description.shortest(direction, len(source))
    return Job(read, limit, None, (number, 0), doubts.loops(source), direction.opening, shortest=shortest)


def _if_sound(source: str, tokens: list[int], hypothesis: Hypothesis, context: Context) -> Translation | None:
    context.checkpoint()
    target = context.vocabulary.target
    text, covered = target.decode(hypothesis.tokens), doubts.coverage(tokens, hypothesis, context)
    if (
        not text
        or target.unknown in hypothesis.tokens
        or _NOT_PLAIN.search(text)
        or doubts.omits(covered, hypothesis)
        or doubts.runs_away(source, text, hypothesis)
        or doubts.repeats(tokens, hypothesis)
        or doubts.is_copy(source, text, context)
        or missing_names(source, text, context)
    ):
        return None
    confidence = doubts.confidence(text, hypothesis, covered)
    sentence = TranslatedSentence((0, len(source)), (0, len(text)), [], confidence, "model", None, [])
    return Translation(text, hypothesis.score, [], [], [], confidence, [sentence])
