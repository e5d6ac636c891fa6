"""COCO's caption files: one JSON object that lists the pictures, and then their captions."""

import re
from collections.abc import Iterator

from pydantic import BaseModel, ValidationError

from tolka.corpus.columns import Row, Table, Wanted
from tolka.corpus.files import File
from tolka.errors import TolkaError

OPENING = re.compile(r'\s*\{(?=.*?"(images|annotations)"\s*:\s*\[)(?=.*?"(file_name|image_id)"\s*:)', re.DOTALL)
MOST_CHARACTERS = 500_000_000  # it is parsed in memory; the largest of COCO's own has 92 million


class _Picture(BaseModel):
    id: int | str
    file_name: str


class _Caption(BaseModel):
    image_id: int | str
    caption: str | None


class _Captions(BaseModel):
    images: list[_Picture]
    annotations: list[_Caption]


def read_coco(file: File, wanted: Wanted) -> list[Table]:
    """A caption's line is its place in the list, from 1."""
    try:
        content = _Captions.model_validate_json(file.text(MOST_CHARACTERS))
    except ValidationError as error:
        problem = error.errors()[0]
        reason = ": ".join(filter(None, [".".join(map(str, problem["loc"])), problem["msg"]]))
        raise TolkaError(f"{file.name} is not a COCO caption file ({reason}). Give a captions_*.json.") from None
    names = {str(picture.id): picture.file_name for picture in content.images}

    def rows() -> Iterator[Row]:
        for number, each in enumerate(content.annotations, 1):
            yield number, (names.get(str(each.image_id), ""), each.caption or "")

    return [Table(file.name, ["image", "caption"], rows)]
