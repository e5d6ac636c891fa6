import inspect
import json
import logging

from runs import TINY

import tolka
from tolka.settings import TrainSettings


def test_every_setting_is_named_in_the_signature():
    parameters = inspect.signature(tolka.train).parameters
    assert all(parameters[name].default is None for name in TrainSettings.model_fields)


def test_a_run_shows_its_progress_and_calls_back(few_pairs, tmp_path, caplog, untranslated):
    seen = []
    logging.getLogger("tolka").setLevel(logging.NOTSET)  # as in a program; a command sets it
    tolka.train(few_pairs, output=tmp_path / "quiet", steps=4, quiet=True, **TINY)
    assert "validation" not in caplog.text
    tolka.train(few_pairs, output=tmp_path / "loud", steps=4, on_validation=seen.append, **TINY)
    assert "update 4" in caplog.text and logging.getLogger("tolka").level == logging.NOTSET
    assert seen == list(map(json.loads, (tmp_path / "loud" / "metrics.jsonl").read_text().splitlines()))
