import csv
import datetime
import decimal
import gzip
import io
import json
import random
import subprocess
import sys
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from projects.work import COFFEE, WATER, everything, read, review, write

from tolka import TolkaError
from tolka.translation.result import Translation


@pytest.fixture
def capitals(translator, monkeypatch):
    """Translates a table's column into capitals, and gives the output."""
    monkeypatch.setattr(translator, "translations", lambda texts, *_, **__: [Translation(t.upper()) for t in texts])

    def run(name, content, column="text", **options):
        Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
        translator.translate_file(name, f"out-{name}", column=column, **options)
        return Path(f"out-{name}").read_bytes().decode()

    return run


@pytest.mark.parametrize(("name", "separator"), [("a.csv", ","), ("a.csv", ";"), ("a.tsv", "\t")])
def test_whatever_the_csv_module_writes_is_read_back_with_one_more_cell(capitals, name, separator):
    chance = random.Random(1)
    for _ in range(40):
        pieces = ["a", "é b", " ", ",", ";", "\t", '"', "\n", "\r\n", "007", "\u2028"]
        rows = [["".join(chance.choices(pieces, k=chance.randrange(4))) for _ in range(3)] for _ in range(6)]
        style = {"lineterminator": chance.choice(["\n", "\r\n"]), "quoting": chance.choice([0, 0, csv.QUOTE_ALL])}
        csv.writer(text := io.StringIO(), delimiter=separator, **style).writerows([["id", "text", "more"], *rows])
        found = list(csv.reader(io.StringIO(capitals(name, text.getvalue()), newline=""), delimiter=separator))
        assert found == [["id", "text", "more", "text_en"], *([*row, row[1].upper()] for row in rows)]


@pytest.mark.parametrize(
    ("name", "source", "expected"),
    [
        (
            "a.csv",
            '\ufeffid,text\r\n007,"a"\r\n\r\n1.50\r\n3,b,,',
            '\ufeffid,text,text_en\r\n007,"a","A"\r\n\r\n1.50,,\r\n3,b,B',
        ),
        ("a.csv", "Text;;\n\nid; Text ;x\n1;a, b;\n", "Text;;\n\nid; Text ;x;Text_en\n1;a, b;;A, B\n"),
        ("a.csv", "text\ra\rb\r", "text,text_en\ra,A\rb,B\r"),
        ("a.csv", "id\ttext\n1\té\n".encode("utf-16"), "\ufeffid\ttext\ttext_en\n1\té\tÉ\n"),
        ("a.tsv", 'text\tx\n"a\tb\nc"\td\n"e" f\tg\n', 'text\tx\ttext_en\n"a\tb\t"A\nc"\td\tC"\n"e" f\tg\t"E" F\n'),
        ("a.txt", '{"text":"a"}\n', '{"text":"a", "text_en": "A"}\n'),
        (
            "a.jsonl",
            '{}\n\n{"n": 1.10, "text": "\\u00e9\\n", "s": "\\ud83d" }\r\n{"text": NaN}\n{"text": 1e3}',
            '{"text_en": null}\n\n{"n": 1.10, "text": "\\u00e9\\n", "s": "\\ud83d", "text_en": "É\\n" }\r\n'
            '{"text": NaN, "text_en": null}\n{"text": 1e3, "text_en": "1E3"}',
        ),
    ],
)
def test_all_else_stays_as_it_was_spelt(capitals, name, source, expected):
    assert capitals(name, source) == expected


def test_a_column_by_number_by_path_and_under_another_name(capitals):
    assert capitals("a.tsv", "a\tb\nc\td\n", "2") == "a\tb\tB\nc\td\tD\n"
    assert capitals("a.jsonl", '{"t": {"eu": "a"}}', "t.eu", new_column="x") == '{"t": {"eu": "a"}, "x": "A"}'


