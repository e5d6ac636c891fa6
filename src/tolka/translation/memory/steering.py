"""Letting a close match steer a sentence's search."""

import re

from tolka.search.beams import Job
from tolka.search.guiding import guide_rewards
from tolka.settings import SearchSettings
from tolka.translation.safeguards.masking import Masked
from tolka.translation.safeguards.repertoire import Repertoire
from tolka.translation.scheduling import Request, Work

LONGEST_GUIDE = 400  # tokens, on either side
_FORCED = SearchSettings(beam=1)


def steered(masked: Masked) -> Work[Request]:
    """The sentence's search. If it has a close match, the model first reads that with both sources."""
    request, match, context = masked.request(), masked.sentence.guide, masked.sentence.context
    job, direction = request.job, context.direction
    if not match or job.demands or context.settings.sample:
        return request
    guide = *masked.target_tokens(_writable(match.target, context.repertoire)), context.vocabulary.target.end
    words = " ".join(masked.as_model_writes(match.source).split())
    old_source = direction.source_prefix + context.vocabulary.source.encode(words)
    if max(len(old_source), len(direction.opening) + len(guide)) >= min(
        LONGEST_GUIDE, context.description.design.longest
    ):
        return request
    forced = Job(old_source, len(guide) + 1, opening=direction.opening, prefix=guide)
    for_old, for_new = yield [Request(each, _FORCED) for each in (forced, forced._replace(source=job.source))]
    rewards = guide_rewards(match.similarity, for_old[0].log_probabilities, for_new[0].log_probabilities)
    return request._replace(job=job._replace(guide=guide, guide_rewards=rewards))


def _writable(text: str, repertoire: Repertoire) -> str:
    """A model that lacks a capital, as T5 lacks Ä, would leave the letter out. A small one keeps the word."""

    def written(word: re.Match[str]) -> str:
        needs_small = not word[0].isascii() and not repertoire.writes(word[0]) and repertoire.writes(word[0].lower())
        return word[0].lower() if needs_small else word[0]

    return re.sub(r"\w+", written, text)
