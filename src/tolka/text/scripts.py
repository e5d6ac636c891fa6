"""Facts about writing systems."""

import regex

LETTER = regex.compile(r"\p{L}")
# Parts of patterns for the `regex` module.
UNSPACED_LETTERS = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}"
UNSPACED = rf"[{UNSPACED_LETTERS}\u3000-\u303f\uff00-\uffef]"  # with their punctuation and full-width forms
