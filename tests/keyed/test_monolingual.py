import json
import random

import javaproperties
import pytest
import yaml
from documents.stand_ins import backwards, identity, marked, saying, upper

from tolka.corpus.keyed.reading import dialect_of
from tolka.corpus.reading import open_corpus
from tolka.errors import TolkaError

SAMPLES = {
    ".json": """// top
{ "a": "«one»",  /* c */
\t"n": [1.50, "«two»", null, {}], "b": {"«»c": "«é three»" , "d": true},
  // do not translate
  "e": "four"
}""",
    ".arb": '{"@@locale": "de", "a": "«one»", "@a": {"description": "b", "placeholders": {"n": {"type": "x"}}}}\r\n',
    ".yml": """# top
---
a: «one»   # c
b: &x
  c: '«it''s»'
  d: [«two», 3, {e: «four»}]

  f: |-
    «five»

  g: >
    «six»
h: *x
i:
- «seven»
- j: "«eight»"
  k: true
l: :symbol
m:
n: !!str «nine»
o: ten # NOI18N
""",
    ".xml": """<?xml version="1.0" encoding="utf-8"?>
<!DOCTYPE resources [<!ENTITY app "A > B">]>
<resources xmlns:xliff="urn:oasis:names:tc:xliff:document:1.2">
    <!-- <string name="x">c</string> -->
    <string name="a" translatable="false">one</string>
    <string name='b'>«it\\'s» <b>«two»</b> &app; <xliff:g id="n" example="a>b">%1$s files</xliff:g></string>
    <string name="c"><![CDATA[«three» & «four»]]></string>
    <string name="d">@string/b</string>
    <color name="e">red</color>
    <string-array name="f"><item>«five»</item></string-array>
</resources>
""",
    ".strings": '/* a */\r\n\r\n// c\r\n"a" = "«b \\"c\\"»"; // d\r\nb="«e»" ;\r\n/* Do not translate. */\r\nc = d;',
    ".properties": "# top\n! c\na\\ b = «one»\nc:«two»\n  d «three»\ne\n",
}
READERS = {
    ".json": ('{"k": "a"}', lambda text: json.loads(text)["k"]),
    ".properties": ("k a", lambda text: javaproperties.loads(text)["k"]),
    ".strings": ('"k";', None),
    ".xml": ('<resources><string name="k">a</string></resources>', None),
}
YAML_VALUES = ["a", "'a'", '"a"', "|-\n  a", ">-\n  a", "[a]"]


@pytest.mark.parametrize("suffix", SAMPLES)
def test_only_the_messages_change(translated, suffix):
    source, expected = marked(SAMPLES[suffix])
    assert translated(suffix, source, identity) == source
    assert translated(suffix, source, upper) == expected
    assert translated(suffix, source, backwards, earlier=expected) == expected


def awkward_texts():
    rng = random.Random(0)
    signs = [*"\\\"'#:=&<>@?%-[]{},|*!`é😀\t\n\u2028", "  ", ": ", " #", "]]>", "\\u00", "a", "no", "1", "\n  "]
    return [text for _ in range(40) if (text := "".join(rng.choices(signs, k=rng.randint(1, 5))).strip())]


@pytest.mark.parametrize("suffix", READERS)
def test_any_text_reads_back(translated, suffix):
    source, read = READERS[suffix]
    for text in awkward_texts():
        result = translated(suffix, source, saying(text))
        assert dialect_of(suffix).parse(result, "").children[0].text == text
        assert not read or read(result) == text


@pytest.mark.parametrize("value", YAML_VALUES)
def test_any_text_reads_back_from_yaml(translated, value):
    for text in awkward_texts():
        result = yaml.safe_load(translated(".yml", f"k: {value}\nn: 1\n", saying(text)))
        assert result == {"k": [text] if value == "[a]" else text, "n": 1}


def test_android_text_is_what_the_phone_shows(translated):
    translated(
        ".xml", '<resources><string name="a">\n a\n  b "c  d\'s" \\u00e9\\n&lt;e&#33; </string></resources>', upper
    )
    assert translated.messages[0].text == "a b c  d's é\n<e!"


@pytest.mark.parametrize(("source", "expected"), [("a=b", b"a=T\\u00fcr"), ("#é\na=b", "#é\na=Tür".encode())])
def test_properties_stay_in_an_encoding_that_java_reads(translated, source, expected):
    assert translated(".properties", source.encode(), saying("Tür")) == expected


@pytest.mark.parametrize(
    "source",
    [
        '{"k": {"message": "«a»", "description": "b", "placeholders": {"n": {"content": "c"}}}}',
        '{"k": {"defaultMessage": "«a»", "description": "b"}}',
    ],
)
def test_notes_for_translators_stay(translated, source):
    assert translated(".json", marked(source)[0], upper) == marked(source)[1]


