"""The tokens with which each kind of multilingual model is told its languages."""

import re
from collections.abc import Callable
from typing import NamedTuple

from tolka.text.languages import language_code, language_tag, likely_script
from tolka.text.vocabulary import Lexicon

MISNAMED = {"ns": "nso"}  # M2M100's code for Northern Sotho is its own
# In the order of their ids, for the tokenizers that are saved without them.
M2M100_LANGUAGES = """
    af am ar ast az ba be bg bn br bs ca ceb cs cy da de el en es et fa ff fi fr fy ga gd gl gu ha he hi hr ht hu hy
    id ig ilo is it ja jv ka kk km kn ko lb lg ln lo lt lv mg mk ml mn mr ms my ne nl no ns oc or pa pl ps pt ro ru
    sd si sk sl so sq sr ss su sv sw ta th tl tn tr uk ur uz vi wo xh yi yo zh zu
"""
MBART_LANGUAGES = """
    ar_AR cs_CZ de_DE en_XX es_XX et_EE fi_FI fr_XX gu_IN hi_IN it_IT ja_XX kk_KZ ko_KR lt_LT lv_LV my_MM ne_NP
    nl_XX ro_RO ru_RU si_LK tr_TR vi_VN zh_CN af_ZA az_AZ bn_IN fa_IR he_IL hr_HR id_ID ka_GE km_KH mk_MK ml_IN
    mn_MN mr_IN pl_PL ps_AF pt_XX sv_SE sw_KE ta_IN te_IN th_TH tl_XX uk_UA ur_PK xh_ZA gl_ES sl_SI
"""


class Style(NamedTuple):
    pattern: str  # of a token, with the language's name as its group
    token_for: Callable[[str], str]  # a new language's
    opens: bool  # the encoder reads the source's token and the decoder the target's; else the encoder the target's

    def languages(self, lexicon: Lexicon) -> dict[str, int]:
        """Each language's name and token, in the tokens' order."""
        tags = sorted(lexicon.tags, key=lexicon.ids.__getitem__)
        matches = filter(None, (re.fullmatch(self.pattern, tag) for tag in tags))
        return {MISNAMED.get(match[1], match[1]): lexicon.ids[match[0]] for match in matches}


def _underscored(language: str) -> str:
    return (language_tag(language) or language).replace("-", "_")


def _with_script(language: str) -> str:
    import langcodes

    code = language_code(language)
    return f"{langcodes.get(code).to_alpha3() if code else language}_{likely_script(language)}"


NLLB = Style(r"([a-z]{2,3}_\w+)", _with_script, opens=True)
MBART = Style(r"([a-z]{2,3})_[A-Z]{2}", lambda language: f"{language_code(language) or language}_XX", opens=True)
M2M100 = Style(r"__(\w+)__", lambda language: f"__{_underscored(language)}__", opens=True)
MADLAD = Style(r"<2([a-z]{2,3}(?:_\w+)?)>", lambda language: f"<2{_underscored(language)}>", opens=False)
MARIAN = Style(r">>(.+)<<", lambda language: f">>{_underscored(language)}<<", opens=False)


def style_of(lexicon: Lexicon) -> Style | None:
    """The style that most of the lexicon's tags have. NLLB's pattern takes in mBART's, so it comes later."""
    style = max([MBART, NLLB, M2M100, MADLAD, MARIAN], key=lambda style: len(style.languages(lexicon)))
    return style if style.languages(lexicon) else None
