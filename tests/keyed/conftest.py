import pytest

from tolka.documents import read_document, translate_documents


@pytest.fixture
def translated(tmp_path):
    """Translate a file given as text or bytes, merged with an earlier output if one is given, into the same form."""

    def run(suffix, content, translate, language="de", earlier=None):
        def with_texts(messages, tokens):
            run.messages += messages
            return translate([message.text for message in messages], tokens)

        source, existing = tmp_path / f"in{suffix}", tmp_path / f"out{suffix}"
        source.write_bytes(content if isinstance(content, bytes) else content.encode())
        existing.write_bytes((earlier or "").encode())
        document = read_document(source, language, existing=existing if earlier else None)
        run.messages = []
        translate_documents([document], with_texts)
        return document.content() if isinstance(content, bytes) else document.content().decode()

    return run
