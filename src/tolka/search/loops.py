"""Runaway repetition: a token four times running, or a phrase three times."""

import regex

LONGEST_PHRASE = 16
_LOOP = regex.compile(rf"(.{{2,{LONGEST_PHRASE}}}?)\1\1|(.)\2{{3}}", regex.DOTALL)


def has_loop(tokens: list[int]) -> bool:
    return len(tokens) - len(set(tokens)) > 2 and bool(_LOOP.search("".join(map(chr, tokens))))
