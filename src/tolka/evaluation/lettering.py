"""Users' text in a plot: literal, and in fonts that have its characters."""

import logging
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import matplotlib
import regex
from matplotlib import font_manager
from matplotlib.ft2font import FT2Font

from tolka.corpus.reading import normalise_space

log = logging.getLogger(__name__)
USUAL = "DejaVu Sans"  # comes with matplotlib


def lettering(labels: Sequence[str]) -> tuple[list[str], dict[str, Any]]:
    """The labels as they can be drawn, and the properties of matplotlib's `Text` to draw them with."""
    labels = list(map(normalise_space, labels))
    # Joiners, direction marks and variation selectors have no shape of their own.
    wanted = {c for c in "".join(labels) if unicodedata.category(c) != "Cf" and not "\ufe00" <= c <= "\ufe0f"}
    families, missing = _families(wanted)
    if missing:
        example = f"U+{ord(min(missing)):04X} {unicodedata.name(min(missing), '')}".strip()
        log.warning(
            f"No installed font has {len(missing)} of a plot's characters, such as {example}, so they show as \ufffd.\n"
            f"Install a font for them (Noto has most), and delete fontlist-*.json in {matplotlib.get_cachedir()}."
        )
    replacements = dict.fromkeys(map(ord, missing), "\ufffd")
    properties = {"fontfamily": [*families, USUAL], "parse_math": False, "usetex": False}
    return [label.translate(replacements) for label in labels], properties


def _families(characters: set[str]) -> tuple[list[str], set[str]]:
    """Few fonts, the fullest first, since letters join only within one font; and the characters that none has."""

    def covered(font: FT2Font) -> set[str]:
        return {character for character in characters if font.get_char_index(ord(character))}

    def preference(font: font_manager.FontEntry) -> tuple[bool, bool, bool, bool, str]:
        return font.weight != 400, "Sans" not in font.name, "Mono" in font.name, region not in font.name, font.name

    # Han characters and their punctuation have regional forms, each in a font of its own.
    region = " JP" if regex.search(r"[\p{Hiragana}\p{Katakana}]", "".join(characters)) else " SC"
    coverage = {USUAL: covered(font_manager.get_font(font_manager.findfont(USUAL)))}
    if coverage[USUAL] == characters:
        return [], set()
    for entry in sorted(font_manager.fontManager.ttflist, key=preference):
        # Last Resort has a box for every character, and matplotlib's other fonts are for mathematics.
        unfit = "lastresort" in entry.name.replace(" ", "").lower() or entry.fname.startswith(
            matplotlib.get_data_path()
        )
        if entry.name not in coverage and not unfit:
            with suppress(FileNotFoundError):  # matplotlib's list outlives the fonts that are removed
                coverage[entry.name] = covered(FT2Font(entry.fname, face_index=entry.index))
    families, missing = [], set(characters)
    while coverage[best := max(coverage, key=lambda name: len(coverage[name] & missing))] & missing:
        families.append(best)
        missing -= coverage[best]
    return families, missing
