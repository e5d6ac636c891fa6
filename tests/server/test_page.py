import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tolka.evaluation.explaining import explain

MUSIC = "Musika maite dut"


@pytest.fixture(scope="module")
def browser():
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    if not path:
        pytest.skip("needs Chromium on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=["--disable-gpu", "--disable-quic"])


@pytest.fixture
def page(browser, server):
    """Fails the test if a script fails or the page asks another host for anything."""
    page, faults = browser.new_page(), []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("request", lambda request: request.url.startswith(server.url) or faults.append(request.url))
    page.goto(server.url)
    expect(page.locator("#target")).to_have_value("en")
    yield page
    page.close()
    assert faults == []


def test_translating_and_looking_inside(page, translator):
    text = f"🎵🎵🎵🎵🎵🎵\n{MUSIC}"  # these take two units each in JavaScript, and one in Python
    best = translator.translations([text], n_best=4)[0]
    page.keyboard.type(text)
    expect(page.locator("#output")).to_have_text(best.text)
    first = next(token for token in best.tokens if best.text[token.span[0]].isalpha())
    origin = MUSIC.split()[text[: first.source[0]].count(" ")]
    page.locator(".word").first.hover()
    expect(page.locator("#mirror mark").first).to_have_text(origin)
    page.mouse.move(0, 0)
    expect(page.locator("#mirror mark")).to_have_count(0)

    page.locator("#output").focus()
    page.keyboard.press("ArrowRight")
    expect(page.locator("#mirror mark").first).to_have_text(origin)
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.locator("#output")).to_have_text(best.alternatives[0].text)
    expect(page.locator("#output .uncertain").first).to_be_visible()

    explained = explain(translator, MUSIC)
    fates = [option.fate for step in explained.steps for option in step]
    for panel in page.locator("summary").all():
        panel.press("Enter")
    expect(page.locator("#heat-map td[title]")).to_have_count(explained.alignment.weights.size)
    expect(page.locator("#beam del")).to_have_count(fates.count("dropped"))

    page.set_viewport_size({"width": 340, "height": 700})
    page.emulate_media(color_scheme="dark")
    assert page.evaluate("document.documentElement.scrollWidth") == 340
    expect(page.locator("body")).to_have_css("background-color", "rgb(20, 23, 28)")


def test_markup_stays_text_and_errors_are_shown(page):
    markup = '<img src="x" alt="a">'
    page.locator("#input").fill(f"{MUSIC} {markup}")
    expect(page.locator("#output")).to_contain_text(markup)
    expect(page.locator("img")).to_have_count(0)
    page.route("**/align", lambda route: route.fulfill(status=429, json={"error": markup}))
    page.locator("#input").fill(MUSIC)
    expect(page.locator("#status")).to_have_text(markup)
    expect(page.locator("#output")).to_be_empty()


def test_a_dropped_document_can_be_downloaded(page, translator):
    carry = "text => { const data = new DataTransfer(); data.items.add(new File([text], '<i>.md')); return data }"
    page.dispatch_event("body", "drop", {"dataTransfer": page.evaluate_handle(carry, f"# {MUSIC}\n")})
    with page.expect_download() as download:
        page.get_by_text("Download <i>.md").click()
    assert download.value.path().read_text() == f"# {translator.translate(MUSIC)}\n"
