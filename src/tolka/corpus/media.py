"""Tables whose sources are files, pictures or sequences of vectors, and where those files lie."""

import os
from collections.abc import Sequence
from pathlib import Path

from tolka.errors import TolkaError
from tolka.text import Medium

PICTURES = (".jpg", ".jpeg", ".png", ".webp", ".bmp", ".gif", ".tif", ".tiff", ".avif")


def medium_of(name: str) -> Medium:
    name = name.strip().lower()
    return "pictures" if name.endswith(PICTURES) else "vectors" if name.endswith(".npy") else "text"


def file_column(rows: Sequence[Sequence[str]]) -> int | None:
    """The first column in which most rows name a picture or a .npy file."""
    found = [index for row in rows for index, cell in enumerate(row) if medium_of(cell) != "text"]
    return next((index for index in sorted(set(found)) if 2 * found.count(index) > len(rows)), None)


def located(folder: Path, name: str) -> str:
    """The absolute path of a file that a table names, with either kind of slash. A blank name stays blank."""
    name = name.strip().replace("\\", "/").replace("\t", " ").replace("\n", " ")
    return name and os.path.normpath(folder.absolute() / os.path.expanduser(name))  # noqa: PTH111 - it never raises


def folder_of(table: Path, names: Sequence[str]) -> Path:
    """The folder that these names start from. COCO's captions_train2017.json goes with a folder train2017."""
    split = table.name.partition(".")[0].rpartition("_")[2]
    inner = ["", split, "images", "Images", f"images/{split}", f"../{split}", f"../images/{split}"]
    for folder in [*(table.parent / each for each in inner), Path()]:
        if any(os.path.isfile(located(folder, name)) for name in names):  # noqa: PTH113 - it never raises
            return folder
    raise TolkaError(
        f"{table} names files such as {names[0].strip()}, and none is beside it or in a folder 'images' there. "
        "Move the table to their folder, or write their whole paths."
    )
