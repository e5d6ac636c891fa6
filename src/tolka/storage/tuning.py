"""A model's vocabulary and description, made ready for fine-tuning on other languages."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from tolka.storage.description import Description
from tolka.storage.language_tokens import MARIAN, style_of
from tolka.storage.loaded import LoadedModel
from tolka.text.languages import closest
from tolka.text.vocabulary import Vocabulary


class Tuning(NamedTuple):
    vocabulary: Vocabulary  # every old id keeps its piece
    description: Description  # of the tuned directions alone


def tuned(
    model: LoadedModel | Tuning,
    directions: Sequence[tuple[str | None, str | None]],
    characters: tuple[Iterable[str], Iterable[str]] = ((), ()),
) -> Tuning:
    """Adds the source's and the target's missing characters, and a token for each language that needs one."""
    before, lexicon = model.description, model.vocabulary.source
    sources, targets = (list(dict.fromkeys(filter(None, side))) for side in zip(*directions, strict=True))
    own_style = style_of(lexicon)
    style = own_style or MARIAN
    if style.opens and not sources and before.source_language:
        sources = [before.source_language]
    # T5 is asked in words, which go on working for the languages that it has.
    prefixes = {name: before.targets.get(closest(name, before.targets) or "", []) for name in targets}
    if style.opens:
        tagged = sources + targets
    else:
        tagged = [name for name in targets if not prefixes[name] and (own_style or len(targets) > 1)]

    known = style.languages(lexicon)
    tags = {
        name: lexicon.pieces[known[found]] if (found := closest(name, known)) else style.token_for(name)
        for name in tagged
    }
    vocabulary = model.vocabulary.grown(characters, list(tags.values()))
    tokens = {name: [vocabulary.source.ids[tag]] for name, tag in tags.items()}

    changes: dict[str, object] = {"target_language": None, "targets": prefixes, "openings": {}, "least_lengths": {}}
    changes["trained"] = list(directions) if len(directions) > 1 else []
    if style.opens:
        changes["openings"] = {name: tokens[name] for name in targets}
        changes["sources"] = {name: tokens[name] for name in sources}
    else:
        lead = next(iter(before.targets.values()), [])[:-1] if own_style else []  # MADLAD's token follows a space
        changes["targets"] = prefixes | {name: lead + token for name, token in tokens.items()}
        if sources:
            changes["sources"] = {name: [] for name in sources} if len(sources) > 1 else {}
    if sources:
        changes["source_language"] = sources[0] if len(sources) == 1 else None
    return Tuning(vocabulary, before.model_copy(update=changes))


def offering(description: Description, directions: Sequence[tuple[str | None, str | None]]) -> Description:
    """With only some of the directions that it was tuned for."""
    if len(directions) >= len(description.trained):
        return description
    sources, targets = (list(dict.fromkeys(side)) for side in zip(*directions, strict=True))
    changes = {
        "trained": list(directions) if len(directions) > 1 else [],
        "source_language": sources[0] if len(sources) == 1 else None,
        "sources": {name: tokens for name, tokens in description.sources.items() if name in sources},
        "targets": {name: tokens for name, tokens in description.targets.items() if name in targets},
        "openings": {name: tokens for name, tokens in description.openings.items() if name in targets},
    }
    return description.model_copy(update=changes)