@pytest.mark.parametrize(
    ("suffix", "whole", "form", "separator"),
    [
        (".json", "{%s}", '"n_{}": "{}"', ","),
        (".yml", "n:%s\n", "\n  {}: {}", ""),
        (".xml", '<resources><plurals name="n">%s</plurals></resources>', '<item quantity="{}">{}</item>', ""),
    ],
)
@pytest.mark.parametrize(
    ("language", "forms", "counts"),
    [
        ("ja", "other:P", [5]),
        ("de", "one:S other:P", [1, 5]),
        ("ru", "one:S few:P many:P other:P", [1, 2, 5]),
        ("aym", "one:S other:P", [1, 5]),
    ],
)
def test_plurals_follow_the_target(translated, suffix, whole, form, separator, language, forms, counts):
    def file(forms, word):
        return whole % separator.join(form.format(*f"{each} %{word}".split(":")) for each in forms.split())

    assert translated(suffix, file("one:s other:p", "count"), upper, language) == file(forms, "COUNT")
    assert [message.count for message in translated.messages] == counts


@pytest.mark.parametrize(
    ("suffix", "source", "earlier", "expected"),
    [
        (
            ".json",
            '{\n "a": "a",\n "b": {"c": "c", "d": "d"},\n "e": "e"\n}',
            '{\n "x": "own",\n "b": {"c": "mine"},\n "e": ""\n}',
            '{\n "a": "A",\n "x": "own",\n "b": {"c": "mine", "d": "D"},\n "e": "E"\n}',
        ),
        (
            ".yml",
            "en:\n  a: a\n  b:\n    c: |\n      c\n  l: [x, y]\n",
            "# mine\nde:\n    # why\n    a: meins # so\n    l: [iks]\n",
            "# mine\nde:\n    # why\n    a: meins # so\n    b:\n      c: |\n        C\n    l: [iks, Y]\n",
        ),
        (".yml", "en:\n  a: a\n", "", "de:\n  a: A\n"),
        (
            ".xml",
            '<resources>\n <string name="n" translatable="false">n</string>\n <string name="a">a</string>'
            '\n <string name="b">b</string>\n</resources>',
            '<resources>\n <!-- why -->\n <string name="b">mine</string>\n <string name="a"/>\n</resources>',
            '<resources>\n <!-- why -->\n <string name="b">mine</string>\n <string name="a">A</string>\n</resources>',
        ),
        (".properties", "# en\n\na=a\nb=b", "# de\n\nb : mine\n", "# de\n\na=A\nb : mine\n"),
        (".strings", 'a="a";\nb="b";', 'a="a";\nb="b";', 'a="A";\nb="B";'),
    ],
)
def test_an_earlier_output_is_edited_where_it_stands(translated, suffix, source, earlier, expected):
    assert translated(suffix, source, upper, earlier=earlier) == expected


@pytest.mark.parametrize(
    ("suffix", "source", "message"),
    [
        (".json", '{"a": "b"\n"c": "d"}', "line 2: not valid JSON"),
        (".json", '{"a": "b"}\n{"a": "c"}', "line 2: expected one JSON"),
        (".json", '{"a": "\\ud800"}', "surrogate"),
        (".json", "[" * 500, "nested"),
        (".json", "", "not valid JSON"),
        (".yml", "a: b\nc: [", "line 2: not valid YAML"),
        (".yml", "a: b\n---\nc: d", "expected one YAML"),
        (".yml", "[" * 500, "nested"),
        (".xml", "<resources>\n<string></resources>", "line 2: not readable as XML"),
        (".xml", "<project><a>b</a></project>", "cannot be translated"),
        (".strings", 'a = b;\n"c" = "d"\n', "line 2: expected"),
        (".properties", "a=b\nc=\\uXYZ", "line 2"),
    ],
)
def test_refusals(translated, suffix, source, message):
    with pytest.raises(TolkaError, match=message):
        translated(suffix, source, upper)


@pytest.mark.parametrize("suffix", SAMPLES)
@pytest.mark.parametrize("names", ["app_en app_de", "values-en/strings values-de/strings"])
def test_two_files_are_a_corpus(tmp_path, suffix, names):
    paths = [tmp_path / f"{name}{suffix}" for name in names.split()]
    for path, text in zip(paths, marked(SAMPLES[suffix]), strict=True):
        path.parent.mkdir(exist_ok=True)
        path.write_text(text, encoding="utf-8", newline="")
    pairs = list(corpus := open_corpus(paths, "de"))
    assert corpus.target_language == "en" and pairs
    assert all(pair.source.lower() == pair.target != pair.source for pair in pairs)
    with pytest.raises(TolkaError, match="no file of their translations"):
        open_corpus(paths[:1])


def test_real_files_keep_every_byte_and_pair_up(shared, translated):
    for source in sorted((shared / "data" / "app-strings").glob("*.en.*")):
        assert translated(source.suffix, source.read_bytes(), identity) == source.read_bytes()
        corpus = open_corpus([source, source.with_name(source.name.replace(".en.", ".de."))])
        assert corpus.target_language == "de" and sum(bool(pair.target) for pair in corpus) > 50
