import pytest
from documents.stand_ins import translate_document


@pytest.fixture
def translated(tmp_path):
    """Translate a document given as text or bytes; gives the result in the same form."""

    def run(suffix, content, translate, language="de", **options):
        source, output = tmp_path / f"in{suffix}", tmp_path / f"out{suffix}"
        source.write_bytes(content if isinstance(content, bytes) else content.encode())
        translate_document(source, output, translate, language, **options)
        return output.read_bytes() if isinstance(content, bytes) else output.read_bytes().decode()

    return run
