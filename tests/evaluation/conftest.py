import pytest
from tiny import loaded, tiny_network

from tolka.models.base import Sizes
from tolka.storage.folder import save
from tolka.text.vocabulary import learn_vocabulary


@pytest.fixture
def random_model(tmp_path):
    """Writes an untrained model that knows the words of some pairs, and gives its folder."""

    def write(arch, pairs, name="random", **described):
        vocabulary = learn_vocabulary(pairs, "word", 60)
        network = tiny_network(arch, Sizes(64, 64, False, vocabulary.start), tied=False)
        (tmp_path / name).mkdir()
        save(tmp_path / name, loaded(network, vocabulary, **described))
        return tmp_path / name

    return write
