"""`tolka explain`."""

import sys
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

import tolka
from tolka.cli.options import FLATTENED, From, Model, To, With, given
from tolka.cli.reading import Encoding
from tolka.errors import TolkaError
from tolka.files import refuse_overwriting, replacing
from tolka.settings import Loading, SearchSettings


def explain(
    model: Model,
    sentence: str,
    /,
    *,
    output: Annotated[Path | None, Parameter(name=["--output", "-o"])] = None,
    attention: Literal["cross", "encoder", "decoder"] | None = None,
    layer: int | None = None,
    head: int | None = None,
    source_language: From = None,
    to: To = None,
    glossary: Path | None = None,
    memory: Annotated[tuple[Path, ...], Parameter(consume_multiple=False, show_default=False)] = (),
    prefix: str = "",
    encoding: Encoding = None,
    others: With = (),
    search: Annotated[SearchSettings | None, FLATTENED] = None,
    loading: Annotated[Loading | None, FLATTENED] = None,
) -> None:
    """Show the beam step by step as one sentence is translated, and draw its alignment.

    Parameters
    ----------
    sentence
        The text to translate, in quotes; or a picture or .npy file, for a model that reads those.
    output
        A .png or .svg file for the alignment's heat map.
    attention
        Draw each layer and head of this attention in place of the alignment.
    layer
        Draw only this layer, counted from 1.
    head
        Draw only this head, counted from 1.
    glossary
        A file of terms and their translations.
    memory
        A file of earlier translations; once for each.
    prefix
        What the translation must begin with.
    """
    if output and output.suffix.lower() not in (".png", ".svg"):
        raise TolkaError(f"{output}: the heat map is a picture. Give a name that ends in .png or .svg.")
    by_head = any(each is not None for each in (attention, layer, head))
    if by_head and not output:
        raise TolkaError("--attention, --layer and --head choose what is drawn. Give -o a .png or .svg file.")
    if encoding and not (glossary or memory):
        raise TolkaError("--encoding is that of the --glossary and --memory files, and none was given. Leave it out.")
    from tolka.evaluation import explaining

    translator = tolka.load(model, *others, **given(loading))
    picture = sentence if translator.vocabulary.vectors else None
    folders = [file.parent for each in translator.models for file in each.files]
    refuse_overwriting([output], [picture, glossary, *memory, *folders])
    options = {"source": source_language, "prefix": prefix, **given(search)}
    if glossary:
        options["glossary"] = translator.glossary(glossary, to, source_language, encoding)
    if memory:
        options["memory"] = translator.memory(memory, to, source_language, encoding)
    explanation = explaining.explain(translator, sentence, to, **options)
    if output and explanation.alignment:  # first, since a pager or `head` may leave before the last line
        from tolka.evaluation import inspecting, plots

        if by_head:
            maps = inspecting.attention_maps(translator, sentence, to, **options)
            figure = plots.plot_attention(maps, attention or "cross", layer=layer, head=head)
        else:
            figure = plots.plot_alignment(explanation.alignment)
        with replacing(output) as temporary:
            temporary.write_bytes(figure.rendered(output.suffix[1:].lower()))
    print(*explanation.lines(), sep="\n", flush=True)
    if not explanation.alignment:
        reason = "The model wrote nothing of this translation." if translator.engine.aligns else explaining.NO_ALIGNMENT
        if output:
            raise TolkaError(f"{reason} {output} was not written: leave out -o, or use another model.")
        print(reason, file=sys.stderr)
