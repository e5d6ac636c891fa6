"""A sentence's tags and line ends, put round the words of its translation as a document's are."""

from collections.abc import Iterator
from functools import cached_property

from tolka.translation import markup
from tolka.translation.edits import Edit
from tolka.translation.glosses import doubtful_phrases, with_glosses
from tolka.translation.result import Span, Translation
from tolka.translation.safeguards.draft import Draft
from tolka.translation.safeguards.layout import Segment
from tolka.translation.safeguards.masking import Masked
from tolka.translation.safeguards.parts import Kind, Part
from tolka.translation.safeguards.placing import outside
from tolka.translation.scheduling import Work


class _Tagged:
    """Its positions count from the sentence's start."""

    def __init__(self, draft: Draft) -> None:
        self.draft, (self.start, self.end, parts) = draft, draft.masked.sentence.segment
        self.marks = [part for part in parts if part.kind in (Kind.TAG, Kind.WRAP)]

    @cached_property
    def source(self) -> str:
        letters = list(self.draft.masked.sentence.message.text[self.start : self.end])
        for part in self.marks:
            letters[part.start - self.start : part.end - self.start] = " " * (part.end - part.start)
        return "".join(letters)

    @property
    def translation(self) -> Translation:
        tokens = [
            token._replace(source=token.source and (token.source[0] - self.start, token.source[1] - self.start))
            for token in self.draft.tokens
        ]
        return Translation(self.draft.text, tokens=tokens)

    @property
    def markup(self) -> list[markup.Markup[Part]]:
        return _nested(self.marks, self.source, self.start)


def find_glosses(draft: Draft) -> Work[None]:
    """Translates alone each short tagged phrase that attention left in doubt."""
    tagged, sentence = _Tagged(draft), draft.masked.sentence
    if not any(part.partner for part in tagged.marks) or sentence.context.settings.sample:
        return
    pairs = (each.span for each in tagged.markup if each.kind is markup.Kind.PAIR and not each.children)
    phrases = [
        (start, end)
        for start, end in doubtful_phrases(pairs, tagged.source, tagged.translation)
        if not any(part.start - tagged.start in range(start, end) for part in sentence.segment.parts)
    ]
    alone = sentence._replace(prefix="", guide=None)
    asked = [Masked(alone._replace(segment=Segment(tagged.start + a, tagged.start + b, []))) for a, b in phrases]
    if asked:
        found = yield [masked.request() for masked in asked]
        decode = sentence.context.vocabulary.target.decode
        draft.glosses = {phrase: decode(each[0].tokens) for phrase, each in zip(phrases, found, strict=True)}


def markup_edits(draft: Draft, taken: list[Span]) -> Iterator[tuple[Edit, bool]]:
    """With whether each only closes something, and so comes before whatever else goes in its place."""
    tagged, opened = _Tagged(draft), -1
    if not tagged.marks:
        return
    translation = with_glosses(tagged.translation, draft.glosses) if draft.glosses else tagged.translation
    for span, mark, is_closing in markup.place_markup(tagged.markup, tagged.source, translation):
        tag = mark.payload.partner if is_closing else mark.payload
        assert tag
        if span[0] == span[1]:
            span = (outside(span[0], taken),) * 2
        yield Edit(span, tag.text), is_closing and span[0] > opened
        opened = opened if is_closing else span[0]


def _nested(marks: list[Part], source: str, offset: int) -> list[markup.Markup[Part]]:
    levels: list[list[markup.Markup[Part]]] = [[]]
    inside = set(marks)
    for part in marks:
        position = part.start - offset
        if part.partner not in inside:
            is_wrap = part.kind is Kind.WRAP and "\n" in part.text
            kind = markup.Kind.WRAP if is_wrap else markup.Kind.BREAK if part.kind is Kind.WRAP else markup.Kind.MARK
            if part.kind is Kind.WRAP:  # by its share of the words, which an indent would skew
                position = len(source) * len("".join(source[:position].split())) // max(len("".join(source.split())), 1)
            levels[-1].append(markup.Markup(kind, (position, position), part))
        elif part.is_opening:
            levels.append([])
        else:
            assert part.partner
            first, children = part.partner.end - offset, levels.pop()
            words = source[first:position]
            span = first + len(words) - len(words.lstrip()), first + len(words.rstrip())
            levels[-1].append(markup.Markup(markup.Kind.PAIR, (min(span), span[1]), part.partner, children))
    return levels[0]
