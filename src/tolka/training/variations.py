"""New sentences out of old ones, so that a teacher can show its student each word in more company."""

import random
from collections import defaultdict
from collections.abc import Sequence

from tolka.text.cutters import split_words

SWAPPED = 0.15  # the chance that a word gives way to another
ATTEMPTS = 3  # for each sentence that is wanted; a small or odd text has few variations


def variations(sentences: Sequence[str], count: int) -> list[str]:
    """Up to `count`, all new. Each begins as one sentence and ends as another, from a word that both have.

    Some words then give way to others that have had the same neighbours, rare ones as often as common ones.
    """
    texts = [["", *split_words(sentence), ""] for sentence in sentences]
    places: dict[str, list[tuple[int, int]]] = defaultdict(list)
    between: dict[tuple[str, str], dict[str, None]] = defaultdict(dict)
    for number, words in enumerate(texts):
        for place in range(1, len(words) - 1):
            places[words[place]].append((number, place))
            between[words[place - 1], words[place + 1]][words[place]] = None
    fitting = {neighbours: list(words) for neighbours, words in between.items()}
    draw, found, longest = random.Random(0), dict.fromkeys(sentences), max(map(len, texts), default=0)
    old = len(found)
    for attempt in range(ATTEMPTS * count if texts else 0):
        first = texts[attempt % len(texts)]
        cut = draw.randrange(1, len(first) - 1)
        number, place = draw.choice(places[first[cut]])
        words = first[:cut] + texts[number][place:]
        for place in range(1, len(words) - 1):
            if draw.random() < SWAPPED:
                words[place] = draw.choice(fitting.get((words[place - 1], words[place + 1]), [words[place]]))
        if len(words) <= longest:
            found["".join(words).strip()] = None
        if len(found) == old + count:
            break
    return list(found)[old:]
