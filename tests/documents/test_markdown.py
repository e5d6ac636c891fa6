import random

import pytest
from documents.stand_ins import backwards, hostile, identity, saying, stand_in, upper
from markdown_it import MarkdownIt

from tolka.errors import TolkaError

# What is in «» is prose.
TEXT = """---
title: front matter
---
# «Café menu» {#menu}

«Setext»
------

> [!NOTE]
> «Some» **«bold» _«and»_** «text with» `code` «and»
> «a» [«link»](http://a.b/c "title"), <http://x.y> «too».

- [x] «Done» ![«a» *«cat»*](cat.png) «here»[^note]
- «Press» <kbd>Ctrl *c*</kbd> «or» <b>«this»</b>  
  «Then stop».

      indented code
1. «An» \\*«escape»\\* «and» $x+y$

```python
print("code")
```

| «Name» | «Size» |
|:-------|-------:|
| «a» \\| «b» | 12 |

<div align="center">
  <img alt="«Logo»" src="a.png"> «Raw text»
</div>

<!-- comment -->

***

[^note]: «A footnote».

[label]: http://a.b "title"
"""  # noqa: W291
PARTS = TEXT.replace("»", "«").split("«")


def outline(text):
    tokens = MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(text)
    inline = [child.type for token in tokens for child in token.children or []]
    return [token.type for token in tokens], sorted(kind for kind in inline if kind not in ("text", "softbreak"))


def test_only_prose_changes(translated):
    assert translated(".md", "".join(PARTS), identity) == "".join(PARTS)
    expected = "".join(part.upper() if index % 2 else part for index, part in enumerate(PARTS))
    assert translated(".md", "".join(PARTS), upper) == expected


@pytest.mark.parametrize("translate", [hostile, backwards])
def test_structure_survives(translated, translate):
    text = "".join(PARTS)
    assert outline(translated(".md", text, translate)) == outline(text)


def test_generated_punctuation_is_never_markup(translated):
    rng = random.Random(0)
    signs = [*"*_`[]()<>#-+=|~!&;:\\$. ", " ", " ", "a", "1", "1.", "---", "&amp;", "<b>"]
    text = "one two\nthree four\n\n# five\n\n- six\n\n| seven |\n|-|\n"
    for _ in range(150):
        output = "".join(rng.choices(signs, k=rng.randint(1, 7)))
        assert outline(translated(".md", text, saying(output))) == outline(text), output


def test_shortcut_links_keep_their_target(translated):
    result = translated(".md", "See [docs] and [faq][].\n\n[docs]: /d\n[faq]: /f\n", stand_in(lambda word: word[::-1]))
    assert result.startswith("eeS [scod][docs] dna [qaf][faq].\n")


def test_emphasis_that_would_not_parse_becomes_html(translated):
    assert translated(".md", "aa _bb_ cc", saying("甲乙丙")) == "甲<em>乙</em>丙"


def test_bare_links_and_names_are_not_escaped(translated):
    text = "at http://a.b/~c/_d_e for snake_case & $5"
    assert translated(".md", "words", saying(text)) == text


def test_deep_nesting_is_refused(translated):
    with pytest.raises(TolkaError, match=r"line 3: .*nested"):
        translated(".md", "a\n\n" + "> " * 5000 + "b", upper)
