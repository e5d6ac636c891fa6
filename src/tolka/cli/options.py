"""Arguments that several commands share."""

from typing import Annotated, Any

from cyclopts import Parameter

Model = Annotated[str, Parameter(help="A tolka folder, a Hugging Face folder or a Hugging Face name.")]
From = Annotated[
    str | None, Parameter(name="--from", help="The language to translate from, or its column's heading or number.")
]
To = Annotated[str | None, Parameter(name="--to", help="The language to translate to.")]
With = Annotated[
    tuple[str, ...],
    Parameter(
        name="--with", consume_multiple=False, show_default=False, help="Another model, for an ensemble; once for each."
    ),
]
Switch = Annotated[bool, Parameter(negative=())]
OUTPUT = Parameter(name=["--output", "-o"])
FLATTENED = Parameter(name="*", show_default=False)  # each field of a settings class becomes an option


def given(settings: Any) -> dict[str, Any]:
    return settings.given() if settings else {}
