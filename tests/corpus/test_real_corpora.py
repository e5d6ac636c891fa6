import pytest

from tolka.corpus.cleaning import Cleaner
from tolka.corpus.reading import open_corpus
from tolka.errors import TolkaError


@pytest.mark.parametrize(
    "names",
    [
        "pairs.tsv",
        "pairs-unicode-text.txt",
        "pairs-spreadsheet.csv",
        "pairs.jsonl",
        "separators.en separators.de",
        "blanks.en blanks.de",
    ],
)
def test_awkward_inputs_give_the_same_pairs(cli, shared, names):
    status, out, err = cli("corpus", *(shared / "inputs" / n for n in names.split()), "--from", "en", "--to", "de")
    assert (status, out) == (0, (shared / "inputs/pairs.tsv").read_text(encoding="utf-8"))
    assert ("lines 2, 5" in err) == names.startswith("blanks")


@pytest.mark.parametrize(
    ("name", "pairs", "dropped"),
    [
        ("null-first.jsonl", ["The street is wide.\tDie Straße ist breit."], "1 with a blank side"),
        ("latin1.po", ["The door\tDie Tür"], ""),
        ("fuzzy.xlf", ["Good morning.\tGuten Morgen."], ""),
        ("initial.xlf", ["Good morning.\tGuten Morgen.", "Line one line two\tZeile eins Zeile zwei"], ""),
        ("unitsrc.tmx", ["The car\tDas Auto"], ""),
        ("two-forms.tsv", ["The café is green.\tDas Café ist grün."], "1 duplicate"),
        ("zero-byte.tsv", ["Good morning.\tGuten Morgen.", "The shop is shut.\tDer Laden ist zu."], ""),
    ],
)
def test_awkward_corpora(cli, shared, name, pairs, dropped):
    status, out, err = cli("corpus", shared / "inputs/corpora" / name)
    assert (status, out.splitlines()) == (0, pairs)
    assert dropped in err


def test_unequal_files_print_nothing(cli, shared):
    status, out, err = cli("corpus", shared / "inputs/separators.en", shared / "inputs/short.de")
    assert (status, out) == (2, "")
    assert "separators.en has 5 lines" in err and "short.de has 4" in err


@pytest.mark.parametrize(
    ("names", "options", "languages", "read", "kept"),
    [
        ("multi30k/train.en.gz multi30k/train.de.gz", (), ("en", "de"), 29_000, 28_995),
        ("kyoto/train.ja.gz kyoto/train.en.gz", (), ("ja", "en"), 108_765, 107_061),  # 1,692 are duplicates
        ("basque/berriak.en basque/berriak.eu", ("eu",), ("eu", "en"), 500, 500),
        ("tatoeba/mar-eng.zip", (), ("en", "mr"), 41_028, 41_028),
        ("cmudict/cmudict.dict.gz", (), (None, None), 135_166, 135_164),
        ("dialogsum/dialogsum.dev.jsonl.gz", ("dialogue", "summary"), (None, None), 500, 500),
        ("formats/okapi-Paragraph_TM.tmx", (), ("en", "de"), 7, 7),
        ("formats/trados7-html_test.tmx", (), ("en", "fr"), 11, 11),
        ("formats/omegat-eu-project_save.tmx.gz", (), ("en", "eu"), 2033, 2032),
        ("formats/v12-symfony-validators.eu.xlf", (), ("en", "eu"), 116, 110),
        ("formats/v20-bolt-messages.fr.xlf", (), ("en", "fr"), 429, 427),  # two targets are unconfirmed copies
        ("formats/humanize.ar.po", (), ("en", "ar"), 89, 88),
    ],
)
def test_real_corpora_lose_almost_nothing(shared, names, options, languages, read, kept):
    corpus, cleaner = open_corpus([shared / "data" / name for name in names.split()], *options), Cleaner()
    assert (corpus.source_language, corpus.target_language) == languages
    assert sum(1 for _ in cleaner.clean(corpus)) == kept
    assert cleaner.dropped.total() == read - kept


def test_an_untranslated_document_is_refused(shared):
    corpus = open_corpus([shared / "data/formats/v12-trados-docx_en-US_fr-FR.sdlxliff"])
    assert next(iter(corpus))[:2] == ("This is the first paragraph.", "")
    with pytest.raises(TolkaError, match="10 with a blank side"):
        list(Cleaner().clean(corpus))
