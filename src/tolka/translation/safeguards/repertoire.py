"""What a model's vocabulary can spell, and which spelling of a word it knows best."""

import functools
import unicodedata

import regex

from tolka.text.cutters import WORD
from tolka.text.scripts import UNSPACED
from tolka.text.vocabulary import Lexicon, Vocabulary
from tolka.translation.message import OBJECT
from tolka.translation.safeguards.parts import UNSEEN, Kind, Part

# Typography that says the same as a plain character, and is swapped for it where the model lacks it.
PLAIN = str.maketrans("’‘‚ʼ“”„«»–—−\u2011\xa0\u2007\u2009\u202f", '\'\'\'\'"""""----    ')
LONGEST_WORD = 64  # characters; a longer one is not worth remembering
LETTERS_PER_TOKEN = 2.5  # a word in smaller pieces than this is unknown to the model, and so perhaps a name
NO_WORD, STARTS_WORD, CONTINUES_WORD = "none", "start", "rest"
_STARTS = regex.compile(rf" |{UNSPACED}")
_BLANK = regex.compile(r"(?!\xa0)[\s\p{Cc}]")
_WORDLIKE = regex.compile(r"[\p{L}\p{N}]")
_NUMBER_BEFORE, _NUMBER_AFTER = regex.compile(r"(?r)(?:\d[.,]?)*\d ?"), regex.compile(r" ?\d(?:[.,]?\d){0,40}+")
_CURRENCY = regex.compile(r"\p{Sc}")
_NUMERAL = regex.compile(r"[\p{N}⁺⁻]+")


class _Roles(dict[int, str]):
    """Of each token in a word."""

    def __init__(self, lexicon: Lexicon) -> None:
        self._lexicon = lexicon

    def __missing__(self, token: int) -> str:
        text = self._lexicon.texts([token])[0]
        self[token] = NO_WORD if not _WORDLIKE.search(text) else STARTS_WORD if _STARTS.match(text) else CONTINUES_WORD
        return self[token]


class Repertoire:
    def __init__(self, vocabulary: Vocabulary) -> None:
        self._source, self._target = vocabulary.source, vocabulary.target
        self.lacks = functools.lru_cache(1 << 16)(self._lacks)
        self._remembered_size = functools.lru_cache(1 << 16)(self._size)
        self.is_unknown = functools.lru_cache(1 << 16)(self._is_unknown)
        self._piece = functools.cache(lambda token: self._target.texts([token])[0])
        self.roles = _Roles(vocabulary.source)
        self._known = {" "} | {letter for letter in map(chr, range(33, 127)) if not self.lacks(letter)}

    def _lacks(self, character: str) -> bool:
        """A tokenizer may also flatten a character, and 10⁶ is not 106."""
        if self._source.lacks(character):
            return True
        is_sign = unicodedata.category(character) in ("No", "So", "Sc") or character in "⁺⁻"
        return is_sign and not self.writes(character)

    def _size(self, word: str) -> int:
        tokens = self._source.encode(word)
        return len(word) + 1 if self._source.unknown in tokens else len(tokens) - 1

    def _is_unknown(self, word: str) -> bool:
        size = min(self.size(word), self.size(word.lower()))
        return size >= 3 and len(word) / size <= LETTERS_PER_TOKEN

    def size(self, word: str) -> int:
        """In source tokens. Of two spellings, the model has met the smaller more often."""
        return self._remembered_size(word) if len(word) <= LONGEST_WORD else len(word)

    def pieces(self, tokens: list[int]) -> list[str]:
        """As the target lexicon's `texts`, but quicker where no character is spelt in several tokens."""
        pieces = list(map(self._piece, tokens))
        return pieces if all(pieces[:-1]) and tokens[-1:] == [self._target.end] else self._target.texts(tokens)

    def is_rare(self, word: str) -> bool:
        return self.size(word) > 1 and self.size(word.lower()) > 1

    def writes(self, text: str) -> bool:
        return self._target.decode(self._target.encode(text)) == text

    def writes_in_lower_case(self, word: str, is_noun_capitalised: bool) -> bool:
        """Whether the word is an ordinary one, unlike a name or a noun of German."""
        lower, given = self._target.encode(word.lower()), self._target.encode(word)
        if len(lower) != len(given):
            return len(lower) < len(given)
        return word != "I" and (not is_noun_capitalised or len(word) <= 4)

    def reads(self, text: str) -> bool:
        """Whether the model can take `text` just as it is."""
        return self._known.issuperset(text)

    def readable(self, text: str) -> str:
        """`text` as the model should see it."""
        if self._known.issuperset(text):
            return text
        letters = _BLANK.sub(" ", unicodedata.normalize("NFC", text))
        return letters.translate({ord(each): each.translate(PLAIN) for each in set(letters) if self.lacks(each)})

    def foreign_parts(self, text: str, prose: str) -> list[Part]:
        """Runs of words and symbols with a character that the model lacks. `prose` is the text's shadow."""
        blanked = prose.replace(OBJECT, "\n").replace(UNSEEN, "\n")
        if self._known.issuperset(blanked):
            return []
        if not any(map(self.lacks, set(self.readable(blanked)) - {" "})):
            return []
        runs: list[list[int]] = []
        for word in WORD.finditer(blanked):
            start, end = word.end() - len(word[0].lstrip(" ")), word.end()
            if any(letter != " " and self.lacks(letter) for letter in self.readable(word[0])):
                start, end = _with_digits(blanked, start, end)
                if runs and start - runs[-1][1] <= 1 and text[runs[-1][1] : start] in ("", " "):
                    runs[-1][1] = max(end, runs[-1][1])
                else:
                    runs.append([start, end])
        return [_foreign_part(text, start, end) for start, end in runs]


def _with_digits(prose: str, start: int, end: int) -> tuple[int, int]:
    """A number stays in one piece with its signs: ¥900, 900 ¥, 1.5×10⁻⁶."""
    before, after = _NUMBER_BEFORE.match(prose, max(start - 40, 0), start), _NUMBER_AFTER.match(prose, end)
    is_currency = bool(_CURRENCY.fullmatch(prose, start, end))
    if after and (is_currency or not after[0][0].isspace()):
        end, is_currency = after.end(), False
    if before and (is_currency or not before[0][-1].isspace()):
        start = before.start()
    return start, end


def _foreign_part(text: str, start: int, end: int) -> Part:
    written = text[start:end]
    if not _WORDLIKE.search(written):
        return Part(start, end, Kind.SYMBOL, written)
    is_count = bool(_NUMERAL.fullmatch(written))
    return Part(start, end, Kind.COPY, written, is_count=is_count, is_foreign=any(map(str.isalpha, written)))
