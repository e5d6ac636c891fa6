"""Which model serves which pair of languages, and which language a text is in."""

from collections.abc import Mapping
from typing import NamedTuple

from py3langid.langid import MODEL_FILE, LanguageIdentifier

from tolka.errors import TolkaError
from tolka.server.messages import Detection, Language
from tolka.text.languages import TAG, language_code, language_name
from tolka.translation.translator import Translator

UNSTATED = "und"  # the standard code for an undetermined language
SAMPLE = 2000  # characters from which a language is told
SURE = 0.9  # the probability at which a text is taken to be in a language that no model reads


class Direction(NamedTuple):
    translator: Translator
    to: str | None  # the model's own name for the target


class Directions:
    def __init__(self, translators: Mapping[str, Translator]) -> None:
        self.pairs: dict[tuple[str, str], Direction] = {}
        for model, translator in translators.items():
            source, names = translator.source_language or UNSTATED, translator.target_languages
            codes = [_code(name) for name in names]
            # Two scripts of one language share a code, and so keep the model's names.
            targets = {code if codes.count(code) == 1 else name: name for code, name in zip(codes, names, strict=True)}
            for target in targets or [UNSTATED]:
                if (source, target) in self.pairs:
                    raise TolkaError(f"{model} is the second model from {source} to {target}. Serve one for each pair.")
                self.pairs[source, target] = Direction(translator, targets.get(target))
        self._identifier = LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)

    def languages(self) -> list[Language]:
        codes = dict.fromkeys(code for pair in self.pairs for code in pair)
        return [
            Language(code=code, name=language_name(code), targets=[end for start, end in self.pairs if start == code])
            for code in codes
        ]

    def find(self, source: str, target: str) -> Direction:
        found = self.pairs.get((source, target))
        found = found or self.pairs.get((_code(source), target)) or self.pairs.get((_code(source), _code(target)))
        if not found:
            raise TolkaError(f"No model here translates from {source} to {target}. /languages lists the pairs.")
        return found

    def detect(self, text: str) -> Detection:
        return _detection(*self._identifier.classify(_sample(text)))

    def sources(self, target: str) -> list[str]:
        sources = [start for start, end in self.pairs if end == target or end == _code(target)]
        if not sources:
            raise TolkaError(f"No model here translates into {target}. /languages lists the pairs.")
        return sources

    def detect_source(self, text: str, target: str) -> Detection:
        """The likeliest of the languages that can be translated into `target`."""
        sources, ranked = self.sources(target), self._identifier.rank(_sample(text))
        known = {language: share for language, share in ranked if language in sources}
        unknown = {source: 0.0 for source in sources if source not in known}
        likeliest, share = ranked[0]
        is_other = share >= SURE and likeliest not in known
        if is_other and not unknown:
            raise TolkaError(
                f"The text seems to be in {language_name(likeliest)}, which no model here translates into "
                f"{language_name(target)}. If it is not, give its language as 'source'."
            )
        # The identifier takes a language that it has never seen for one that it has.
        return _detection(*next(iter((unknown if is_other else known | unknown).items())))


def _sample(text: str) -> str:
    return text.strip()[:SAMPLE]


def _detection(language: str, share: float) -> Detection:
    return Detection(language=language, confidence=round(100 * share, 1))


def _code(tag: str) -> str:
    return (TAG.fullmatch(tag) and language_code(tag)) or tag
