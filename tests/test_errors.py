"""A mistake is told with the command's options to a command's user, and with arguments to a program."""

import pickle

import pytest

import tolka
from tolka import TolkaError
from tolka.corpus.reading import open_corpus


@pytest.mark.parametrize(
    ("written", "read"),
    [
        ("Give -o another folder, or add --overwrite.", "Give `output` another folder, or add `overwrite=True`."),
        ("Use --device cpu. Give --header 0.", 'Use `device="cpu"`. Give `header=0`.'),
        ("Use one, or --no-input-feeding.", "Use one, or `input_feeding=False`."),
        ("--sample takes --n-best, or --arch gnmt.", '`sample=True` takes `n_best`, or `arch="gnmt"`.'),
        ("The --init model's --tokens differ (--to: de).", "The `init` model's `tokens` differ (`to`: de)."),
        ("msgfmt --check says so, as does tolka train --help.", None),
        ("""--a.txt, b/--to and c--to have '--to x' and "a -o b".""", None),
    ],
)
def test_options_become_arguments(written, read):
    assert str(TolkaError(written)) == str(pickle.loads(pickle.dumps(TolkaError(written)))) == (read or written)


def test_a_language_is_named_as_the_function_that_was_called_names_it(tmp_path, cli):
    (table := tmp_path / "three.tsv").write_text("en\tde\tfr\nYes.\tJa.\tOui.\n")
    with pytest.raises(TolkaError, match="`source_language` and `target_language`"):
        open_corpus([table], "cs")
    assert "--from and --to" in cli("corpus", table, "--from", "cs")[2]
    with pytest.raises(TolkaError, match=r"Give `output` .* `overwrite=True`|Give `output` the name"):
        tolka.train([("Yes.", "Ja.")] * 9, output=table, steps=1)
