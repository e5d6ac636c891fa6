"""A picture file as a viewer shows it: upright, in colour, on white."""

from os import PathLike

import numpy as np
from PIL import Image, ImageOps

from tolka.corpus.vectors import name_of
from tolka.errors import Unreadable
from tolka.text.decoding import naming_errors

Picture = str | PathLike[str] | Image.Image
FORMATS = ("JPEG", "PNG", "WEBP", "BMP", "GIF", "TIFF", "AVIF")  # some of Pillow's others run outside programs
ENOUGH = 512  # pixels each way; a larger JPEG is decoded at a fraction of its size, which is far quicker


def read_picture(source: Picture) -> Image.Image:
    if isinstance(source, Image.Image):
        return _as_shown(source)
    with naming_errors(name_of(source)), open(source, "rb") as file:  # noqa: PTH123
        try:
            with Image.open(file, formats=FORMATS) as picture:
                picture.draft(None, (ENOUGH, ENOUGH))
                return _as_shown(picture)
        except Exception as error:  # each decoder has its own
            reason = "unknown format" if isinstance(error, Image.UnidentifiedImageError) else str(error).rstrip(".")
            raise Unreadable(f"{source} is not a readable picture ({reason}). Save it as JPEG or PNG.") from None


def _as_shown(picture: Image.Image) -> Image.Image:
    picture = ImageOps.exif_transpose(picture)
    if picture.mode.startswith(("I", "F")):  # Pillow would clip these deep greys at 255
        values = np.asarray(picture, np.float32)
        white = 65535 if picture.mode.startswith("I;16") else max(values.max(), 1e-30)
        picture = Image.fromarray((values * (255 / white)).clip(0, 255).round().astype(np.uint8))
    if picture.has_transparency_data:
        picture = Image.alpha_composite(Image.new("RGBA", picture.size, "white"), picture.convert("RGBA"))
    return picture.convert("RGB")
