import pickle
import random

import pytest
from rapidfuzz import fuzz

from tolka import cache
from tolka.translation.memory import Memory


def remembering(source, target):
    return Memory.read({source: target}, "en", "de")


@pytest.mark.parametrize(
    ("source", "target", "text", "expected"),
    [
        ("Usage:\n  a  b\n", "Aufruf:\n  a   b\n", "Usage:\n  a  b\n", "Aufruf:\n  a   b\n"),
        ("Open the\ndoor\n", "Öffne die\nTür\n", " Open the door", " Öffne die Tür"),
        ("Caf\xe9", "Kaffeehaus", "Cafe\u0301", "Kaffeehaus"),
        ("Page 3 of 10", "Von 10 Seite 3", "Page 10 of 3", "Von 3 Seite 10"),
        ("Pay 1,000.50 now", "Zahle 1.000,50", "Pay 22,500.75 now", "Zahle 22.500,75"),
        ("Pay 0.5 now", "Zahle 0,5", "Pay 1,200.25 now", "Zahle 1.200,25"),
        ("Version 1.5", "Fassung 1.5", "Version 2.10.1", "Fassung 2.10.1"),
        ("Page 3", "صفحة ٣", "Page 41", "صفحة ٤١"),
        ("One of 3 at 8 pm", "1 von 3 um 20 Uhr", "One of 4 at 8 pm", "1 von 4 um 20 Uhr"),
        ("{a} sent {b}", "{b} kam von {a}", "%(who)s sent {{what}}", "{{what}} kam von %(who)s"),
        ("%s has %d%%", "%s hat %d%%", "%s has %lu%%", "%s hat %lu%%"),
        ("%s has 3 of %d", "%2$d und 3 hat %1$s", "%s has 4 of %d", "%2$d und 4 hat %1$s"),
        ("3 of 3", "3 von 3", "2 of 5", None),
        ("At 8 pm", "Um 20 Uhr", "At 9 pm", None),
        ("Wait 2 days", "Warte zwei Tage", "Wait 3 days", None),
        ("Play mp3", "Spiele mp3", "Play mp4", None),
        ("{a} sent {b}", "{b} kam von {a}", "%s sent %d", None),
        ("Name Age", "Name Alter", "Name\tAge", None),
        ("Open", "Öffnen", "open", None),
    ],
)
def test_exact_matches(source, target, text, expected):
    match = remembering(source, target).exact(text)
    assert (match and match.target) == expected


def test_objects_are_traced_to_their_places():
    match = remembering("Press {1} or {2}", "{2} oder {1} drücken").exact("Press \ufffc or \ufffc")
    assert (match.target, match.objects, match.adapted) == ("\ufffc oder \ufffc drücken", (11, 6), False)


def test_the_same_numbers_come_first_and_then_the_later_entry(tmp_path):
    (tmp_path / "m.tsv").write_text("en\tde\nPage 1\tErste Seite\nPage 2\tBlatt 2\nPage 3\tSeite 3\nGo\tGeh\nGo\tLos\n")
    memory = pickle.loads(pickle.dumps(Memory.read(tmp_path / "m.tsv", "en", "de")))
    found = [memory.exact(text).target for text in ("Page 1", "Page 2", "Page 9", "Go")]
    assert found == ["Erste Seite", "Blatt 2", "Seite 9", "Los"]
    assert Memory.read(tmp_path / "m.tsv", "de", "en").exact("Los").target == "Go"


def test_the_closest_entry_is_the_one_that_comparing_all_would_find():
    rng = random.Random(0)
    words = ["".join(rng.choices("abcdefghijklmnoäя語", k=rng.randint(2, 8))) for _ in range(400)]
    sources = [" ".join(rng.choices(words, k=rng.randint(5, 12))) for _ in range(1500)]
    memory = Memory.read({source: source.upper() for source in sources}, None, None)
    texts = [" ".join([rng.choice(words), *source.split()[1:]]) for source in sources[:50]]
    for text, match in zip(texts, memory.closest(texts), strict=True):
        assert 100 * match.similarity == pytest.approx(max(fuzz.ratio(text, source) for source in sources))
    assert memory.closest(["zzz", "", "12"]) == [None] * 3
    assert Memory.read({}, None, None).closest(["a"]) == [None]


def test_a_large_memory_is_kept_until_it_changes_or_is_damaged(tmp_path, monkeypatch):
    monkeypatch.setenv("TOLKA_CACHE", str(tmp_path / "cache"))
    rows = "en\tde\n" + "A rather long sentence.\tEin recht langer Satz.\n" * 2500
    for word in ("Ja", "Doch"):
        (tmp_path / "m.tsv").write_text(f"{rows}Yes\t{word}\n")
        assert Memory.read(tmp_path / "m.tsv", "en", "de").exact("Yes").target == word
    for kept in cache.folder().glob("*/*"):
        kept.write_bytes(kept.read_bytes()[:1000])
    assert Memory.read(tmp_path / "m.tsv", "en", "de").exact("Yes").target == "Doch"
    monkeypatch.setattr("tolka.corpus.reading.open_corpus", None)
    assert Memory.read(tmp_path / "m.tsv", "en", "de").exact("Yes").target == "Doch"
