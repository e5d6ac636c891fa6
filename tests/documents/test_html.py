import lxml.html
import pytest
from documents.stand_ins import hostile, identity, saying, upper

from tolka.documents import translate_html
from tolka.errors import TolkaError

# What is in «» is prose.
PAGE = """<!DOCTYPE html>
<HTML><head><meta charset=utf-8><title>«A page»</title>
<meta name="description" content="«About cats»"><meta name=viewport content="width=device-width">
<style>p > a { content: "text" }</style><script>if (a < b) write("<p>text</p>")</script></head>
<body><!-- a comment -->
<p class='x' title='«A hint»'>
  «Press» <kbd>Enter</kbd> «or see» <a href="/a?b=1&amp;c">«the» <em>«help»</em></a>.
<p translate=no>Brand name<p>«Next» <img src=a.png alt="«A cat»"> <span class="notranslate">Acme <b>Ltd</b></span>
<ul><li translate="no">kept<li>«changed»</ul>
<div translate=no>kept <div>too</div><p translate=yes>«again»</p> kept</div>
<pre>some <b>code</b></pre><textarea placeholder="«Type here»">typed text</textarea>
<input type=submit value="«Send»"><input name=q value="query"><svg><text>label</text></svg>
</body></HTML>
"""


def test_only_prose_changes():
    parts = PAGE.replace("»", "«").split("«")
    assert translate_html("".join(parts), identity) == "".join(parts)
    expected = "".join(part.upper() if index % 2 else part for index, part in enumerate(parts))
    assert translate_html("".join(parts), upper) == expected


def test_model_output_is_never_markup():
    def outline(page):
        return [(element.tag, element.keys()) for element in lxml.html.fromstring(page).iter()]

    page = PAGE + "<p title=bare>x</p>"
    assert outline(translate_html(page, hostile)) == outline(page)


def test_entities_are_text():
    assert translate_html("caf&eacute; &amp; AT&T", upper) == "CAFÉ &amp; AT&amp;T"


@pytest.mark.parametrize("encoding", ["iso-8859-2", "utf-8", "utf-16"])
def test_the_declared_charset_and_language_stay_true(translated, encoding):
    page = '<html lang="pl"><meta http-equiv=Content-Type content="text/html; charset=ISO-8859-2">\r\n<p>są'
    result = translated(".html", page.encode(encoding), upper).decode("utf-8-sig")
    assert result == '<html lang="de"><meta http-equiv=Content-Type content="text/html; charset=utf-8">\r\n<p>SĄ'


def test_a_page_without_a_charset_gets_a_byte_order_mark(translated):
    assert translated(".html", "<body>size", saying("Größe")) == "\ufeff<body>Größe"


@pytest.mark.parametrize(
    ("markup", "message"),
    [("<p>\n<!-- open", "line 2: .*never ends"), ("\n" + "<a " * 20000, "line 2"), ("<div>" * 300, "nested")],
    ids=["comment", "tag", "depth"],
)
def test_refusals(markup, message):
    with pytest.raises(TolkaError, match=message):
        translate_html(markup, upper)
