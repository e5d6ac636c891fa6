"""Letting a close match steer a sentence's search."""

from tolka.search.beams import Job
from tolka.search.guiding import guide_rewards
from tolka.settings import SearchSettings
from tolka.translation.safeguards.masking import Masked
from tolka.translation.scheduling import Request, Work

LONGEST_GUIDE = 400  # tokens, on either side
_FORCED = SearchSettings(beam=1)


def steered(masked: Masked) -> Work[Request]:
    """The sentence's search. If it has a close match, the model first reads that with both sources."""
    request, match, context = masked.request(), masked.sentence.guide, masked.sentence.context
    job, direction = request.job, context.direction
    if not match or job.demands or context.settings.sample:
        return request
    guide = *masked.target_tokens(match.target), context.vocabulary.target.end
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
