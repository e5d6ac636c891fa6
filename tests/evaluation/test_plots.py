import matplotlib
import numpy as np
import pytest
from matplotlib import font_manager
from matplotlib.textpath import TextPath

from tolka.evaluation.explaining import Alignment
from tolka.evaluation.lettering import lettering
from tolka.evaluation.plots import plot_alignment, plot_sentence_vectors, principal_components

pytestmark = pytest.mark.filterwarnings("error")  # matplotlib warns of each character that it draws as a box


def test_the_source_lies_along_x_and_text_stays_text():
    source, target, weights = ["$x^$", "<b>", "_a"], [r"$\oops$", "--"], np.arange(6).reshape(2, 3) / 10
    figure = plot_alignment(Alignment(source, target, weights))
    assert figure.rendered("png").startswith(b"\x89PNG")
    axes = figure.axes[0]
    assert [label.get_text() for label in axes.get_xticklabels()] == source
    assert [label.get_text() for label in axes.get_yticklabels()] == target
    np.testing.assert_array_equal(axes.images[0].get_array(), weights)


def test_sentences_are_named_as_written():
    figure = plot_sentence_vectors(np.eye(2, 8), ["_private", "$x^$"])
    assert figure.rendered("svg").startswith(b"<?xml")
    assert {text.get_text() for text in figure.legends[0].get_texts()} == {"_private", "$x^$"}


def test_principal_components_agree_with_the_svd():
    vectors = np.random.default_rng(0).normal(3, np.arange(1, 7), (40, 6))
    left, values, _ = np.linalg.svd(vectors - vectors.mean(0))
    points, shares = principal_components(vectors)
    np.testing.assert_allclose(abs(points), abs(left[:, :2] * values[:2]))
    np.testing.assert_allclose(shares, values[:2] ** 2 / sum(values**2))


@pytest.mark.parametrize("word", ["क्ष", "بيت"])
def test_letters_join(word):
    labels, style = lettering([word])
    if labels != [word]:
        pytest.skip("needs a font for this script")
    font = font_manager.FontProperties(family=style["fontfamily"])
    joined, *apart = (TextPath((0, 0), text, prop=font).get_extents().width for text in (word, *word))
    assert joined < 0.8 * sum(apart)


def test_a_missing_font_is_named(monkeypatch, caplog):
    own = [font for font in font_manager.fontManager.ttflist if font.fname.startswith(matplotlib.get_data_path())]
    removed = font_manager.FontEntry(fname="removed.ttf", name="Removed")
    monkeypatch.setattr(font_manager.fontManager, "ttflist", [*own, removed])
    figure = plot_alignment(Alignment(["क", "a\u200db"], ["x"], np.ones((1, 2))))
    figure.rendered("png")
    assert "1 of a plot's characters, such as U+0915 DEVANAGARI LETTER KA" in caplog.text
    assert [label.get_text() for label in figure.axes[0].get_xticklabels()] == ["\ufffd", "a\u200db"]
