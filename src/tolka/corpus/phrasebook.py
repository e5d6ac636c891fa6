"""A Basque-English phrasebook generated from a small grammar, for the demo. No speaker has checked it.

Basque puts the verb last, marks the article on the last word of a noun phrase, and has an auxiliary that agrees with
both subject and object, so a model must do more than swap words.
"""

import itertools
import random
from collections.abc import Iterator

SUBJECTS = [  # Basque, its auxiliary for one object and for several, English
    ("", "dut", "ditut", "I"),
    ("nik", "dut", "ditut", "I"),
    ("", "duzu", "dituzu", "you"),
    ("zuk", "duzu", "dituzu", "you"),
    ("", "dugu", "ditugu", "we"),
    ("guk", "dugu", "ditugu", "we"),
    ("haiek", "dute", "dituzte", "they"),
    ("Anek", "du", "ditu", "Ane"),
    ("Mikelek", "du", "ditu", "Mikel"),
]
VERBS = {
    "maite": "love",
    "nahi": "want",
    "behar": "need",
    "gorroto": "hate",
    "ikusten": "see",
    "erosten": "buy",
    "saltzen": "sell",
}
SUBSTANCES = {
    "musika": "music",
    "ura": "water",
    "ogia": "bread",
    "kafea": "coffee",
    "esnea": "milk",
    "gazta": "cheese",
    "ardoa": "wine",
    "artea": "art",
}
THINGS = {
    "etxe": "house",
    "liburu": "book",
    "txakur": "dog",
    "katu": "cat",
    "auto": "car",
    "sagar": "apple",
    "zaldi": "horse",
    "lore": "flower",
}
QUALITIES = {"": "", "handi": "big", "txiki": "small", "zahar": "old", "berri": "new", "gorri": "red", "zuri": "white"}
UNSEEN = [
    "Musika maite dut",
    "Ez dugu kafea nahi.",
    "Anek txakur txikiak ikusten ditu.",
    "Zuk liburu zaharra behar duzu?",
    "Haiek ez dituzte auto gorriak saltzen.",
]
Pairs = list[tuple[str, str]]


def _objects() -> Iterator[tuple[str, str, bool]]:
    yield from ((basque, english, False) for basque, english in SUBSTANCES.items())
    for (noun, thing), (adjective, quality), plural in itertools.product(
        THINGS.items(), QUALITIES.items(), (False, True)
    ):
        stem = f"{noun} {adjective}".strip()
        yield stem + "r" * stem.endswith("r") + "a" + "k" * plural, f"the {quality} {thing}" + "s" * plural, plural


def _sentence(text: str) -> str:
    text = " ".join(text.split())
    return text[0].upper() + text[1:]


def _sentences() -> Iterator[tuple[str, str]]:
    for (who, one, several, subject), (aditz, verb), (what, thing, plural) in itertools.product(
        SUBJECTS, VERBS.items(), _objects()
    ):
        auxiliary, third = several if plural else one, one == "du"
        for stop in (".", ""):
            yield f"{who} {what} {aditz} {auxiliary}{stop}", f"{subject} {verb}{'s' * third} {thing}{stop}"
        yield f"{who} ez {auxiliary} {what} {aditz}.", f"{subject} do{'es' * third} not {verb} {thing}."
        yield f"{who} {what} {aditz} {auxiliary}?", f"do{'es' * third} {subject} {verb} {thing}?"


def phrasebook(size: int = 8000) -> tuple[Pairs, Pairs]:
    """Pairs to train on, and the `UNSEEN` pairs, which are not among them under any punctuation."""
    everything = {_sentence(basque): _sentence(english) for basque, english in _sentences()}
    held = {sentence.rstrip(".?") for sentence in UNSEEN}
    rest = [pair for pair in everything.items() if pair[0].rstrip(".?") not in held]
    return random.Random(0).sample(rest, size), [(sentence, everything[sentence]) for sentence in UNSEEN]
