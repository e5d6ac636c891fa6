"""The languages that an OPUS-MT model reads, where its name gives a family ("roa") or many ("mul")."""

import re
from typing import Any

from tolka.storage.description import ANY
from tolka.storage.importers.checkpoint import Checkpoint
from tolka.text.languages import language_tag

# ISO 639-5's families and OPUS-MT's own groups, each with its better known members and its branches.
FAMILIES = {
    "aav": "mkh kha sat hoc",
    "afa": "sem cus ber ha",
    "alv": "bnt ee ff ig sg wo yo",
    "art": "eo ia ie io jbo lfn nov tlh vo",
    "bat": "lt lv ltg prg sgs",
    "ber": "kab rif shi shy tzm zgh",
    "bnt": "lg ln ny rn rw sn st sw tn ts umb xh zu",
    "ccs": "ka lzz sva xmf",
    "cel": "br cy ga gd gv kw",
    "cpf": "gcf ht mfe",
    "cpp": "id ms min pap",
    "cus": "aa om so",
    "dra": "kn ml ta te",
    "euq": "eu",
    "fiu": "et fi hu izh kpv krl liv mdf mhr myv se sma udm vep vro",
    "gem": "gmq gmw got",
    "gmq": "da fo is nb nn no non sv",
    "gmw": "af ang de en frr fy gos gsw ksh lb li nds nl pdc sco stq swg yi",
    "grk": "el grc",
    "iir": "inc ira",
    "inc": "as awa bho bn dv gu hi hif kok ks mai mr ne or pa rom sa sd si ur",
    "ine": "bat cel gem grk iir itc sla hy sq",
    "ira": "bal ckb fa ku os ps tg tly zza",
    "itc": "roa la",
    "map": "poz",
    "mkh": "km mnw vi",
    "nic": "alv",
    "phi": "akl bcl ceb hil ilo pag pam tl war",
    "poz": "phi pqe pqw",
    "pqe": "fj gil haw mh mi na niu rap sm tkl to tvl ty",
    "pqw": "phi ban ch id jv mad mg min ms su",
    "roa": "an ast ca co egl es ext fr frp fur gl ht it lad lij lld lmo mwl nap oc pms pt rm ro sc scn vec wa",
    "sem": "am apc ar ary arz he mt ti",
    "sit": "bo dz my yue zh",
    "sla": "zle zls zlw",
    "taw": "lo th",
    "trk": "az ba crh cv kk ky sah tk tr tt tyv ug uz",
    "urj": "fiu",
    "zle": "be ru rue uk",
    "zls": "bg bs hr mk sl sr",
    "zlw": "cs csb dsb hsb pl sk szl",
    "CELTIC": "cel",
    "NORTH_EU": "af da de fo fy is nb nl nn no sv",
    "NORWAY": "nb nn no",
    "ROMANCE": "roa la",
    "SAMI": "se sma smj smn sms",
    "SCANDINAVIA": "gmq",
    "ZH": "yue zh",
    ANY: "aav afa art ccs euq fiu ine map nic sit taw trk dra gn ja mn",
}


def sources_of(checkpoint: Checkpoint) -> dict[str, Any]:
    """The description's fields. The model's card may name members that the table lacks."""
    names = list(filter(None, re.split(r"[+,\s]+", str(checkpoint.tokenizer.get("source_lang") or ""))))
    if len(names) < 2 and not FAMILIES.keys() & names:
        return {"source_language": language_tag(names[0]) if names else None}
    targets = _members([str(checkpoint.tokenizer.get("target_lang"))])  # a card lists both sides' languages as one
    members = _members(names) + [code for code in _members(_on_card(checkpoint)) if code not in targets]
    return {"sources": {code: [] for code in [*members, *({ANY} & set(names))]}}


def _members(names: list[str]) -> list[str]:
    members: list[str] = []
    for name in names:
        if name in FAMILIES:
            members += _members(FAMILIES[name].split())
        elif tag := name if len(name) == 2 else language_tag(name):
            members.append(tag)
    return members


def _on_card(checkpoint: Checkpoint) -> list[str]:
    import yaml

    try:  # this loader makes only strings, so that Norwegian is "no" and not False
        heading = yaml.load(checkpoint.card_heading(), yaml.BaseLoader)
    except yaml.YAMLError:
        return []
    listed = heading.get("language") if isinstance(heading, dict) else None
    return (
        [name for name in listed if isinstance(name, str) and name not in FAMILIES] if isinstance(listed, list) else []
    )
