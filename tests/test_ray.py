import os
import signal
from importlib.util import find_spec

import pytest
from local_ray import local_cluster

import tolka
from tolka.corpus.phrasebook import phrasebook

pytestmark = [
    pytest.mark.skipif(not find_spec("ray"), reason="needs the extra 'ray'"),
    pytest.mark.filterwarnings("ignore::DeprecationWarning:ray"),
]


def test_every_row_comes_out_once_as_one_process_gives_it_though_a_worker_is_killed(demo_model, tmp_path, monkeypatch):
    texts = [source for source, _ in phrasebook(4200)[0]][:4200]
    texts[5:8] = None, "", "Здравствуйте, дорогие друзья."
    expected = tolka.load(demo_model, threads=1).translations([text or "" for text in texts], tokens=False, beam=2)
    with local_cluster(cpus=1) as ray:
        import pyarrow as pa
        import pyarrow.parquet as pq

        from tolka import ray as adapter

        class Doomed(adapter._Worker):
            """Notes each load. The first worker is killed with one batch delivered and the next translated."""

            def __init__(self, **options):
                super().__init__(**options)
                self.batches = 0
                with (tmp_path / f"{os.getpid()}.loads").open("a") as loads:
                    loads.write(f"{self._translator.engine.cores} ")

            def __call__(self, table):
                result, self.batches = super().__call__(table), self.batches + 1
                if self.batches == 2 and len(list(tmp_path.glob("*.loads"))) == 1:
                    os.kill(os.getpid(), getattr(signal, "SIGKILL", signal.SIGTERM))
                return result

        monkeypatch.setattr(adapter, "_Worker", Doomed)
        table = pa.table({"id": range(len(texts)), "text": texts})
        dataset = ray.data.from_arrow([table.slice(start, 1024) for start in range(0, len(texts), 1024)])
        for mistake, cause in ({"to": "de"}, "'de'"), ({"sample": True}, "sample"), ({"colour": 1}, "colour"):
            with pytest.raises(tolka.TolkaError, match=cause):
                adapter.translate(dataset, demo_model, "text", **mistake)
        translated = adapter.translate(dataset, demo_model, "text", flags_column="flags", beam=2)
        translated.write_parquet(tmp_path / "out")  # which needs a core, though the worker has the only one
        rows = pq.read_table(tmp_path / "out").to_pylist()

    assert sorted(rows, key=lambda row: row["id"]) == [
        {"id": number, "text": text, "text_en": None if text is None else result.text, "flags": result.flags}
        for number, (text, result) in enumerate(zip(texts, expected, strict=True))
    ]
    assert [path.read_text() for path in tmp_path.glob("*.loads")] == ["1 ", "1 "]
