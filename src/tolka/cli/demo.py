"""`tolka demo`."""

import sys
import tempfile
from pathlib import Path
from typing import Annotated, Any

import tolka
from tolka.cli.options import OUTPUT
from tolka.corpus.phrasebook import phrasebook


def demo(*, output: Annotated[Path | None, OUTPUT] = None) -> None:
    """Train on a generated Basque-English phrasebook for about a minute, then translate sentences that it left out.

    Parameters
    ----------
    output
        A folder in which to keep the model.
    """
    pairs, unseen = phrasebook()
    print(f"Generated a Basque-English phrasebook of {len(pairs):,} pairs from a small grammar.", file=sys.stderr)
    with tempfile.TemporaryDirectory() as folder:
        shape: dict[str, Any] = {"encoder_layers": 2, "decoder_layers": 2, "width": 128, "dropout": 0.1}
        translator = tolka.train(
            pairs,
            source_language="eu",
            target_language="en",
            output=output or folder,
            steps=700,
            batch_tokens=1024,
            **shape,
        )
    print("\nSentences that the model has never seen:", file=sys.stderr)
    for basque, _ in unseen:
        print(f"{basque:42} {translator.translate(basque)}")
