"""A column of Parquet through one process, and through Ray Data on the same cores.

    python benchmarks/pipelines.py MODEL TEXT [--to de] [--rows 20000] [--cores 2]

The rows are the first lines of TEXT. Ray's time includes starting its workers and loading the model, but not starting
the cluster, which has run one job before. Run it on an idle machine.
"""

import argparse
import itertools
import sys
import tempfile
import time
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

import tolka
from tolka.runtime.threads import usable_cores
from tolka.storage import hub
from tolka.text.decoding import read_lines

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from local_ray import local_cluster

ROWS_PER_BLOCK = 4096


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("model")
    parser.add_argument("text", type=Path)
    parser.add_argument("--to")
    parser.add_argument("--rows", type=int, default=20_000)
    parser.add_argument("--cores", type=int, default=usable_cores(None))
    given = parser.parse_args()
    texts = list(itertools.islice(itertools.cycle(read_lines(given.text)), given.rows))
    table = pa.table({"id": range(len(texts)), "text": texts})
    model = hub.find_folder(given.model, hub.is_complete, hub.download)  # the cluster has a home folder of its own
    tolka.load(model).warm_up()

    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        pq.write_table(table, work / "source.parquet")

        def alone():
            translator = tolka.load(model, threads=given.cores, device="cpu")
            translator.translate_file(work / "source.parquet", work / "one.parquet", given.to, column="text")

        def shared(rows, name):
            from tolka.ray import translate

            dataset = ray.data.read_parquet(work / rows).repartition(target_num_rows_per_block=ROWS_PER_BLOCK)
            translated = translate(dataset, model, "text", given.to, workers=given.cores)
            translated.write_parquet(work / name)

        times = {"one process": timed(alone)}
        with local_cluster(given.cores) as ray:
            pq.write_table(table[:1], work / "row.parquet")
            times["Ray, a first job of one row"] = timed(shared, "row.parquet", "row")
            times["Ray"] = timed(shared, "source.parquet", "ray")
        print(f"{len(texts):,} rows, {given.cores} cores")
        for name, seconds in times.items():
            print(f"{name:28} {seconds:7.1f} s")
        print(f"Ray has {times['one process'] / times['Ray']:.0%} of one process's speed")
        is_same = pq.read_table(work / "ray").sort_by("id").equals(pq.read_table(work / "one.parquet"))
        print("The rows are the same." if is_same else "THE ROWS DIFFER.")


def timed(work, *arguments):
    start = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - start


if __name__ == "__main__":
    main()
