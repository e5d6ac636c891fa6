"""Runaway repetition: a token four times running, or a phrase three times."""

from typing import Any

import numpy as np
import regex

from tolka.backends.cpu.compiling import kernel

LONGEST_PHRASE = 16
_LOOP = regex.compile(rf"(.{{2,{LONGEST_PHRASE}}}?)\1\1|(.)\2{{3}}", regex.DOTALL)


def has_loop(tokens: list[int]) -> bool:
    return len(tokens) - len(set(tokens)) > 2 and bool(_LOOP.search("".join(map(chr, tokens))))


@kernel
def looping_tokens(tokens: Any, exempt: Any) -> Any:
    """For each row of `tokens`, the next token that would complete a loop, or -1."""
    length, found = tokens.shape[1], np.full(len(tokens), -1)
    for row in range(len(tokens)):
        for period in range(1, 1 if exempt[row] else min(LONGEST_PHRASE, (length + 1) // 3) + 1):
            needed, matched = max(2 * period - 1, 2), 0
            while (
                matched < min(needed, length - period)
                and tokens[row, length - 1 - matched] == tokens[row, length - 1 - matched - period]
            ):
                matched += 1
            if matched == needed:
                found[row] = tokens[row, length - period]
                break
    return found