def test_a_translation_does_not_become_a_formula(translator):
    write({"a.csv": f"text\n{WATER}\n- {COFFEE}\n"})
    translator.translate_file("a.csv", "b.csv", column="text", memory={WATER: "=1+1"})
    assert read("b.csv") == f"text,text_en\n{WATER},'=1+1\n- {COFFEE},- We do not want coffee.\n"


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.csv", "id,kind,body\n1,text,a\n", 'no column "text"; it has id, kind, body'),
        ("a.csv", "", "it has none"),
        ("a.csv", "text,text\na,b\n", "2 columns"),
        ("a.csv", "text,text_en\na,b\n", "already"),
        ("a.csv", "id,text\n1,a\n2,a, b\n", "line 3: 3 cells"),
        ("a.csv", 'id,text\n1,"a\n2,b\n', "line 2: a quoted cell"),
        ("a.csv", 'id,text\n1,"a\n2,"b"\n', "line 2: a quoted cell"),
        ("a.jsonl", '{"body": "a"}\n', "it has body"),
        ("a.jsonl", '{"text": "a"}\n{"text": ["a"]}\n', "line 2.*not text"),
        ("a.jsonl", '{"text": "a"}\n{"text": "a\n', "line 2: not a JSON object"),
        ("a.jsonl", '{"text": "\\ud83d"}', "line 1.*surrogate"),
        ("a.parquet", "text\na\n", "cannot be read as Parquet"),
        ("a.docx", "", "for a table"),
    ],
)
def test_a_faulty_table_is_named_and_leaves_nothing(capitals, name, content, cause):
    with pytest.raises(TolkaError, match=cause):
        capitals(name, content)
    assert list(Path().iterdir()) == [Path(name)]


@pytest.mark.parametrize("kind", [pa.string(), pa.large_string(), pa.dictionary(pa.int32(), pa.string())])
def test_parquet_keeps_its_types_metadata_and_compression(translator, kind):
    columns = {
        "id": [2**62 + 1, None, 3],
        "text": pa.array([WATER, None, ""], kind),
        "price": [decimal.Decimal("1.10"), None, None],
        "at": pa.array([1, 2, None], pa.timestamp("ns", "Asia/Tokyo")),
        "nested": [[{"a": b"\xff"}], [], None],
    }
    pq.write_table(pa.table(columns, metadata={"by": "me"}), "a.parquet", row_group_size=2, compression="zstd")
    translator.translate_file("a.parquet", "b.parquet", column="text", review="review.tsv")
    source, output = pq.read_table("a.parquet"), pq.read_table("b.parquet")
    assert output.drop_columns("text_en").equals(source, check_metadata=True)
    assert output.columns[-1].to_pylist() == ["I want water.", None, ""]
    assert pq.read_metadata("b.parquet").row_group(1).column(5).compression == "ZSTD"
    assert [row["place"] for row in review("review.tsv")] == ["row 1"]
    with pytest.raises(TolkaError, match="int64, not text"):
        translator.translate_file("a.parquet", "c.parquet", column="id")


@pytest.mark.parametrize(("unit", "value"), [("us", datetime.datetime(9999, 12, 31)), ("ns", 1_000_000_001)])
def test_the_old_timestamps_of_parquet_keep_their_range_and_their_digits(translator, unit, value):
    times = pa.array([value], pa.timestamp(unit))
    pq.write_table(pa.table({"at": times, "text": [WATER]}), "a.parquet", flavor="spark", store_schema=False)
    translator.translate_file("a.parquet", "b.parquet", column="text")
    assert pq.read_table("b.parquet", coerce_int96_timestamp_unit=unit)["at"][0] == times[0]


def test_a_folder_of_tables_gzipped_or_not_is_done_once(translator):
    write({"in/a.csv": f"text\n{WATER}\n", "in/notes.txt": WATER})
    Path("in/b.jsonl.gz").write_bytes(gzip.compress(json.dumps({"text": COFFEE}).encode()))
    pq.write_table(pa.table({"text": pa.array([], pa.string())}), "in/c.parquet")
    assert len(translator.translate_file("in", "out", column="text").written) == 3
    assert sorted(path.name for path in Path("out").iterdir()) == ["a.csv", "b.jsonl.gz", "c.parquet"]
    assert json.loads(gzip.decompress(Path("out/b.jsonl.gz").read_bytes()))["text_en"] == "We do not want coffee."
    assert pq.read_table("out/c.parquet").column_names == ["text", "text_en"]
    before = everything()
    assert len(translator.translate_file("in", "out", column="text").unchanged) == 3 and everything() == before


def test_the_names_must_fit(translator):
    write({"a.csv": "text\n"})
    for output, options, cause in ("b.csv", {}, "column"), ("b.parquet", {"column": "text"}, r"in \.csv"):
        with pytest.raises(TolkaError, match=cause):
            translator.translate_file("a.csv", output, **options)


def test_a_pipe_is_answered_row_by_row(demo_model):
    command = [sys.executable, "-m", "tolka", "translate", demo_model, "--column", "text"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        for row, added in [("id,text", "text_en"), (f"1,{WATER}", "I want water.")]:
            print(row, file=process.stdin, flush=True)
            assert process.stdout.readline() == f"{row},{added}\n"
    assert process.returncode == 0
