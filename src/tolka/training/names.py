"""Generated names, made of scraps of a corpus's words so that they are cut into the pieces that real names are."""

import random
from collections.abc import Iterable

from tolka.text.vocabulary import Lexicon

LONGEST_PIECE = 8  # characters


class Names:
    def __init__(self, running_words: Iterable[str], lexicon: Lexicon) -> None:
        self._running = [word.strip().lower() for word in running_words if word.strip().isalpha()]
        self._words = sorted(set(self._running))
        self._letters = sorted(set("".join(self._words)))
        pieces = [piece for piece in lexicon.surfaces if piece.strip().isalpha() and len(piece) <= LONGEST_PIECE]
        self._first_pieces = [piece.strip() for piece in pieces if piece.startswith(" ")] or self._letters
        self._later_pieces = [piece for piece in pieces if piece.isalpha() and piece == piece.lower()] or self._letters

    def __bool__(self) -> bool:
        return bool(self._words)

    def generate(self, draw: random.Random) -> str:
        name = self._word(draw)
        for chance in (0.45, 0.12):
            if draw.random() >= chance:
                break
            name += draw.choice("      -") + self._word(draw)
        return name

    def _word(self, draw: random.Random) -> str:
        word = self._beginning(draw) + "".join(self._scrap(draw) for _ in range(draw.choice((1, 1, 2, 2, 2, 3))))
        return word.upper() if len(word) < 5 and draw.random() < 0.1 else word.capitalize()

    def _beginning(self, draw: random.Random) -> str:
        """Some are words that the model would rather translate, as in "Blackburn" and "A|lois"."""
        (stock,) = draw.choices((self._words, self._running, self._first_pieces, self._letters), (10, 3, 3, 4))
        return draw.choice(stock)[: draw.randint(1, 4) if stock is self._words else LONGEST_PIECE]

    def _scrap(self, draw: random.Random) -> str:
        word, length = draw.choice(self._words), draw.randint(1, 4)
        middle = word[draw.randrange(len(word)) :][:length]
        scraps = middle, word[-length:], draw.choice(self._later_pieces), draw.choice(self._letters)
        return draw.choices(scraps, (4, 1, 2, 2))[0]
