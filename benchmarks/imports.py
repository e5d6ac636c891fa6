"""Published checkpoints against transformers: token ids, float32 logits and greedy output."""

from pathlib import Path

import cyclopts
import torch
import transformers
from corpora import load_task

import tolka
from tolka.models.layers.sequences import Sequences
from tolka.runtime.engine import Job
from tolka.settings import SearchSettings
from tolka.storage.locating import open_model

MODELS = ("google-t5/t5-base", "google/flan-t5-base", "facebook/bart-large-cnn")
PROMPT, STEPS = "translate English to German: ", 40
PLAIN = {"num_beams": 1, "no_repeat_ngram_size": 0, "min_length": 0, "forced_eos_token_id": None}


@torch.no_grad()
def compare(name: str, lines: list[str], sentences: int, threads: int) -> None:
    ours, tokenizer = open_model(name), transformers.AutoTokenizer.from_pretrained(name)
    direction = ours.direction("de" if ours.target_languages else None)
    sources = [direction.source_prefix + tokens for tokens in ours.vocabulary.source.encode_all(lines)]
    expected = tokenizer([PROMPT + line if ours.target_languages else line for line in lines]).input_ids
    same_ids = sum(a == b for a, b in zip(sources, expected, strict=True))

    theirs = transformers.AutoModelForSeq2SeqLM.from_pretrained(name, dtype=torch.float32)
    jobs = [
        Job(source, STEPS, opening=direction.opening) for source in sources[:: len(sources) // sentences][:sentences]
    ]
    found = tolka.load(name, precision="float32", threads=threads).engine.search(jobs, SearchSettings(beam=1))
    same_output, worst = 0, 0.0
    for job, (best, *_) in zip(jobs, found, strict=True):
        source = torch.tensor([job.source])
        whole = theirs.generate(source, max_new_tokens=STEPS + len(job.opening), **PLAIN)
        same_output += whole[0, 1 + len(job.opening) :].tolist() == best.tokens
        reference = theirs(source, decoder_input_ids=whole).logits[0]
        logits = ours.network.output(ours.network(Sequences.of([job.source]), Sequences.of(whole.tolist())))
        worst = max(worst, float((logits - reference).abs().max() / reference.abs().max()))
    print(
        f"{name}: the same ids for {same_ids:,} of {len(lines):,} lines; logits within {worst:.1e} of their scale; "
        f"the same greedy output for {same_output} of {len(jobs)}",
        flush=True,
    )


def main(data: Path, *models: str, sentences: int = 3, threads: int = 2) -> None:
    """The models are T5s and BARTs. Ids are compared on all of newstest2014, and the rest on `sentences` of it."""
    torch.set_num_threads(threads)
    lines = load_task(data, "newstest-de").sources
    for name in models or MODELS:
        compare(name, lines, sentences, threads)


if __name__ == "__main__":
    cyclopts.run(main)
