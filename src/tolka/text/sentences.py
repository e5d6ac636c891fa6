"""Where sentences end."""

import regex
import sentencex

# Abbreviations that the splitter takes for a sentence's end. These always lead on to another word...
_LEADING = {
    "en": "abbr acc addr approx appt assoc asst attn avg cf dept dist e.g eq esp est excl ext ft govt i.e incl intl "
    "misc natl pp ref resp univ viz vol vs wrt",
    "de": "abs abt allg betr bspw bzgl bzw ca d.h ehem einschl entspr evtl exkl gem ggf inkl insb lt mind nr sog "
    "tel u.a vgl z.b zzgl",
    "fr": "apr av boul cf chap env ex excl incl mlle mme p.ex réf resp tél vol",
    "es": "aprox av avda dpto dra excl incl núm p.ej pág ref sr sra srta tel ud uds",
    "it": "avv ca cfr dott ecc.mo es escl incl ing pag sig tel",
    "nl": "bijv blz ca d.w.z evt excl incl m.b.t nr o.a resp tel zgn",
    "pt": "aprox av dra ex excl incl pág ref sr sra tel",
}
LEADING = {language: frozenset(words.split()) for language, words in _LEADING.items()}
# ...and these, in any language, unless a capital follows.
_OTHER = "art ave ca ch co corp etc fig hr hrs inc kg km lb lbs ltd max min no oz p sec tel usw ver yr"
OTHER = frozenset(_OTHER.split())
_LAST_WORD = regex.compile(r"(?r)(?<![\p{L}.])([\p{L}.]{1,12})\.\s*\Z")
_PAUSED = regex.compile(r"(?r)(?:[\p{Sentence_Terminal}…]\s\s|[…;]|\.\.)\s*\Z")


def is_abbreviation(word: str, language: str | None) -> bool:
    """`word` is given without its last full stop."""
    return word.lower() in OTHER or word.lower() in LEADING.get(language or "en", ())


def sentence_starts(line: str, language: str | None) -> list[int]:
    """Where each sentence but the first begins. A space in place of a quotation mark lets a quotation be split too."""
    found = sentencex.get_sentence_boundaries(language or "en", line)
    return [start for each in found[1:] if _begins_sentence(line, start := each["start_index"], language)]


def _begins_sentence(line: str, start: int, language: str | None) -> bool:
    before, following = line[max(start - 20, 0) : start], line[start : start + 8].lstrip()[:1]
    if following.islower() and _PAUSED.match(before):  # "Why?" he asked.
        return False
    last = _LAST_WORD.match(before)
    if not last:
        return True
    word = last[1].lower()
    if word in LEADING.get(language or "en", ()) and not (last[1].isupper() and not before.isupper()):
        return False
    return following.isupper() or word not in OTHER
