"""The model that fine-tuning starts from: the --init model, with room for the corpus's languages and characters."""

import hashlib
import itertools
import logging
import math
from collections import Counter

import numpy as np
import torch
from torch import Tensor

from tolka.corpus.directions import Languages
from tolka.errors import TolkaError
from tolka.storage.loaded import LoadedModel, assemble, network_for
from tolka.storage.tuning import tuned
from tolka.text.languages import language_code, language_tag
from tolka.text.vocabulary import Lexicon, Vocabulary, learn_vocabulary
from tolka.training.adapters import BY_TOKEN
from tolka.training.data import Stores
from tolka.training.material import Material
from tolka.training.text import Text
from tolka.translation.translator import Translator

log = logging.getLogger(__name__)
SHOWN = 20  # of the pieces that are added
NEW_SCRIPT = 0.2  # of a side's characters
SCORED, FAMILIAR = 64, 0.5  # validation pairs; and a loss, as a share of the token counts' entropy


def fingerprint(model: LoadedModel) -> str:
    """Of the first row of each weight, which is enough to tell a model from its successor."""
    network, digest = network_for(model.description.design, model.vocabulary), hashlib.blake2b(digest_size=16)
    read = model.weights_for(network)
    for name, _ in sorted(network.named_parameters()):
        digest.update(read(name, slice(1)).numpy().tobytes())
    return digest.hexdigest()


def starting_model(
    model: LoadedModel, material: Material, directions: list[Languages], kept: Vocabulary | None, seed: int, size: int
) -> LoadedModel:
    """For these directions alone. `kept` is the vocabulary of a run that is being continued, and `size` a new one's."""
    is_ours = not (model.description.origin or model.description.design.network or model.vocabulary.vectors)
    if is_ours and model.vocabulary.target.model and _new_script(model.vocabulary, material):
        log.info("The script is new to the model, so it gets a new vocabulary, and keeps the pieces that both have")
        model = _with_vocabulary(model, kept or learn_vocabulary(material.sample, "subword", size), seed)
    wanted = ((), ()) if kept else _pieces(model.vocabulary, material, size)
    vocabulary, description = tuned(model, directions, wanted)
    if kept and kept.source.tags != vocabulary.source.tags:  # format 1 gave a new language no token
        description = description.model_copy(update={"targets": {name: [] for name in description.targets}})
    vocabulary = kept or vocabulary
    if added := _added(model.vocabulary.source, vocabulary.source) | _added(model.vocabulary.target, vocabulary.target):
        listed = " ".join(itertools.islice(added, SHOWN)) + (" ..." if len(added) > SHOWN else "")
        log.info(f"The model's vocabulary grows by the pieces that it lacks, {len(added):,} in all: {listed}")
    return assemble(description, vocabulary, _grown_weights(model, vocabulary, seed))


def direction_of(model: LoadedModel, text: Text, asked: Languages, translates: bool) -> Languages:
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


def _pieces(vocabulary: Vocabulary, material: Material, size: int) -> tuple[list[str], list[str]]:
    """For each side, its characters; and where they are a new script, the subwords that a new model would have."""
    sources, targets = set[str](), set[str]()
    for text in material.every_text:
        for source, target in itertools.chain(text.training_pairs(), text.valid):
            sources.update(source if text.medium == "text" else "")
            targets.update(target)
    for unpaired in material.unpaired:
        sources.update(characters := set("".join(unpaired.sentences)))
        targets.update(characters)
    new = _new_script(vocabulary, material)
    learnt = learn_vocabulary(material.sample, "subword", size).target.pieces if new else []
    subwords = [piece for piece in learnt if not new.isdisjoint(piece)]
    return sorted(sources) + subwords, sorted(targets) + subwords


def _new_script(vocabulary: Vocabulary, material: Material) -> set[str]:
    """The characters that the vocabulary lacks, if they make up much of either side."""
    new, sample = set[str](), material.sample
    for side in (0, 1) if material.medium == "text" else (1,):
        lexicon = vocabulary.target if side else vocabulary.source
        counts = Counter("".join(pair[side] for pair in sample))
        missing = lexicon.missing(counts)
        if sum(counts[letter] for letter in missing) > NEW_SCRIPT * counts.total():
            new.update(missing)
    return new


def _with_vocabulary(model: LoadedModel, vocabulary: Vocabulary, seed: int) -> LoadedModel:
    """A small model spends most of its time on its output layer, and cannot afford one for two languages."""
    old, generator = model.vocabulary.target.ids, torch.Generator().manual_seed(seed)
    rows = torch.tensor([old.get(piece, -1) for piece in vocabulary.target.pieces])
    weights = dict(model.network.stored_weights())
    for name in sorted(BY_TOKEN & weights.keys()):
        table = weights[name].detach()
        weights[name] = table[rows]
        noise = torch.randn(weights[name][rows < 0].shape, generator=generator)
        weights[name][rows < 0] = noise * table.shape[-1] ** -0.5  # as small as a new model's
    targets: dict[str, list[int]] = {name: [] for name in model.description.targets}
    return assemble(model.description.model_copy(update={"targets": targets}), vocabulary, weights)


def novelty(translator: Translator, stores: Stores) -> float:
    """From 0 for a model that knows the corpus's languages, to 1 where it predicts no better than token counts do."""
    loss = tokens = 0.0
    for lesson in stores.offered:
        pairs = lesson.tokeniser.encode(lesson.valid[: math.ceil(SCORED / len(stores.offered))])
        opening = lesson.tokeniser.opening
        pairs = [(source, target[len(opening) :]) for source, target in pairs]
        loss -= sum(translator.engine.score(pairs, opening))
        tokens += sum(len(target) for _, target in pairs)
    sample = np.linspace(0, len(stores.train) - 1, min(len(stores.train), 20_000), dtype=int)
    counts = np.unique(stores.train.gather(sample, 1)[0], return_counts=True)[1]
    entropy = max(float(-(counts * np.log(counts / counts.sum())).sum() / counts.sum()), 1e-3)
    return float(np.clip((loss / tokens / entropy - FAMILIAR) / (1 - FAMILIAR), 0, 1))


def _added(before: Lexicon, after: Lexicon) -> dict[str, None]:
    return dict.fromkeys(filter(None, after.pieces[len(before.pieces) :]))


def _grown_weights(model: LoadedModel, vocabulary: Vocabulary, seed: int) -> dict[str, Tensor]:
    design, generator = model.description.design, torch.Generator().manual_seed(seed)
    read, weights = model.weights_for(network_for(design, model.vocabulary)), {}
    for name, wanted in network_for(design, vocabulary).stored_weights().items():
        weights[name] = read(name)
        if weights[name].shape < wanted.shape:
            is_source = name == "source_embedding" or len(wanted) != len(vocabulary.target.pieces)
            lexicon = vocabulary.source if is_source else vocabulary.target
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
