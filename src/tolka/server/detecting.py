"""Telling which of the served languages a text is in."""

from collections.abc import Sequence
from functools import lru_cache

from py3langid.langid import MODEL_FILE, LanguageIdentifier

from tolka.errors import TolkaError
from tolka.server.messages import Detection
from tolka.text.languages import closest, language_name

SAMPLE = 2000  # characters from which a language is told
SURE = 0.9  # the probability at which a text is taken to be in a language that no model reads
CONVINCED = 0.2  # the least for a language that is not the likeliest, where the text may be in one that it lacks
FALLBACK = "en"
FALLBACK_ODDS = 3  # a word or two fits many languages about as well, and is then most often English


class Detector:
    def __init__(self) -> None:
        self._identifier = LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
        self._labels = list(dict.fromkeys(self._identifier.nb_classes))
        self._label = lru_cache(4096)(lambda code: closest(code, self._labels))

    def detect(self, text: str, served: Sequence[str]) -> Detection:
        """English, with no confidence, if none of `served` is likelier than chance."""
        shares = self._shares(text)
        best = self._likeliest(shares, served)
        if best and best.confidence > 100 / len(self._labels) + 0.1:
            return best
        return Detection(language=FALLBACK, confidence=0)

    def detect_source(self, text: str, sources: Sequence[str], target: str) -> Detection:
        """The likeliest of the languages that can be translated into `target`."""
        shares = self._shares(text)
        likeliest, share = next(iter(shares.items()))
        is_other = share >= SURE and not any(self._label(code) == likeliest for code in sources)
        # The identifier takes a language that it has never seen for one that it has, though seldom with conviction.
        unknown = [code for code in sources if not self._label(code)]
        best = None if is_other else self._likeliest(shares, sources)
        if best and (not unknown or best.confidence >= 100 * min(CONVINCED, share) - 0.1):
            return best
        if unknown:
            return Detection(language=unknown[0], confidence=0)
        raise TolkaError(
            f"The text seems to be in {language_name(likeliest)}, which no model here translates into "
            f"{language_name(target)}. If it is not, give its language as 'source'."
        )

    def _shares(self, text: str) -> dict[str, float]:
        """Likeliest first."""
        return dict(self._identifier.rank(text.strip()[:SAMPLE]))

    def _likeliest(self, shares: dict[str, float], codes: Sequence[str]) -> Detection | None:
        known = {code: label for code in codes if (label := self._label(code))}
        if not known:
            return None
        best = max(known.values(), key=lambda label: shares[label] * (FALLBACK_ODDS if label == FALLBACK else 1))
        varieties = [code for code, label in known.items() if label == best]
        return Detection(language=closest(best, varieties) or varieties[0], confidence=round(100 * shares[best], 1))
