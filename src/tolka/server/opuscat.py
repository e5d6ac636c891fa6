"""The routes of the OPUS-CAT engine, which its plug-ins for OmegaT, Trados and memoQ call."""

import bisect
from collections.abc import Mapping, Sequence
from itertools import accumulate
from typing import Any

from pydantic import Field
from starlette.exceptions import HTTPException

from tolka.server.messages import Code, Directed, Text
from tolka.text.cutters import SPACE, WORD
from tolka.translation.result import Translation

PREFIXES = ("/MtRestService", "/MTRestService")


class PairQuery(Directed):
    source: Code = Field(alias="srcLangCode")
    target: Code = Field(alias="trgLangCode")


class TranslateQuery(PairQuery):
    q: Text = Field("", alias="input")

    @property
    def size(self) -> int:
        return len(self.q)


def refuse_other_sites(headers: Mapping[str, str], allowed: Sequence[str]) -> None:
    """Any page can make a browser send a GET request. Browsers say who asked; CAT tools send none of these headers."""
    origin, site = headers.get("origin"), headers.get("sec-fetch-site")
    if origin and (origin in allowed or "*" in allowed):
        return
    is_own = site in ("same-origin", "none") if site else not (origin or "referer" in headers)
    if not is_own:
        raise HTTPException(403, "Another site's page may not use this route. Name the site in --allow-origin.")


def translation_pair(source: str, translation: Translation) -> dict[str, Any]:
    """With the aligned pieces from which the plug-ins for Trados and memoQ put a segment's tags back."""
    source_words, target_words = WORD.findall(source), WORD.findall(translation.text)
    source_ends, target_ends = (list(accumulate(map(len, words))) for words in (source_words, target_words))
    links = {
        (bisect.bisect_left(source_ends, token.source[1]), bisect.bisect_left(target_ends, token.span[1]))
        for token in translation.tokens
        if token.source
    }
    if not links and target_words:  # the plug-ins need some, so without attention the words keep their order
        links = {(index, index * len(target_words) // len(source_words)) for index in range(len(source_words))}
    forward: dict[int, list[int]] = {}
    backward: dict[int, list[int]] = {}
    for start, end in sorted(links):
        forward.setdefault(start, []).append(end)
        backward.setdefault(end, []).append(start)
    return {
        "translation": translation.text,
        "SegmentedSourceSentence": _pieces(source_words),
        "SegmentedTranslation": _pieces(target_words),
        "SegmentedAlignmentSourceToTarget": forward,
        "SegmentedAlignmentTargetToSource": backward,
        "AlignmentString": " ".join(f"{start}-{end}" for start, end in sorted(links)),
        "flags": translation.flags,
        "confidence": round(translation.confidence, 3),
    }


def _pieces(words: list[str]) -> list[str]:
    """As SentencePiece writes them, with a space before the first too."""
    return [(word if index else " " + word.lstrip(" ")).replace(" ", SPACE) for index, word in enumerate(words)]
