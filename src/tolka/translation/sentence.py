"""One sentence on its way through the model.

The model first gets a free hand. If its translation then lacks something or runs away, the sentence is searched again
under stricter terms, until it passes. The last terms cannot fail, since they leave out everything that the model
could lose and put it back by alignment.
"""

import math

import regex

from tolka.runtime.engine import Job
from tolka.search.beam import Hypothesis
from tolka.search.constraints import Demands, Phrase
from tolka.search.loops import has_loop
from tolka.text.scripts import UNSPACED
from tolka.translation.masking import Context, Masked
from tolka.translation.protecting import Item
from tolka.translation.restoring import Failure, restore, untranslated
from tolka.translation.result import Span, Translation

MOST_STAND_INS, SPARE_STEPS = 8, 10
# A word or two, as on a button.
_FRAGMENT = regex.compile(rf"(?:(?!{UNSPACED})[\p{{L}}\p{{M}}'-])+(?: \S+)?(?<!\p{{P}})")


class Sentence:
    def __init__(self, line: str, span: Span, items: list[Item], context: Context, seed: tuple[int, ...]) -> None:
        self.span, self.context, self.seed = span, context, seed
        items = [item._replace(kind="word") if self._cannot_spell(item) else item for item in items]
        kinds = {"mark", "word"} if sum(item.kind == "word" for item in items) > MOST_STAND_INS else {"mark"}
        self.masked = Masked(line, span, items, context, {item for item in items if item.kind in kinds}, False)
        self.forces_terms = self.is_reined_in = False
        self.attempts = 0
        self._results: list[Translation] = []

    def _cannot_spell(self, item: Item) -> bool:
        """Such a glossary term is carried round the model, like a link."""
        target = self.context.vocabulary.target
        return item.kind == "term" and target.decode(target.encode(item.text)) != item.text

    @property
    def results(self) -> list[Translation]:
        return self._results or [untranslated(self.masked)]

    @property
    def needs_alignment(self) -> bool:
        copies_words = not self.context.vocabulary.target.model
        return self.context.detailed or bool(self.masked.left_out) or self.forces_terms or copies_words

    def job(self) -> Job:
        masked, described, demands = self.masked, self.context.description, None
        limit = min(math.ceil(described.length_ratio * len(masked.tokens)) + SPARE_STEPS, described.longest_target)
        if self.forces_terms or self.is_reined_in:
            terms = [item for item in masked.items if item.kind == "term" and item not in masked.left_out]
            phrases = list(map(self._phrase, terms))
            if self.is_reined_in and _FRAGMENT.fullmatch(masked.text):
                limit = len(masked.tokens) + 1
            limit += sum(len(phrase.tokens) for phrase in phrases)
            demands = Demands(limit, phrases, self.is_reined_in)
        may_loop = (described.loops and not self.context.safeguards) or has_loop(masked.tokens)
        return Job(self.context.prefix + masked.tokens, limit, demands, self.seed, may_loop)

    def _phrase(self, term: Item) -> Phrase:
        target = self.context.vocabulary.target
        tokens = target.encode(term.text)[:-1]
        if regex.match(UNSPACED, term.text) and target.surfaces[tokens[0]] == " ":
            tokens = tokens[1:]
        spans = enumerate(self.masked.spans(), len(self.context.prefix))
        inside = [index for index, (start, end) in spans if start < term.end and end > term.start]
        return Phrase(tuple(tokens), range(min(inside, default=0), max(inside, default=0) + 1))

    def accept(self, hypotheses: list[Hypothesis]) -> bool:
        """Keep these translations, or else tighten the terms for another search."""
        outcomes, masked = list(map(self._judge, hypotheses)), self.masked
        failure = outcomes[0]
        if not isinstance(failure, Failure):
            self._results = [outcome for outcome in outcomes if isinstance(outcome, Translation)]
            return True
        self.attempts += 1
        lost = masked.left_out | set(failure.lost)
        if failure.lacks_terms and self.forces_terms:
            lost.update(item for item in masked.items if item.kind == "term")
        if failure.lost and self.attempts > 2:
            lost.update(item for item in masked.items if item.kind != "term")
        self.forces_terms |= failure.lacks_terms
        self.is_reined_in |= failure.runs_away
        self.masked = Masked(masked.line, self.span, masked.items, self.context, lost, self.forces_terms)
        return False

    def _judge(self, hypothesis: Hypothesis) -> Translation | Failure:
        text = self.context.vocabulary.target.decode(hypothesis.tokens)
        if self.context.safeguards and not self.is_reined_in and self._runs_away(hypothesis, text):
            return Failure(runs_away=True)
        if self.context.safeguards and not text:
            return untranslated(self.masked)
        if self.masked.items or self.needs_alignment:
            return restore(self.masked, hypothesis, self.needs_alignment)
        return Translation(text.upper() if self.masked.capitals else text, hypothesis.score)

    def _runs_away(self, hypothesis: Hypothesis, text: str) -> bool:
        source = self.masked.text
        invents = text.count(" ") > 2 * source.count(" ") + 2 and bool(_FRAGMENT.fullmatch(source))
        loops = has_loop(hypothesis.tokens) and not has_loop(self.masked.tokens)
        return not hypothesis.ended or not text or invents or loops
