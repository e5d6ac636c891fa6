"""The model that fine-tuning starts from: the --init model, with room for the corpus's languages and characters."""

import hashlib
import itertools
import logging

import torch
from torch import Tensor

from tolka.errors import TolkaError
from tolka.storage.loaded import LoadedModel, assemble, network_for
from tolka.storage.tuning import tuned
from tolka.text.languages import language_code, language_tag
from tolka.text.vocabulary import Lexicon, Vocabulary
from tolka.training.data import Languages, Text

log = logging.getLogger(__name__)
SHOWN = 20  # of the pieces that are added


def fingerprint(model: LoadedModel) -> str:
    """Of the first row of each weight, which is enough to tell a model from its successor."""
    network, digest = network_for(model.description.design, model.vocabulary), hashlib.blake2b(digest_size=16)
    read = model.weights_for(network)
    for name, _ in sorted(network.named_parameters()):
        digest.update(read(name, slice(1)).numpy().tobytes())
    return digest.hexdigest()


def starting_model(
    model: LoadedModel, text: Text, asked: Languages, translates: bool, kept: Vocabulary | None, seed: int
) -> LoadedModel:
    """For the corpus's direction alone. `kept` is the vocabulary of a run that is being continued."""
    direction = _direction(model, text, asked, translates)
    vocabulary, description = tuned(model, [direction], ((), ()) if kept else _characters(text))
    if kept and kept.source.tags != vocabulary.source.tags:  # format 1 gave a new language no token
        description = description.model_copy(update={"targets": {name: [] for name in description.targets}})
    vocabulary = kept or vocabulary
    if added := _added(model.vocabulary.source, vocabulary.source) | _added(model.vocabulary.target, vocabulary.target):
        listed = " ".join(itertools.islice(added, SHOWN)) + (" ..." if len(added) > SHOWN else "")
        log.info(f"The model's vocabulary grows by the pieces that it lacks, {len(added):,} in all: {listed}")
    return assemble(description, vocabulary, _grown_weights(model, vocabulary, seed))


def _direction(model: LoadedModel, text: Text, asked: Languages, translates: bool) -> Languages:
    """A corpus that names no target is in the model's own, unless it teaches another task."""
    source, target = (
        language_tag(wanted) if wanted and found and language_code(wanted) == found else found  # with its script
        for wanted, found in zip(asked, text.languages, strict=True)
    )
    before = model.description
    if translates and not (source or before.source_language) and any(before.sources.values()):
        raise TolkaError("The --init model must be told the source's language, and the corpus names none. Give --from.")
    if translates and not (target or asked[1]):
        known = source if source and model.reads(source) else next(iter(model.source_languages), None)
        target = model.direction(None, known).target
    return source, target


def _characters(text: Text) -> tuple[set[str], set[str]]:
    sources, targets = set[str](), set[str]()
    for source, target in itertools.chain(text.training_pairs(), text.valid):
        sources.update(source)
        targets.update(target)
    return sources if text.medium == "text" else set(), targets


def _added(before: Lexicon, after: Lexicon) -> dict[str, None]:
    return dict.fromkeys(filter(None, after.pieces[len(before.pieces) :]))


def _grown_weights(model: LoadedModel, vocabulary: Vocabulary, seed: int) -> dict[str, Tensor]:
    design, generator = model.description.design, torch.Generator().manual_seed(seed)
    read, weights = model.weights_for(network_for(design, model.vocabulary)), {}
    for name, wanted in network_for(design, vocabulary).named_parameters():
        weights[name] = read(name)
        if len(weights[name]) < len(wanted):
            lexicon = vocabulary.source if name == "source_embedding" else vocabulary.target
            weights[name] = torch.cat([weights[name], _new_rows(weights[name], lexicon, generator)])
    return weights


def _new_rows(old: Tensor, lexicon: Lexicon, generator: torch.Generator) -> Tensor:
    """A language's token is drawn from the spread of the other languages' tokens, and a character from characters'."""
    pieces = list(enumerate(lexicon.pieces[: len(old)]))
    characters = [index for index, piece in pieces if len(piece) == 1]
    tags = [index for index, piece in pieces if piece in lexicon.tags]
    of_character, of_tag = (
        torch.std_mean(old[kin] if len(kin) > 1 else old, 0, correction=0) for kin in (characters, tags)
    )
    rows = []
    for piece in lexicon.pieces[len(old) :]:
        deviation, mean = of_tag if piece in lexicon.tags else of_character
        rows.append(mean + deviation * torch.randn(mean.shape, generator=generator) if piece else mean)
    return torch.stack(rows)
