"""Generated names, made of scraps of a corpus's words so that they are cut into the pieces that real names are."""

import random
from collections.abc import Iterable

from tolka.text.vocabulary import Lexicon

LONGEST_PIECE = 8  # characters


class Names:
    def __init__(self, words: Iterable[str], lexicon: Lexicon) -> None:
        self._words = sorted(
            word for word in {word.strip().lower() for word in words} if len(word) > 2 and word.isalpha()
        )
        self._letters = sorted(set("".join(self._words)))
        pieces = [piece for piece in lexicon.surfaces if piece.strip().isalpha() and len(piece) <= LONGEST_PIECE]
        self._first_pieces = [piece.strip() for piece in pieces if piece.startswith(" ")] or self._letters
        self._later_pieces = [piece for piece in pieces if piece.isalpha() and piece == piece.lower()] or self._letters

    def __bool__(self) -> bool:
        return bool(self._words)

    def draw(self, draw: random.Random) -> str:
        name = self._word(draw)
        for chance in (0.45, 0.12):
            if draw.random() >= chance:
                break
            name += draw.choice("      -") + self._word(draw)
        return name

    def _word(self, draw: random.Random) -> str:
        """Some begin like a word that the model knows, as "Blackburn" does."""
        beginnings = (
            draw.choice(self._words)[: draw.randint(1, 4)],
            draw.choice(self._first_pieces),
            draw.choice(self._letters),
        )
        (word,) = draw.choices(beginnings, (6, 2, 2))
        for _ in range(draw.choice((1, 1, 2, 2, 2, 3))):
            other, length = draw.choice(self._words), draw.randint(1, 4)
            middle = other[draw.randrange(len(other)) :][:length]
            scraps = middle, other[-length:], draw.choice(self._later_pieces), draw.choice(self._letters)
            word += draw.choices(scraps, (4, 1, 2, 2))[0]
        return word.upper() if len(word) < 5 and draw.random() < 0.1 else word.capitalize()
