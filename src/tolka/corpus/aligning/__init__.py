"""Finding which sentences of documents and their translations belong together, with no model.

Lengths (Gale and Church 1993) and shared spellings give a first alignment. From it come a word table (Moore 2002) and
the translator's habits, which give a better one, and so on. Each round looks widely by cheap evidence, and then
closely by all of it, so that its cost grows in step with the texts.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from tolka.corpus.aligning.anchors import anchors, find_matches
from tolka.corpus.aligning.form import SHAPES, Form
from tolka.corpus.aligning.lattice import Band, Beads, likely_beads
from tolka.corpus.aligning.texts import Document, Sentence, Text
from tolka.corpus.word_table import WordTable
from tolka.corpus.words import Stems

__all__ = ["Link", "Sentence", "align"]

ROUNDS, WIDE_ROUNDS = 4, 3
WIDE_SHAPES = [(1, 1), (2, 1), (1, 2)]
WIDE_MARGIN, WIDE_REACH = 10, 80  # sentences
WIDE_CELLS = 2_000_000  # short texts are searched further than that, as far as this many cells go
CLOSE_MARGIN, CLOSE_REACH = 3, 25
WORDS = 0.4  # the weight of each direction's evidence; a sentence's words are far from independent
TRUST = 8  # times that a known pair counts, since the table believes nothing that only one pair says
BLOCK = 24  # rows whose evidence is found together


class Link(NamedTuple):
    """Sentences of one document, by their places in it, and those of its translation that say the same."""

    document: int
    source: range
    target: range
    probability: float


def align(documents: Sequence[tuple[Document, Document]], known: Sequence[tuple[str, str]] = ()) -> Iterator[Link]:
    """The links that are likelier than not, in order. `known` pairs, such as a model's translations, teach words."""
    stems, boundary_kinds = Stems(), dict[str, int]()
    source, target = (Text([pair[side] for pair in documents], stems, boundary_kinds) for side in (0, 1))
    if not len(source) or not len(target):
        return
    taught = [stems.numbered([pair[side] for pair in known] * TRUST) for side in (0, 1)]
    form, beads = Form.guessed(source, target, len(boundary_kinds)), Beads(*np.zeros((5, 0), int))
    for number in range(ROUNDS):
        examples = (
            source.words.joined(beads.source_start, beads.source_end) + taught[0],
            target.words.joined(beads.target_start, beads.target_end) + taught[1],
        )
        table = WordTable(source.words, target.words, examples, len(stems))
        if number < WIDE_ROUNDS:
            beads = _look_widely(form, table)
        likely = _look_closely(form, table, np.stack([beads.source_start, beads.target_start], axis=1))
        form, beads = form.fitted(likely), likely.where(likely.probability > 0.5)

    for source_start, source_end, target_start, target_end, probability in zip(*map(list, beads), strict=True):
        document = int(source.documents[source_start])
        row, column = source.document_bounds[document], target.document_bounds[document]
        spans = range(source_start - row, source_end - row), range(target_start - column, target_end - column)
        yield Link(document, *spans, float(probability))


def _band(form: Form, points: np.ndarray, margin: int, reach: int) -> Band:
    """Through these points and the corners where documents meet."""
    points = np.concatenate([points, np.stack([form.source.document_bounds, form.target.document_bounds], axis=1)])
    return Band.through(points[np.argsort(points.sum(1))], margin, reach)


def _look_widely(form: Form, table: WordTable) -> Beads:
    matches, rows = find_matches(form.source, form.target, table), len(form.source)
    band = _band(form, anchors(matches, 2 * rows), WIDE_MARGIN, max(WIDE_REACH, WIDE_CELLS // (2 * rows)))
    shared = np.zeros(band.size + 1, np.float32)
    shared[band.cells(matches.source + 1, matches.target + 1)] = 2 * WORDS * matches.weight
    shared[-1] = 0
    scores = form.scores(band, WIDE_SHAPES) + shared[:-1]
    for score, (rows, columns) in zip(scores[1:], WIDE_SHAPES[1:], strict=True):
        score += shared[band.origins([(rows - 1, columns - 1)])[0]]
    return likely_beads(band, WIDE_SHAPES, scores, 0.5)


def _look_closely(form: Form, table: WordTable, points: np.ndarray) -> Beads:
    band = _band(form, points, CLOSE_MARGIN, CLOSE_REACH)
    scores = form.scores(band, SHAPES)
    for start in range(0, len(band.first), BLOCK):
        cells = slice(band.bounds[start], band.bounds[min(start + BLOCK, len(band.first))])
        scores[:, cells] += WORDS * _word_evidence(form, table, band.rows[cells], band.columns[cells])
    return likely_beads(band, SHAPES, scores, 0.02)


def _word_evidence(form: Form, table: WordTable, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """[shape, cell], for cells that lie close together."""
    heights, widths = np.array(SHAPES).T[..., None]
    longest = int(heights.max())
    top, left = max(int(rows[0]) - longest, 0), max(int(columns.min()) - longest, 0)
    source, target = form.source.words.part(top, int(rows[-1])), form.target.words.part(left, int(columns.max()))
    rows, columns = rows - top, columns - left
    # [run length - 1, end of the run, sentences of the other side so far]
    forward = np.pad(table.forward.evidence(source, target, longest).cumsum(-1), ((0, 0), (0, 0), (1, 0)))
    backward = np.pad(table.backward.evidence(target, source, longest).cumsum(-1), ((0, 0), (0, 0), (1, 0)))
    of_targets = forward[heights - 1, rows, columns] - forward[heights - 1, rows, np.maximum(columns - widths, 0)]
    of_sources = backward[widths - 1, columns, rows] - backward[widths - 1, columns, np.maximum(rows - heights, 0)]
    return of_targets + of_sources
