import itertools
import math
import random

import numpy as np
import pytest

from tolka.corpus import aligning
from tolka.corpus.aligning import Sentence, align, lattice
from tolka.corpus.aligning.lattice import Band, likely_beads


def generated(count, seed=0):
    """Pairs in two made-up languages that share no letter, with word order and lengths disturbed."""
    rng = random.Random(0)
    spell = lambda letters: "".join(rng.choices(letters, k=rng.randrange(2, 9)))  # noqa: E731
    words = [(spell("abcdefghiklmn"), spell("абвгдежзиклмн")) for _ in range(400)]
    rng = random.Random(seed)
    pairs = []
    for _ in range(count):
        chosen = rng.choices(words, [1 / (rank + 3) for rank in range(400)], k=rng.randrange(4, 18))
        pairs.append((" ".join(a for a, _ in chosen), " ".join(b for _, b in rng.sample(chosen, len(chosen)))))
    return pairs


def linked(source, target, **options):
    links = align([([Sentence(text) for text in source], [Sentence(text) for text in target])], **options)
    return [(" ".join(source[n] for n in link.source), " ".join(target[n] for n in link.target)) for link in links]


def test_probabilities_equal_an_enumeration_of_every_way():
    shapes, band = [(1, 1), (2, 1), (1, 2)], Band(np.array([0, 0, 1, 1]), np.array([3, 4, 5, 5]))
    scores = np.random.default_rng(0).normal(-3, 2, (3, band.size))
    cells = {cell: number for number, cell in enumerate(zip(band.rows.tolist(), band.columns.tolist(), strict=True))}

    def ways(row, column, last):
        if (row, column) == (3, 4):
            yield 1.0, ()
        opens, goes_on = math.exp(lattice.GAP_OPENS), math.exp(lattice.GAP_GOES_ON)
        for step in [*shapes, (1, 0), (0, 1)]:
            if (end := (row + step[0], column + step[1])) in cells:
                if step in shapes:
                    weight, bead = math.exp(scores[shapes.index(step), cells[end]]), [(row, end[0], column, end[1])]
                else:
                    weight, bead = opens if step != last else goes_on + opens * (step == (1, 0)), []
                yield from ((weight * rest, (*bead, *beads)) for rest, beads in ways(*end, step))

    every = list(ways(0, 0, None))
    found = likely_beads(band, shapes, scores, 1e-30)
    assert {bead for _, beads in every for bead in beads} == set(zip(*found[:4], strict=True))
    for *bead, probability in zip(*found, strict=True):
        share = sum(weight for weight, beads in every if tuple(bead) in beads) / sum(weight for weight, _ in every)
        assert probability == pytest.approx(share)


@pytest.mark.parametrize(("missing", "turned"), [(range(0, 120), False), (range(150, 300), True)])
def test_a_missing_chapter_and_joined_sentences_in_another_script(monkeypatch, missing, turned):
    monkeypatch.setattr(aligning, "WIDE_CELLS", 0)  # as in a long book, the chapter is wider than the band
    monkeypatch.setattr(aligning, "WIDE_REACH", 40)
    pairs = generated(500)
    source, target, right = [], [], set()
    for number, group in itertools.groupby(enumerate(pairs), lambda each: each[0] - (each[0] % 10 == 1)):
        ours, theirs = zip(*(pair for _, pair in group), strict=True)
        source += ours
        if number not in missing:
            target.append(" ".join(theirs))
            right.add((" ".join(ours), target[-1]))
    found = {pair[::-1] for pair in linked(target, source)} if turned else set(linked(source, target))
    assert len(found & right) > 0.97 * max(len(found), len(right))


def test_known_pairs_settle_what_lengths_cannot():
    source = ["the red dog", "the old cat", "the big hen", "the shy fox"]
    target = ["рыжий пёсик", "старый коть", "робкая лиса"]
    known = list(zip(source, [*target[:2], "большая кура", target[2]], strict=True))
    assert linked(source, target, known=known) == [known[0], known[1], known[3]] != linked(source, target)


def test_no_link_crosses_from_one_document_to_the_next():
    pairs = generated(60)
    documents = [([], []), (pairs[:30], pairs[:28]), (pairs[:2], []), (pairs[30:], pairs[28:])]
    links = list(align([tuple([Sentence(p[side]) for p in each[side]] for side in (0, 1)) for each in documents]))
    for link in links:
        assert link.source.start >= 0 and link.source.stop <= len(documents[link.document][0])
        assert link.target.start >= 0 and link.target.stop <= len(documents[link.document][1])
    assert sum(documents[d][0][s[0]] == documents[d][1][t[0]] for d, s, t, _ in links) >= 55


@pytest.mark.parametrize("hint", ["opens", "time"])
def test_structure_settles_what_the_text_cannot(hint):
    def side(text, numbers):
        hints = {"opens": ["heading", "paragraph", "item", "cell", "note"], "time": [f"00:0{n}" for n in range(5)]}
        return [Sentence(text, **{hint: hints[hint][number]}) for number in numbers]

    documents = [(side("aaa bbb", range(5)), side("ccc ddd", range(5)))] * 5
    links = align([*documents, (side("aaa bbb", range(5)), side("ccc ddd", [0, 1, 3, 4]))])
    assert [(link.source, link.target) for link in links if link.document == 5][-1] == (range(4, 5), range(3, 4))


@pytest.mark.parametrize(
    ("source", "target"),
    [
        ([], ["a"]),
        (["Hello."], ["Hallo."]),
        (["...", "."], [".", ".."]),
        (["a b " * 5000], ["c"] * 50),
        (["x"] * 99, ["x"]),
    ],
)
def test_odd_texts_give_links_in_order_and_no_warning(source, target, recwarn):
    links = list(align([([Sentence(text) for text in source], [Sentence(text) for text in target])]))
    assert all(
        a.source.stop <= b.source.start and a.target.stop <= b.target.start for a, b in itertools.pairwise(links)
    )
    assert all(0.5 < link.probability <= 1 for link in links)
    assert not recwarn and (links or source != ["Hello."])
