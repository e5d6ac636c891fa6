"""A column of Parquet through one process, and through Ray Data on the same cores.

    python benchmarks/pipelines.py MODEL TEXT [--to de] [--rows 20000] [--cores 2]

The rows are the first lines of TEXT. Ray's time includes starting its workers and loading the model, but not starting
the cluster. Run it on an idle machine.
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

ROWS_PER_BLOCK = 1024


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
        started = time.perf_counter()
        translator = tolka.load(model, threads=given.cores, device="cpu")
        outcome = translator.translate_file(work / "source.parquet", work / "one.parquet", given.to, column="text")
        alone = time.perf_counter() - started
        sentences = outcome.tally.sentences
        print(f"{len(texts):,} rows, {sentences:,} sentences, {given.cores} cores")
        print(f"one process  {alone:7.1f} s  {sentences / alone:8.1f} sentences/s")

        with local_cluster(given.cores) as ray:
            from tolka.ray import translate

            started = time.perf_counter()
            dataset = ray.data.read_parquet(work / "source.parquet").repartition(
                target_num_rows_per_block=ROWS_PER_BLOCK
            )
            translate(dataset, model, "text", given.to).write_parquet(work / "ray")
            shared = time.perf_counter() - started
        print(f"Ray Data     {shared:7.1f} s  {sentences / shared:8.1f} sentences/s  {alone / shared:.0%}")
        is_same = pq.read_table(work / "ray").sort_by("id").equals(pq.read_table(work / "one.parquet"))
        print("the same rows" if is_same else "THE ROWS DIFFER")


if __name__ == "__main__":
    main()
