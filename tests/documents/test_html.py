import lxml.html
import pytest
from documents.stand_ins import backwards, hostile, identity, marked, saying, stand_in, upper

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
    before, after = marked(PAGE)
    assert translate_html(before, identity) == before
    assert translate_html(before, upper) == after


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


def sources(markup):
    translate = stand_in()
    translate_html(markup, translate)
    return [text for texts, _ in translate.calls for text in texts]


@pytest.mark.parametrize(
    "formula",
    ["10<sup>6</sup>", "2.5<sup>n</sup>", "km<sup>2</sup>", "H<sub>2</sub>SO<sub>4</sub>", "<b>7</b><sup>2</sup>"],
)
def test_an_exponent_stays_on_its_base(formula):
    assert sources(f"over {formula} here") == ["over \ufffc here"]
    assert translate_html(f"over {formula} here", backwards) == f"here {formula} over"


def test_footnotes_and_ordinals_leave_their_words_to_be_translated():
    assert sources("a cat<sup>1</sup> is<sup>2</sup> on the 1<sup>st</sup>") == ["a cat\ufffc is\ufffc on the 1st"]
    assert translate_html("the 1<sup>st</sup>", saying("der 1. Tag")).count("<sup></sup>") == 1


def test_a_footnotes_sign_after_a_full_stop_stays_there():
    page = "One two.<sup><a>[1]</a></sup><img> Three etc.<sup>2</sup> and four.<sup>some words</sup> Five.<img>"
    assert sorted(sources(page)) == ["One two.", "Three etc.\ufffc and four.some words Five."]


def test_an_option_submits_what_it_did():
    page = '<select><option>Small  "one"<option label="big">Big</option><option value=m>Middle<option>42</select>'
    assert translate_html(page, identity) == page
    assert translate_html(page, upper) == (
        '<select><option value="Small &quot;one&quot;">SMALL "ONE"<option value="Big" label="BIG">BIG</option>'
        "<option value=m>MIDDLE<option>42</select>"
    )


@pytest.mark.parametrize(
    "page",
    [
        "<table><thead translate=no><tr><th><div>kept<tbody><tr><td>«a chair»<td translate=no>kept<tr><td>«b»</table>",
        "<p translate=no>kept <span translate=yes>«a shop»</span> kept</p>«after»",
        "<div translate=no><p translate=yes>«one»<p>kept</div>«two»",
        "<head translate=no><title>kept</title><body>«text»",
        "<ul><li translate=no>kept<ul><li>kept</ul><li>«item»</ul>",
        '«Look at» <a href="x"><span>https://</span><span>example.org/green</span></a> «today»',
        "<p><a>@<span>someone</span></a></p>",
        '<p title="{{ page.title }}">{% if a < b %}«Hello» {{ user | f: "x y" }}{% else %}«Bye»{% endif %}',
    ],
)
def test_what_is_not_prose_stays(page):
    before, after = marked(page)
    assert translate_html(before, upper) == after


def test_custom_elements_are_inline_unless_they_stand_in_a_row():
    assert sources("We love <x-em>green</x-em> tea.") == ["We love green tea."]
    assert sources("<x-tab>One</x-tab> <x-tab>Two</x-tab>") == ["One", "Two"]


@pytest.mark.parametrize(
    ("page", "language", "expected"),
    [
        ('<html lang="en" dir="ltr"><p dir="ltr">a', "ar", '<html lang="ar" dir="rtl"><p dir="rtl">A'),
        ("<html><p>a<pre>b</pre>", "he", '<html dir="rtl"><p>A<pre dir="ltr">b</pre>'),
        ("<p>a <bdo dir=ltr>b</bdo></p><p dir=auto>c", "ckb", '<p dir="rtl">A <bdo dir=ltr>B</bdo></p><p dir=auto>C'),
        ('<html dir="rtl">a', "de", '<html dir="ltr">A'),
        ("<html>a", "az", "<html>A"),
    ],
)
def test_the_direction_follows_the_target(page, language, expected):
    assert translate_html(page, upper, language) == expected


def test_a_quotation_in_a_third_language_stays(translated):
    page = '<p lang="en-GB">say <i lang="fr">bonjour</i></p>'
    assert translated(".html", page, upper, source_language="en") == '<p lang="de">SAY <i lang="fr">bonjour</i></p>'


@pytest.mark.parametrize(("label", "encoding"), [("iso-8859-9", "cp1254"), ("latin1", "cp1252"), ("gb2312", "gbk")])
def test_labels_mean_what_they_do_to_browsers(translated, label, encoding):
    text = {"cp1254": "“Bugün” ışık", "cp1252": "“5 €” é", "gbk": "镕 你好"}[encoding]
    page = f"<meta charset={label}><p>{text}".encode(encoding)
    assert translated(".html", page, identity).decode() == f"<meta charset=utf-8><p>{text}"
