"""The words that a translation may go on with, after a prefix."""

import math

import regex

from tolka.runtime.engine import Engine, Job
from tolka.settings import SearchSettings
from tolka.text.scripts import UNSPACED
from tolka.translation.result import Word
from tolka.translation.safeguards.masking import Masked
from tolka.translation.safeguards.parts import Kind

LONGEST_WORD = 6  # tokens
_WORD = regex.compile(rf"\s*+(?:{UNSPACED}|(?:(?!{UNSPACED})[\w'’-])++|\S)")
_GREEDY = SearchSettings(beam=1)


def next_words(engine: Engine, masked: Masked, job: Job, count: int) -> list[Word]:
    """The likeliest next tokens are each followed to their word's end."""
    sentence, target = masked.sentence, masked.sentence.context.vocabulary.target
    known, starts_word = len(job.prefix), sentence.prefix[-1:].isspace()
    offers = SearchSettings(beam=2 * count, n_best=2 * count)
    (firsts,) = engine.search([job._replace(limit=known + 1)], offers, shortest=known + 1)
    jobs = [
        job._replace(prefix=first.tokens, limit=known + LONGEST_WORD)
        for first in firsts
        if not (known and starts_word and target.surfaces[first.tokens[-1]][:1].isalnum())
    ]
    originals = {name: part.text for part, name in masked.stand_ins.items() if part.kind is Kind.COPY}
    words: dict[str, float] = {}
    for best, *_ in engine.search(jobs, _GREEDY) if jobs else ():
        pieces = target.texts(best.tokens)[known:]
        if word := _WORD.match("".join(pieces)):
            length = next(length for length in range(len(pieces) + 1) if len("".join(pieces[:length])) >= word.end())
            text = word[0].strip()
            text = originals.get(text, text.upper() if masked.is_in_capitals else text)
            words[text] = words.get(text, 0.0) + math.exp(sum(best.log_probabilities[known : known + length]))
    return sorted((Word(*each) for each in words.items()), key=lambda word: -word.probability)[:count]
