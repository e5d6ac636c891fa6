"""A package that Argos Translate and LibreTranslate install: a zip of one folder with a CTranslate2 model."""

import json
import re
import tempfile
import zipfile
from pathlib import Path

from tolka.errors import TolkaError
from tolka.storage.exporters.card import CARD, card
from tolka.storage.exporters.ctranslate2 import SENTENCEPIECE, write_network
from tolka.storage.exporters.request import Request, named_pieces
from tolka.text.cutters import cutting_of
from tolka.text.languages import language_name
from tolka.text.vocabulary import START

CODES = {"zh-Hans": "zh", "zh-Hant": "zt", "pt-BR": "pb", "fil": "tl"}  # where Argos has its own
USAGE = """
Install this package from Argos Translate's window, or in Python, where LibreTranslate then finds it too:

```python
import argostranslate.package

argostranslate.package.install_from_path("the-package.argosmodel")
```
"""


def write(request: Request, path: Path) -> None:
    vocabulary, direction = request.model.vocabulary, request.direction
    source, target, prefix, opening = direction.source, direction.target, direction.source_prefix, direction.opening
    if not (source and target and request.is_chosen):
        raise TolkaError(f"An Argos package is for one pair of languages. Name {request.name}'s with --from and --to.")
    if cutting_of(vocabulary.source.model) != "sentencepiece":
        raise TolkaError(f"Argos cuts text with SentencePiece, and {request.name} does not. Use --format ctranslate2.")
    if len(prefix) > 1 or len(opening) > 1:
        raise TolkaError(
            f"{request.name} must be asked with a prompt before each text, and Argos sends none. "
            "Use --format ctranslate2."
        )
    source_pieces, target_pieces = named_pieces(vocabulary.source), named_pieces(vocabulary.target)
    codes = CODES.get(source, source), CODES.get(target, target)
    metadata = {
        "package_version": "1.0",
        "argos_version": "1.10.0",
        "from_code": codes[0],
        "from_name": language_name(source),
        "to_code": codes[1],
        "to_name": language_name(target),
    }
    if opening:
        # Argos leaves the forced token in all sentences but the first. It is named as one that decodes to nothing.
        target_pieces[vocabulary.target.ids[START]] = target_pieces[opening[0]]
        target_pieces[opening[0]] = metadata["target_prefix"] = START

    name = re.sub(r"\W", "_", f"tolka_{codes[0]}_{codes[1]}")  # installing replaces any package of the same name
    with tempfile.TemporaryDirectory(".part", ".argos.", path.parent) as network:
        write_network(
            request, Path(network), source_pieces, target_pieces, source_pieces[prefix[0]] if prefix else None
        )
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as package:
            package.writestr(f"{name}/metadata.json", json.dumps(metadata, indent=2))
            # Argos reads the card in the system's encoding.
            package.writestr(f"{name}/{CARD}", card(request, USAGE).encode("ascii", "xmlcharrefreplace"))
            package.writestr(f"{name}/{SENTENCEPIECE}", vocabulary.source.model or b"")
            for file in sorted(Path(network).iterdir()):
                package.write(file, f"{name}/model/{file.name}")
