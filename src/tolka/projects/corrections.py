"""Reviews that come back as a memory. A memory has one translation of a text; a review may have one for each place."""

from collections import defaultdict
from collections.abc import Iterable
from functools import partial
from pathlib import Path

from tolka.projects.review import Row, read_review
from tolka.translation.memory.variables import normalised


class Corrections:
    def __init__(self, memories: Iterable[Path]) -> None:
        self._rows: dict[str, dict[str, dict[str, Row]]] = defaultdict(dict)  # by source, file and place
        for path in filter(Path.is_file, memories):
            for row in read_review(path):
                if row.translation.strip():
                    self._rows[normalised(row.source)].setdefault(row.file, {})[row.place] = row

    def __bool__(self) -> bool:
        return bool(self._rows)

    def row_for(self, file: str, place: str, source: str) -> Row | None:
        """This file's row for this source. If it has several, that of the place most like this, as lines may move."""
        from rapidfuzz.fuzz import ratio

        places = self._rows.get(normalised(source), {}).get(file, {})
        if place in places or not places:
            return places.get(place)
        return places[max(places, key=partial(ratio, place))]
