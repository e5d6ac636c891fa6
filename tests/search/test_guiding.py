import numpy as np
from tiny import sentences, tiny_engine, tiny_network

import tolka
from tolka.models.base import Sizes
from tolka.runtime.engine import Job
from tolka.search.guiding import guide_rewards
from tolka.settings import SearchSettings


def test_no_reward_changes_nothing_and_a_large_one_forces_the_guide():
    engine = tiny_engine(tiny_network("transformer", Sizes(64, 64, True, 2), 0), precision="float32")
    jobs = [Job(source, 8) for source in sentences(4, seed=3)]
    guide = [9, 30, 9, 17, engine.vocabulary.target.end]

    def best(rewards):
        asked = [job._replace(guide=guide, guide_rewards=[rewards] * len(guide)) for job in jobs] if rewards else jobs
        return [found[0] for found in engine.search(asked, SearchSettings())]

    for free, unrewarded, forced in zip(best(None), best([0] * 4), best([0, 0, 0, 40]), strict=True):
        assert unrewarded.tokens == free.tokens and forced.tokens == guide
        np.testing.assert_allclose(unrewarded.log_probabilities, free.log_probabilities, atol=1e-4)


def test_a_translators_wording_is_refunded_unless_its_source_has_changed():
    usual, unusual, changed = (row[-1] for row in guide_rewards(1.0, [-0.1, -8, -8], [-0.1, -8, -20]))
    assert unusual > usual + 7 and changed < 0.1


def test_a_close_match_lends_its_wording_but_not_its_meaning():
    memory = {"Center the layer vertically": "Ebene vertikal zentrieren"}
    translator = tolka.load("google-t5/t5-small", threads=1)
    assert translator.translate("Center the layer horizontally", "de", memory=memory) == "Ebene horizontal zentrieren"
