"""How well models trained on Multi30k English to German copy names that they never saw, and read Title Case.

The names are real ones from newstest2014, put in the place of a person in Multi30k's sentences. Each model is measured
alone, and then as users get it, behind the safeguards. Prints a Markdown table.
"""

import itertools
from dataclasses import replace
from pathlib import Path
from typing import Literal

import cyclopts
import regex
import sacrebleu
from corpora import Pairs, load_task

from tolka.settings import Loading
from tolka.storage.locating import open_model
from tolka.translation.loading import translator_for
from tolka.translation.translator import Translator

FULL_NAME = regex.compile(r"(?<=[\p{Ll},] )\p{Lu}\p{Ll}{2,} \p{Lu}\p{Ll}{2,}(?:-\p{Lu}\p{Ll}+)?\b")
PERSON = regex.compile(r"\b(?:[Aa]n?|[Tt]he) (?:(?:young|little|old|older) )?(?:man|woman|boy|girl|child)\b(?!['-])")


def unseen_names(news: Pairs, train: Pairs) -> list[str]:
    """Names that the translator kept, of which no word is in the corpus. Each comes whole, then as a surname."""
    seen = set(regex.findall(r"\w+", " ".join(itertools.chain(*train)).lower()))
    kept = dict.fromkeys(name for source, target in news for name in FULL_NAME.findall(source) if name in target)
    unseen = [name for name in kept if seen.isdisjoint(regex.findall(r"\w+", name.lower()))]
    return [form for name in unseen for form in (name, name.split()[-1])]


def with_names(sources: list[str], names: list[str]) -> list[tuple[str, str]]:
    """Sentences, each with the name that stands for the last person in it."""
    people = [(source, found[-1]) for source in sources if (found := list(PERSON.finditer(source)))]
    return [
        (source[: person.start()] + name + source[person.end() :], name)
        for (source, person), name in zip(people, names, strict=False)
    ]


def title_case(text: str) -> str:
    return " ".join(word[:1].upper() + word[1:] for word in text.split(" "))


def measure(translator: Translator, pairs: Pairs, named: list[tuple[str, str]]) -> list[str]:
    sources, references = [source for source, _ in pairs], [[target for _, target in pairs]]
    plain, titled = translator.translate(sources), translator.translate(list(map(title_case, sources)))
    uncased = [sacrebleu.corpus_bleu(output, references, lowercase=True).score for output in (plain, titled)]
    outputs = translator.translate([source for source, _ in named])
    copied = sum(
        len(regex.findall(rf"(?<![\w-]){name}(?![\w-])", output)) == 1
        for (_, name), output in zip(named, outputs, strict=True)
    )
    bleu = sacrebleu.corpus_bleu(plain, references).score
    return [f"{bleu:.1f}", f"{copied / len(named):.1%} of {len(named)}", f"{uncased[0] - uncased[1]:.1f}"]


def main(data: Path, *models: Path, split: Literal["valid", "test"] = "test", threads: int | None = None) -> None:
    """The two splits have different names as well as different sentences."""
    task = load_task(data, "multi30k-de")
    pairs, names = getattr(task, split), unseen_names(load_task(data, "newstest-de").test, task.train)
    half = len(names) // 2
    named = with_names([source for source, _ in pairs], names[:half] if split == "valid" else names[half:])
    print("| Model | Safeguards | BLEU | Names copied | Uncased BLEU lost to Title Case |\n|---|---|---|---|---|")
    for path, safeguards in itertools.product(models, (False, True)):
        model = open_model(path)
        model = replace(model, description=model.description.model_copy(update={"safeguards": safeguards}))
        figures = measure(translator_for([model], Loading(threads=threads)), pairs, named)
        print("", path.name, "on" if safeguards else "off", *figures, "", sep=" | ", flush=True)


if __name__ == "__main__":
    cyclopts.run(main)
