import pytest
from documents.stand_ins import backwards, hostile, upper
from lxml import etree

from tolka.errors import TolkaError

REVIEW = 'state="needs-review-translation" state-qualifier="mt-suggestion"'


def version_1(units):
    return (
        '<xliff xmlns="urn:oasis:names:tc:xliff:document:1.2" version="1.2">\n'
        f'<file source-language="en" target-language="de"><body>{units}</body></file></xliff>'
    )


def version_2(units):
    return f'<xliff xmlns="urn:oasis:names:tc:xliff:document:2.0" version="2.0"><file id="f">{units}</file></xliff>'


@pytest.mark.parametrize(
    ("source", "target"),
    [
        ('a <g id="1">b c</g> <x id="2"/>', '<x id="2"/> <g id="1">c b</g> a'),
        ('<bpt id="1">{b}</bpt>a<ept id="1">{/b}</ept> b', 'b <bpt id="1">{b}</bpt>a<ept id="1">{/b}</ept>'),
        ('a <mrk mtype="protected">b c</mrk>', '<mrk mtype="protected">b c</mrk> a'),
    ],
)
def test_version_1_gets_targets_for_review(translated, source, target):
    unit = f'<trans-unit id="1"><source>{source}</source>%s<note>a note</note><!-- c --></trans-unit>'
    assert version_1(unit % f"<target {REVIEW}>{target}</target>") in translated(
        ".xlf", version_1(unit % ""), backwards
    )


def test_translated_and_locked_units_are_kept(translated):
    document = version_1(
        '<trans-unit id="1"><source>a</source><target>b</target></trans-unit>'
        '<group translate="no"><trans-unit id="2"><source>c</source></trans-unit></group>'
    )
    assert document in translated(".xlf", document, upper)


def test_only_the_empty_segments_are_filled(translated):
    segments = '<mrk mtype="seg" mid="1">{}</mrk> <mrk mtype="seg" mid="2">{}</mrk>'.format
    unit = f"<trans-unit><source>a. b.</source><seg-source>{segments('a.', 'b.')}</seg-source>%s</trans-unit>"
    assert segments("x", "B.") in translated(".xlf", version_1(unit % f"<target>{segments('x', '')}</target>"), upper)
    assert segments("A.", "B.") in translated(".xlf", version_1(unit % ""), upper)


def test_version_2(translated):
    source = '<source>a <pc id="1">b</pc> <sc id="2"/>c<ec startRef="2"/> <ph id="3"/></source>'
    document = version_2(f'<unit id="u"><segment>{source}</segment></unit>')
    result = translated(".xliff", document, backwards)
    assert 'trgLang="de"' in result
    target = '<target><ph id="3"/> <sc id="2"/>c<ec startRef="2"/> <pc id="1">b</pc> a</target>'
    assert f'<segment state="translated" subState="tolka:needs-review">{source}{target}' in result
    attacked = etree.fromstring(translated(".xliff", document.encode(), hostile)).find(".//{*}target")
    assert len(list(attacked.iterdescendants())) == 4
    assert "<script>" in "".join(attacked.itertext())


def test_outside_entities_are_never_read(translated, tmp_path):
    (secret := tmp_path / "other.txt").write_text("private")
    document = f'<!DOCTYPE xliff [<!ENTITY e SYSTEM "{secret.as_uri()}">]>'
    with pytest.raises(TolkaError, match="line 2"):
        translated(".xlf", document + version_1("<trans-unit><source>&e;</source></trans-unit>"), upper)


@pytest.mark.parametrize(
    ("document", "message"),
    [
        (version_1("<trans-unit>"), "line 2: not readable as XML"),
        (version_1("<trans-unit/>"), "line 2: .*no <source>"),
        (version_1("<group>" * 300 + "</group>" * 300), "depth"),
        ("<tmx/>", "expected <xliff"),
    ],
    ids=["unclosed", "no source", "deep", "other XML"],
)
def test_refusals(translated, document, message):
    with pytest.raises(TolkaError, match=message):
        translated(".xlf", document, upper)


@pytest.mark.parametrize(("language", "forms"), [("ja", "P"), ("de", "SP"), ("ru", "SPP"), ("ar", "PSPPPP")])
def test_plural_groups_follow_the_target_language(translated, language, forms):
    units = "".join(f'<trans-unit id="n[{i}]"><source>{text} %d</source></trans-unit>' for i, text in enumerate("sp"))
    result = translated(".xlf", version_1(f'<group restype="x-gettext-plurals">{units}</group>'), upper, language)
    targets = list(etree.fromstring(result.encode()).iter("{*}target"))
    assert "".join(target.text[0] for target in targets) == forms
    assert [target.getparent().get("id") for target in targets] == [f"n[{form}]" for form in range(len(forms))]


@pytest.mark.parametrize(
    ("unit", "source", "target"),
    [
        (
            "",
            'a <sm id="m" translate="no"/>b c<em startRef="m"/> d',
            'A <sm id="m" translate="no"/>b c<em startRef="m"/> D',
        ),
        (' translate="no"', 'a <mrk id="k" translate="yes">b</mrk> c', 'a <mrk id="k" translate="yes">B</mrk> c'),
        (
            ' translate="no"',
            'a <sm id="k" translate="yes"/>b<em startRef="k"/> c',
            'a <sm id="k" translate="yes"/>B<em startRef="k"/> c',
        ),
    ],
)
def test_the_innermost_mark_says_what_is_translated(translated, unit, source, target):
    document = version_2(f'<unit id="u"{unit}><segment><source>{source}</source></segment></unit>')
    result = translated(".xlf", document, upper)
    assert f"<target>{target}</target>" in result
    assert translated(".xlf", document, hostile, earlier=result) == result


@pytest.mark.parametrize("marks", ['state="needs-translation"', 'state="new"', 'state-qualifier="fuzzy-match"'])
def test_a_state_may_ask_for_a_new_translation(translated, marks):
    document = version_1(f'<trans-unit id="1"><source>a</source><target {marks}>old</target></trans-unit>')
    assert ">A</target>" in translated(".xlf", document, upper)


def test_an_earlier_output_is_merged_by_id_or_else_by_source(translated):
    unit = '<trans-unit id="{}"{}><source>{}</source>{}</trans-unit>'.format
    kept = ' approved="yes"', 'a <x id="1"/>', '<target state="final"><x id="1"/> mine</target><note>why</note>'
    earlier = version_1(unit(1, *kept) + unit(3, "", "old", "<target>alt</target>"))
    source = version_1(unit(1, "", "new", "") + unit(2, "", kept[1], "") + unit(3, "", "changed", ""))
    result = translated(".xlf", source, upper, earlier=earlier)
    assert unit(2, *kept) in result and ">NEW<" in result and ">CHANGED<" in result
