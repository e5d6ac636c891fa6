import re
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tolka.evaluation.explaining import explain
from tolka.translation.flags import MEANINGS
from tolka.translation.memory import Memory

MUSIC, DOGS, COFFEE = "Musika maite dut.", "Anek txakur txikiak ikusten ditu.", "Ez dugu kafea nahi."
DOUBTFUL = "Zirriborroa 48213 aldiz berridatzi zuten, batzordekideek astiro-astiro eztabaidatu ondoren."
BOTH_WAYS = [{"code": "eu", "name": "Basque", "targets": ["en"]}, {"code": "en", "name": "English", "targets": ["eu"]}]
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    if not path:
        pytest.skip("needs Chromium on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=["--disable-gpu", "--disable-quic"])


@pytest.fixture(scope="module")
def tab(browser):
    return browser.new_page(permissions=["clipboard-read", "clipboard-write"])


@pytest.fixture
def page(tab, server):
    """Fails the test if a script fails or the page asks another host for anything."""
    faults = []
    listeners = {
        "pageerror": lambda error: faults.append(error),
        "request": lambda request: server.url in request.url or faults.append(request.url),
    }
    for event, listener in listeners.items():
        tab.on(event, listener)
    tab.goto(server.url)
    expect(tab.locator("#target")).to_have_value("en")
    yield tab
    tab.unroute_all(behavior="ignoreErrors")
    tab.evaluate("localStorage.clear(), sessionStorage.clear()")
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    assert faults == []


def shows(page, texts):
    expect(page.locator(".sentence:not(.waiting) .words")).to_have_text(texts)


def centre(locator):
    box = locator.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def clipboard(page):
    return page.evaluate("navigator.clipboard.readText()")


def test_edits_and_choices_last_and_only_changed_sentences_are_translated(page, translator):
    page.fill("#input", f"{MUSIC} {DOGS}\n\n{MUSIC}")
    music, dogs, coffee = translator.translate([MUSIC, DOGS, COFFEE])
    shows(page, [music, dogs, music])
    page.locator(".sentence textarea").first.fill("I adore <b>music</b>.")
    expect(page.locator(".picked .alternatives button").first).to_be_visible()  # these go at the next click
    page.mouse.click(*centre(page.locator(".sentence").nth(1).locator(".word").first))
    expect(page.locator(".picked .offered button").first).to_be_visible()
    page.locator(".picked .alternatives button").first.click()
    chosen = page.locator(".sentence textarea").nth(1).input_value()
    assert chosen != dogs and chosen in [
        each.text for each in translator.translations([DOGS], n_best=4)[0].alternatives
    ]

    with page.expect_request("**/align") as asked:
        page.fill("#input", f"{COFFEE} {MUSIC} {DOGS}\n\n{MUSIC}")
    assert asked.value.post_data_json["q"] == [COFFEE]
    expected = [coffee, "I adore <b>music</b>.", chosen, music]
    shows(page, expected)
    page.reload()
    shows(page, expected)

    page.click("#copy")
    expect(page.locator("#copy")).to_have_text("Copied")
    assert clipboard(page) == "{} {} {}\n\n{}".format(*expected)
    page.locator(".undo:visible").first.click()
    for keys in "Control+a", "Control+a", "Control+c":
        page.keyboard.press(keys)
    assert clipboard(page) == f"{coffee} {music} {chosen}\n\n{music}"


@pytest.mark.parametrize(
    ("old", "new", "count"), [("kafea nahi.", "tea nahi. Bai.", 10), ("kafea nahi. A", "kafea nahi a", 8)]
)
def test_an_edit_has_only_its_neighbourhood_cut_again(page, client, old, new, count):
    text = " ".join([MUSIC, DOGS] * 2 + [COFFEE] + [DOGS, MUSIC] * 2)
    page.fill("#input", text)
    expect(page.locator(".sentence")).to_have_count(9)
    with page.expect_request("**/sentences") as asked:
        page.fill("#input", changed := text.replace(old, new))
    expect(page.locator(".sentence")).to_have_count(count)
    assert new in asked.value.post_data_json["q"] and len(asked.value.post_data_json["q"]) < 0.75 * len(text)
    whole = client.post("/sentences", json={"q": changed, "source": "eu", "target": "en"}).json()
    sources = page.locator(".sentence textarea").evaluate_all("fields => fields.map(each => each.placeholder)")
    assert sources == [each.strip() for each in whole]


def test_a_chosen_or_typed_word_is_completed(page, translator):
    page.fill("#input", MUSIC)
    shows(page, [translator.translate(MUSIC)])
    page.mouse.click(*centre(page.locator(".word").nth(1)))
    word = page.locator(".offered button").first
    prefix = f"I {word.inner_text()}"
    word.click()
    shows(page, [translator.translate(MUSIC, prefix=prefix)])

    page.mouse.click(*centre(page.locator(".word").first))
    page.get_by_label("Another word").fill("We")
    page.keyboard.press("Enter")
    shows(page, [translator.translate(MUSIC, prefix="We")])

    page.locator(".sentence textarea").fill("They do not ")
    page.keyboard.press("Enter")
    shows(page, [translator.translate(MUSIC, prefix="They do not ")])
    page.click(".undo")
    expect(page.locator(".sentence textarea")).to_have_value("They do not ")


def test_flags_and_matches_stand_by_their_sentences_and_corrections_download(page, translator, tmp_path):
    page.fill("#input", f"{MUSIC} {DOUBTFUL} Gorde 3 fitxategi orain.")
    notes = page.locator(".notes")
    expect(notes.nth(0)).to_have_text(re.compile(r"^Confidence \d+%$"))
    expect(notes.nth(1)).to_contain_text(MEANINGS[translator.translations([DOUBTFUL])[0].flags[0]])
    expect(notes.nth(2)).to_have_text("Memory 100%")

    correction = '"Music" & <b>me</b>'
    page.locator(".sentence textarea").first.fill(correction)
    page.keyboard.press("Control+Enter")
    page.keyboard.type("Not confirmed")
    for format in "tmx", "tsv":
        with page.expect_download() as download:
            page.click(f"#{format}")
        download.value.save_as(path := tmp_path / download.value.suggested_filename)
        memory = Memory.read(path, "eu", "en")
        assert (path.name, memory.exact(MUSIC).target) == (f"corrections.eu-en.{format}", correction)
        assert not memory.exact(DOUBTFUL)


def test_the_sentence_picked_on_either_side_is_explained_as_it_was_translated(page, translator):
    second = "🎵🎵🎵 Musika maite dut"  # these take two units each in JavaScript, and one in Python
    page.fill("#input", f"{DOGS}\n{second}")
    shows(page, translator.translate([DOGS, second]))
    for panel in page.locator("summary").all():
        panel.press("Enter")
    explained = explain(translator, second)
    expect(page.locator("#heat-map th[scope=row]")).to_have_text(explained.alignment.target)
    expect(page.locator("#beam .dropped")).to_have_count(
        sum(each.fate == "dropped" for step in explained.steps for each in step)
    )
    page.locator(".sentence textarea").first.focus()
    expect(page.locator("#heat-map th[scope=col]")).to_have_text(explain(translator, DOGS).alignment.source)

    (best,) = translator.translations([second])
    first = next(token for token in best.tokens if best.text[token.span[0]].isalpha())
    page.mouse.move(*centre(page.locator(".sentence").nth(1).locator(".word").first))
    expect(page.locator("#mirror mark").first).to_have_text(second.split()[second[: first.source[0] + 1].count(" ")])

    page.set_viewport_size({"width": 340, "height": 700})
    page.emulate_media(color_scheme="dark")
    assert page.evaluate("document.documentElement.scrollWidth") == 340
    expect(page.locator("body")).to_have_css("background-color", "rgb(20, 23, 28)")
    page.set_viewport_size({"width": 1280, "height": 720})


def test_an_outage_loses_nothing_and_a_refusal_is_seen(page, translator):
    page.route("**/languages", lambda route: route.abort(), times=1)
    page.reload()
    page.fill("#input", MUSIC)
    shows(page, [translator.translate(MUSIC)])

    page.route("**/align", lambda route: route.abort())
    page.fill("#input", DOGS)
    expect(page.locator("#status")).to_contain_text("cannot be reached")
    expect(page.locator("#progress")).to_have_text("Translating…")
    shows(page, [translator.translate(MUSIC)])
    page.unroute("**/align")
    shows(page, [translator.translate(DOGS)])
    expect(page.locator("#status")).to_be_hidden()

    markup = '<img src="x" alt="a">'
    page.route("**/align", lambda route: route.fulfill(status=400, json={"error": markup}))
    page.fill("#input", "\n" * 100 + COFFEE)
    page.locator("#choose").scroll_into_view_if_needed()
    expect(page.locator("#status")).to_have_text(markup)
    expect(page.locator("#status")).to_be_in_viewport()


def test_swapping_keeps_new_text_and_shows_no_old_translation(page, translator):
    """A request from English is never answered."""
    page.route("**/languages", lambda route: route.fulfill(json=BOTH_WAYS))
    page.reload()
    page.fill("#input", MUSIC)
    shows(page, [translator.translate(MUSIC)])
    page.route("**/sentences", lambda route: route.request.post_data_json["source"] == "eu" and route.continue_())
    page.click("#swap")
    expect(page.locator("#input")).to_have_value(translator.translate(MUSIC))
    shows(page, [])
    page.click("#swap")
    expect(page.locator("#input")).to_have_value(MUSIC)
    shows(page, [translator.translate(MUSIC)])
    page.fill("#input", DOGS)
    page.click("#swap")
    expect(page.locator("#input")).to_have_value(DOGS)


def test_each_document_gets_a_link_that_lasts(page, translator, tmp_path):
    (tmp_path / "a.txt").write_text(f"{DOGS}\n")
    (tmp_path / "b.pdf").write_text("%PDF")
    page.set_input_files("#file", [tmp_path / "a.txt", tmp_path / "b.pdf"])
    carry = "text => { const data = new DataTransfer(); data.items.add(new File([text], '<i>.md')); return data }"
    page.dispatch_event("body", "drop", {"dataTransfer": page.evaluate_handle(carry, f"# {MUSIC}\n")})
    expect(page.locator("#files a")).to_have_text(["Download a.txt in English", "Download <i>.md in English"])
    expect(page.locator("#files")).to_contain_text("b.pdf was not translated")
    expect(page.locator("#input")).to_be_focused()
    page.route("**/download_file/*", lambda route: route.fulfill(status=404))
    expected = [f"{translator.translate(DOGS)}\n", f"# {translator.translate(MUSIC)}\n"]
    for link, content in zip(page.locator("#files a").all(), expected, strict=True):
        with page.expect_download() as download:
            link.click()
        assert download.value.path().read_text() == content
