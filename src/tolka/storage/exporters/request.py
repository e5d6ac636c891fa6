"""What every exporter is given."""

from pathlib import Path
from typing import Literal, NamedTuple, Self

from tolka.errors import TolkaError
from tolka.settings import TransformerDesign
from tolka.storage.description import Direction
from tolka.storage.loaded import LoadedModel
from tolka.text.languages import closest
from tolka.text.vocabulary import Lexicon

Precision = Literal["int8", "float32"]


class Request(NamedTuple):
    model: LoadedModel
    design: TransformerDesign
    name: str  # for the card; never a path, since an export is made to be handed on
    direction: Direction
    is_chosen: bool  # False if the model has several directions, and this is merely an example
    precision: Precision | None

    @classmethod
    def checked(
        cls, model: LoadedModel, name: str, to: str | None, source: str | None, precision: Precision | None
    ) -> Self:
        design = model.description.design
        if design.network:
            raise TolkaError(f"{name} is a network of your own, {design.network}, and these formats hold no code.")
        if not isinstance(design, TransformerDesign):
            raise TolkaError(f"{name} is a recurrent network, and these formats hold only Transformers.")
        if model.vocabulary.medium != "text":
            raise TolkaError(f"{name} reads {model.vocabulary.medium}, and these formats hold only models of text.")
        try:
            direction, is_chosen = model.direction(to, source), True
        except TolkaError:  # if what was given is at fault, the same error comes again
            direction, is_chosen = _example_direction(model, to, source), False
        if pivot := direction.pivot:
            raise TolkaError(
                f"{name} translates from {direction.source} into {direction.target} only through {pivot}, which "
                f"other programs do not know. Export it into {pivot}, and from {pivot}."
            )
        shown = Path(name).resolve().name if Path(name).expanduser().exists() else name
        return cls(model, design, shown, direction, is_chosen, precision)

    def unwanted(self) -> list[int]:
        """The tokens that tolka's search never writes, and that no direction forces on the decoder."""
        description = self.model.description
        forced = {*description.opening, *(token for opening in description.openings.values() for token in opening)}
        return [token for token, banned in enumerate(self.model.vocabulary.banned()) if banned and token not in forced]


def _example_direction(model: LoadedModel, to: str | None, source: str | None) -> Direction:
    for read, written in model.description.trained:
        if closest(source or read, [read]) and closest(to or written, [written]):
            return model.direction(written, read)
    source = source or _example(model.source_languages, to)
    return model.direction(to or _example(model.target_languages, source), source)


def _example(languages: list[str], other: str | None) -> str | None:
    others = [name for name in languages if name != closest(other or "", languages)] or languages
    return closest("en", others) or next(iter(others), None)


def named_pieces(lexicon: Lexicon) -> list[str]:
    """Other programs want a name of its own for each id."""
    return [piece or f"<unused{index}>" for index, piece in enumerate(lexicon.pieces)]
