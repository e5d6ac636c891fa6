import random
import re

import markdown
import pytest
import yaml
from documents.stand_ins import backwards, hostile, identity, marked, saying, stand_in, upper
from markdown_it import MarkdownIt

from tolka.errors import TolkaError

# What is in «» is prose.
TEXT = """---
id: front matter
title: «A title»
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
SITE = """import Tabs from '@theme/Tabs';
import {
  a, b
} from "./c";

export const Box = ({children}) => {
  const a = "some words";

  return <b>{children}</b>;
};

[TOC]

«See» [«the guide»]({{ site.url }}/help/start) «by» {{ page.author | default: "no one" }} «now».
{: .lead }

!!! note "«Before you» `dig`"
    «Keep the roots»
    «wet».

    ???+ tip inline end

        - «Autumn is best».

                some code

=== "«Clay»"

    ```python
    !!! note "in code"
    ```
    «Add some sand».

1. «A step»

    !!! warning ""
        «Nested in a list».

:::danger «Deep water»
«The pond is deep».
:::

::::tip[«A» **«title»**]{.wide}
«Text»
::::

::: my.module
    options:
      show: true

/// note | «A block»
«Its text»
///

/// html | div.result
«A result»
///

> [!tip]- «A callout»
> «See» [«this»](a): «it works»!

[«Order»](shop.md){ .button } :smile: «or» ++ctrl+a++ «or» ![«a tree»](t.png){ width="30" } «here»

--8<-- "parts/prices.md"

«It is US$7 for a bag and 8$ for a box, $5 or $6», $a_b$ «and» \\(x^2\\) «too».

$$
some math
$$

«A» ==«marked»== «word», [«a class»][my.Class], [«small»]{.caps} «and a note»[^elsewhere].

{% if user %}
«Hello» {% if a %}«you»{% else %}«all»{% endif %}
{% endif %}
{% highlight ruby %}
puts "code"

more code
{% endhighlight %}
{{< figure src="a.png" >}}

| «Name» | «Size» |
|---|---|
{% for row in rows %}
| {{ row.name }} | «about» {{ row.size }} |
| «last» | «row» |
{% endfor %}

<Tabs groupId="os" values={[{label: 'a > b'}]}>
  <TabItem value="apple" label="«Apple»">
    «An» **«indented»** «body».

    ```js
    let a

    let b
    ```
    «With» <Badge color={{a: 1}}>«a badge»</Badge> «and» <Icon name="x" /> «inside».
  </TabItem>
</Tabs>

    plain code

<div class="cards" markdown>
«Some» *«markdown»*
</div>

<div translate="no">

Kept *as it is*

</div>

«Term»
:   «Its definition»

*[HTML]: Hyper Text
"""
MDX = """«Hello» {props.name}, «and welcome» {/* a comment */}

<details>
    <summary>«More»</summary>
        «Deeply» <span style={{color: 'red'}}>«indented»</span> «text», <kbd>Enter</kbd>.
</details>
"""


def outline(text):
    tokens = MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(text)
    inline = [child.type for token in tokens for child in token.children or []]
    return [token.type for token in tokens], sorted(kind for kind in inline if kind not in ("text", "softbreak"))


@pytest.mark.parametrize(
    ("suffix", "page"), [(".md", TEXT), (".md", SITE), (".mdx", MDX)], ids=["plain", "site", "mdx"]
)
def test_only_prose_changes(translated, suffix, page):
    before, after = marked(page)
    assert translated(suffix, before, identity) == before
    assert translated(suffix, before, upper) == after


def test_generated_mixtures_of_syntax_lose_nothing(translated):
    rng, parts = random.Random(0), re.findall(r"\s+|\S+", marked(TEXT + SITE + MDX + "é \ufffc")[0])
    for _ in range(80):
        starts = [rng.randrange(len(parts)) for _ in range(8)]
        page = "".join("".join(parts[start : start + rng.randint(1, 9)]) for start in starts)
        assert translated(rng.choice([".md", ".mdx"]), page, identity) == page


def test_attributes_stay_on_their_link(translated):
    assert translated(".md", "[one](a){ .b } two", backwards) == "two [one](a){ .b }"


@pytest.mark.parametrize("output", ["plain", "a: b # c", "yes", "'q' \"r\" \\", "- 1"])
@pytest.mark.parametrize("value", ["Some words", "'It''s'", ">\n  Two\n  lines\n"])
def test_front_matter_stays_valid(translated, value, output):
    result = translated(".md", f"---\ntitle: {value}\nslug: some words # why\n---\n", saying(output))
    assert yaml.safe_load(result.strip("-\n")) == {"title": output, "slug": "some words"}
    assert result.endswith("slug: some words # why\n---\n")


def test_toml_front_matter(translated):
    before, after = marked('+++\ntitle = "«A title»"\nslug = "a b"\n[menu]\ntitle = "kept"\n+++\n«Text»\n')
    assert translated(".md", before, upper) == after


def test_links_to_headings_still_work(translated):
    page = "# Top\n\n[Go](#the-soil-1)\n\n## The soil\n\n## The soil\n\n## Own {#own}\n"
    assert translated(".md", page, saying("Boden")) == (
        '# Boden\n\n[Boden](#the-soil-1)\n\n## Boden\n\n## <a id="the-soil-1"></a>Boden\n\n## Boden {#own}\n'
    )


def test_a_sites_other_pages_may_link_to_any_section(translated):
    result = translated(
        ".md", "---\nid: a\n---\n# Top\n## Use `x.y`\n## Café & tea\n", stand_in(lambda word: word[::-1])
    )
    assert re.findall('id="(.*?)"', result) == ["use-xy", "café--tea", "cafe-tea"]


def test_python_markdown_finds_the_same_structure(translated):
    def tags(page):
        extensions = ["admonition", "attr_list", "def_list", "fenced_code", "md_in_html", "tables"]
        return sorted(re.findall(r"<(\w+)", markdown.markdown(page, extensions=extensions)))

    page = marked(SITE)[0]
    assert tags(translated(".md", page, stand_in(lambda word: word[::-1] + "x" * word.isalpha()))) == tags(page)


@pytest.mark.parametrize("translate", [hostile, backwards])
def test_structure_survives(translated, translate):
    text = marked(TEXT)[0].split("---\n", 2)[2]
    assert outline(translated(".md", text, translate)) == outline(text)


def test_generated_punctuation_is_never_markup(translated):
    rng = random.Random(0)
    signs = [*"*_`[]()<>#-+=|~!&;:\\$. ", " ", " ", "a", "1", "1.", "---", "&amp;", "<b>"]
    text = "one two\nthree four\n\n# five\n\n- six\n\n| seven |\n|-|\n"
    for _ in range(80):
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
