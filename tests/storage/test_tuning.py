import pickle

import checkpoints
import pytest

from tolka.storage import folder
from tolka.storage.locating import open_model
from tolka.storage.tuning import tuned

TEXT = "I want ñẽ'ẽ ﬁɨ."


def opened(path, kind, resaved=False, **options):
    _, tokenizer = getattr(checkpoints, f"save_{kind}")(path, **options)
    if resaved:
        tokenizer.save_pretrained(path)
        next(path.glob("*.model")).unlink()
    return open_model(path)


@pytest.mark.parametrize(
    ("kind", "resaved", "tag"),
    [
        ("nllb", False, "grn_Latn"),
        ("nllb", True, "grn_Latn"),
        ("mbart", True, "gn_XX"),
        ("m2m100", False, "__gn__"),
        ("madlad", False, "<2gn>"),
        ("marian", False, None),
    ],
)
def test_a_new_language_gets_its_token_and_its_characters(tmp_path, kind, resaved, tag):
    model = opened(tmp_path, kind, resaved)
    vocabulary, description = tuned(model, [("en", "gn")], ("", TEXT))
    old, new = model.vocabulary.target, vocabulary.target
    assert new.pieces[: len(old.pieces)] == old.pieces and vocabulary.joint
    assert new.encode_all(checkpoints.ENGLISH[:20]) == old.encode_all(checkpoints.ENGLISH[:20])
    assert new.decode(new.encode(TEXT)) == TEXT.replace("ﬁ", "fi")
    direction = description.direction()
    assert direction[:2] == ("en", "gn")
    if tag:
        assert new.pieces[[*direction.source_prefix, *direction.opening][-1]] == tag
        assert vocabulary.banned()[new.ids[tag]]
    files = folder.vocabulary_files(vocabulary)
    assert folder.vocabulary_from(files.__getitem__, tmp_path) == vocabulary == pickle.loads(pickle.dumps(vocabulary))


def test_a_known_language_keeps_its_token(tmp_path):
    model = opened(tmp_path, "nllb")
    vocabulary, description = tuned(model, [("en", "qu"), ("qu", "en")])
    assert vocabulary == model.vocabulary
    assert description.direction(source="qu")[2:] == model.direction("en", "quy_Latn")[2:]


def test_a_model_of_one_target_gets_tags_for_several(tmp_path):
    vocabulary, description = tuned(opened(tmp_path, "marian", separate=True), [("eu", "en"), ("eu", "fr")])
    prefixes = [description.direction(to).source_prefix for to in ("en", "fr")]
    assert prefixes == [[vocabulary.source.ids[">>en<<"]], [vocabulary.source.ids[">>fr<<"]]]
