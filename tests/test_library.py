"""What a program meets: signatures, data as it comes from tables, and the list of public names."""

import inspect
import math
import pkgutil
import re
import weakref
from pathlib import Path
from typing import get_type_hints

import numpy as np
import pandas as pd
import pytest

import tolka
from tolka import TolkaError, Translator
from tolka.cli.translate import translate as command
from tolka.settings import Loading, SearchOptions, SearchSettings

ROOT = Path(__file__).parents[1]
API = (ROOT / "docs" / "api.md").read_text(encoding="utf-8")
LISTED = re.findall(r"`(tolka(?:\.\w+)+)", API)
BREAD, WANT = "Ogia nahi dut.", "I want bread."
TABLE = pd.DataFrame({"eu": [BREAD, None], "en": [WANT, "No."]}, index=[7, 3])


@pytest.fixture(scope="module")
def translator(demo_model):
    return tolka.load(demo_model, threads=1, device="cpu")


@pytest.mark.parametrize("name", ["translate", "translations", "inspect", "translate_file"])
def test_every_setting_of_the_search_is_named_and_typed(name):
    parameters = inspect.signature(getattr(Translator, name)).parameters
    assert not any(each.kind is each.VAR_KEYWORD for each in parameters.values())
    wanted = {name: get_type_hints(SearchSettings)[name] | None for name in SearchSettings.model_fields}
    assert {name: parameters[name].annotation for name in wanted} == wanted == get_type_hints(SearchOptions)


def test_load_and_translate_file_take_what_the_command_does():
    parameters = inspect.signature(tolka.load).parameters
    assert {name: parameters[name].default for name in Loading.model_fields} == Loading().model_dump()
    assert all(parameters[name].annotation == Loading.model_fields[name].annotation for name in ("precision", "device"))
    options = inspect.signature(command).parameters.keys() - {"model", "others", "loading", "files", "search"}
    assert options <= inspect.signature(Translator.translate_file).parameters.keys()


def test_the_page_lists_what_is_public_and_nothing_else():
    assert all(pkgutil.resolve_name(name) for name in LISTED)
    assert {f"tolka.{name}" for name in tolka.__all__} <= set(LISTED)
    internal = {"ONE", "SCORED_TOGETHER", "engine", "model", "models", "read", "require_text", "routed"}
    members = {name for name in vars(Translator) if name[0] != "_"} - internal
    assert members == set(re.findall(r"^\| `\.(\w+)", API, re.MULTILINE))
    pages = [ROOT / "README.md", *(ROOT / "docs").glob("*.md"), *(ROOT / "notebooks").glob("*.ipynb")]
    imports = re.findall(r"from (tolka[\w.]*) import ([\w, ]+)", "".join(each.read_text("utf-8") for each in pages))
    used = {f"{module}.{name.strip()}" for module, names in imports for name in names.split(",")}
    assert {name for name in used if not any(f"{each}.".startswith(f"{name}.") for each in LISTED)} == set()


@pytest.mark.parametrize("missing", [None, math.nan, np.float64("nan"), pd.NA, pd.NaT])
def test_a_missing_value_is_passed_through_or_named(translator, missing):
    first, second = translator.translate([missing, BREAD])
    assert first is missing is translator.translate(missing) and second == translator.translate(BREAD)
    for call, place in [
        (lambda: translator.translations([BREAD, missing]), r"texts\[1\]"),
        (lambda: translator.score([(BREAD, WANT), (missing, WANT)]), r"source of pairs\[1\]"),
        (lambda: translator.score([(BREAD, missing)]), r"translation of pairs\[0\]"),
        (lambda: translator.translate(BREAD, glossary={"ogia": missing}), "translation of 'ogia'"),
        (lambda: translator.translate(BREAD, glossary={missing: "bread"}), "source for 'bread'"),
        (lambda: translator.translate(BREAD, memory={BREAD: missing}), "memory's translation"),
    ]:
        with pytest.raises(TolkaError, match=f"{place}.* is missing"):
            call()


def test_columns_and_generators_are_read_as_lists(translator):
    wanted = translator.translate(BREAD)
    assert list(TABLE.assign(new=translator.translate(TABLE["eu"]))["new"].fillna("-")) == [wanted, "-"]
    assert translator.translate(np.array([BREAD])) == translator.translate(iter([BREAD])) == [wanted]
    assert translator.score(TABLE.dropna().to_numpy()) == translator.score([(BREAD, WANT)])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda each: each.translate(TABLE), "one of its columns"),
        (lambda each: each.translations({"title": BREAD}), r"\.values\(\)"),
        (lambda each: each.translate([BREAD, 5]), r"texts\[1\] must be text, not int"),
        (lambda each: each.translate(BREAD.encode()), "not bytes"),
        (lambda each: each.translate(Path("a.txt")), "translate_file"),
        (lambda each: each.score(TABLE), "zip"),
        (lambda each: each.score({"eu": "en"}), "items"),
        (lambda each: each.score(("eu", "en")), r"pairs\[0\] is not"),
        (lambda each: each.translate(BREAD, glossary=TABLE), "a file or a dict"),
        (lambda each: each.translate(BREAD, memory=TABLE["eu"]), "a file or a dict"),
        (lambda each: each.translate(BREAD, sample=True, temperature=1e-30), "`temperature` must be .* `beam=1`"),
        (lambda each: each.translate(BREAD, sample=True, temperature=math.nan), "finite"),
        (lambda each: each.translate(BREAD, seed=1), "only with `sample=True`"),
    ],
)
def test_a_mistake_is_named(translator, call, message):
    with pytest.raises(TolkaError, match=message):
        call(translator)


@pytest.mark.parametrize("precision", ["auto", "float32"])
def test_closing_frees_the_model(demo_model, precision):
    with tolka.load(demo_model, threads=1, device="cpu", precision=precision) as translator:
        assert repr(translator) == f"<Translator {str(demo_model)!r}: eu to en; {translator.engine.precision} on cpu>"
        assert translator.translate(BREAD)
        assert translator.parameter_count == sum(each.numel() for each in translator.network.parameters())
        held = [weakref.ref(each) for each in (translator.engine.model, translator.model, translator.network)]
    assert [each() for each in held] == [None] * 3 and repr(translator) == "<Translator, closed>"
    with pytest.raises(TolkaError, match="closed"):
        translator.translate(BREAD)


def test_a_glossary_and_a_memory_are_read_in_a_given_encoding(translator, tmp_path):
    (path := tmp_path / "pairs.tsv").write_bytes("eu\ten\nogia\tхлеб\n".encode("koi8-r"))
    assert translator.memory(path, encoding="koi8-r").exact("ogia").target == "хлеб"
    assert next(translator.glossary(path, encoding="koi8-r").find("ogia", "eu")).choices == ["хлеб"]
