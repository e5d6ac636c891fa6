"""Translators that need no model."""

import re

from tolka.documents import read_document, translate_documents
from tolka.translation.result import Token, Translation

HOSTILE = "<script>x()</script> ]]> --> *a* _b_ [c](d) `e` | &amp; \"f' {\\an8} \\\n\n# g \x00\x0b <!-- $h$ !"


def translate_document(source, output, translate, language, encoding=None, source_language=None):
    document = read_document(source, language, source=source_language, encoding=encoding)
    translate_documents([document], translate)
    output.write_bytes(document.content())
    return document


def stand_in(change=str, order=list, attend=lambda span, text: span):
    """Changes each word, and reorders the words, with an alignment when asked for one."""

    def translate(texts, align):
        translate.calls.append((list(texts), align))
        return [one(text, align) for text in texts]

    def one(text, align):
        output, tokens = "", []
        for word in order(list(re.finditer(r"\S+", text))):
            output += " " * bool(output)
            for part in re.finditer(r"\w+|\W", word[0]):
                new, source = change(part[0]), (word.start() + part.start(), word.start() + part.end())
                tokens.append(Token((len(output), len(output) + len(new)), attend(source, text), 0.0))
                output += new
        return Translation(output, tokens=tokens if align else [])

    translate.calls = []
    return translate


def identity(texts, align):
    return [Translation(getattr(text, "text", text)) for text in texts]


def hostile(texts, align):
    return [Translation(f"{HOSTILE} {text}") for text in texts]


def saying(output):
    return lambda texts, align: [Translation(output) for _ in texts]


upper = stand_in(str.upper)
backwards = stand_in(order=lambda words: words[::-1])


def marked(text):
    """A text whose prose stands in «», without those marks, and as `upper` should give it."""
    parts = text.replace("»", "«").split("«")
    return "".join(parts), "".join(part.upper() if index % 2 else part for index, part in enumerate(parts))
