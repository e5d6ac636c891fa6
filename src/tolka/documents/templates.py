"""The tags of Liquid, Jinja and Hugo, which stand in HTML and Markdown alike."""

import re

from tolka.documents.passage import Role

# Each ends before the next could begin, so that one left open costs no second look.
TEMPLATE_TAG = r"\{\{\{?(?:(?!\{\{|\n\n)[\s\S])*?\}\}\}?|\{%(?:(?!\{%)[\s\S])*?%\}"
_CONTROL = re.compile(
    r"(?:\{%|\{\{)[-~<%\s]*(?:[#/^]|end|(?:if|unless|elif|elsif|else|for|range|with|case|when|block|raw|capture)\b)"
)


def template_role(tag: str) -> Role:
    """A value moves with its sentence. Words may not cross a branch or a loop."""
    return Role.BARRIER if _CONTROL.match(tag) else Role.OBJECT
