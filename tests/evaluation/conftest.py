import pytest
from tiny import tiny_network

from tolka.corpus.vocabulary import learn_vocabulary
from tolka.models.base import Sizes
from tolka.storage.bundle import Bundle, Description
from tolka.storage.folder import save


@pytest.fixture
def random_model(tmp_path):
    """Writes an untrained model that knows the words of some pairs, and gives its folder."""

    def write(arch, pairs, name="random", **described):
        vocabulary = learn_vocabulary(pairs, "word", 60)
        network = tiny_network(arch, Sizes(64, 64, False, vocabulary.start), tied=False)
        (tmp_path / name).mkdir()
        save(tmp_path / name, Bundle(Description(design=network.design, **described), vocabulary, network))
        return tmp_path / name

    return write
