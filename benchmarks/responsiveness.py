"""How quickly the server answers its editor, a short request among long ones, and a client that leaves.

    python benchmarks/responsiveness.py DATA

It prints one JSON object, with times in milliseconds. It runs on loopback, and needs Linux, Playwright and Chromium.
"""

import asyncio
import json
import re
import shutil
import statistics
import time
from contextlib import closing
from pathlib import Path
from typing import Any, Literal

from corpora import load_task
from cyclopts import App
from playwright.async_api import Page, async_playwright
from serving import HOST, MODEL, Client, asking, metric, request, rounded, started

PAIR = {"source": "en", "target": "de"}
TEXT_SIZE, LONG_SIZE, LONG_REQUESTS, UPLOAD_SIZE = 5000, 99_000, 40, 18_000_000
EDITOR_SECONDS = r'tolka_request_seconds_sum\{route="/(?:sentences|align)"\}'
ARTICLE = re.compile(" (?:the|a) ")
app = App()


async def call(client: Client, route: str, **fields: object) -> tuple[float, Any]:
    start = time.perf_counter()
    status, body = await client.send(request(route, json.dumps(PAIR | fields)))
    if status != 200:
        raise RuntimeError(body)
    return 1000 * (time.perf_counter() - start), json.loads(body)


def spread(waits: list[float]) -> dict[str, float]:
    return {"median": statistics.median(waits), "p90": statistics.quantiles(waits, n=10)[-1]}


def joined(sentences: list[str], size: int, separator: str = " ") -> str:
    text = separator.join(sentences)
    return (text * (size // len(text) + 1))[:size]


async def completing(port: int, sentences: list[str]) -> dict:
    """As a user does: click the word a third of the way in, and choose the likeliest other one."""
    offers, completions = [], []
    with closing(await Client.connect(port)) as client:
        for sentence in sentences:
            words = (await call(client, "/align", q=sentence))[1]["text"].split()
            place = len(words) // 3
            prefix = "".join(f"{word} " for word in words[:place])
            wait, offered = await call(client, "/words", q=sentence, prefix=prefix)
            offers.append(wait)
            prefix += next((each["text"] for each in offered if each["text"] != words[place]), words[place])
            wait, completed = await call(client, "/align", q=sentence, prefix=prefix)
            if not completed["text"].startswith(prefix):
                raise RuntimeError(f"{completed['text']!r} does not begin with {prefix!r}")
            completions.append(wait)
    return {"other_words": spread(offers), "completion": spread(completions)}


async def editing(port: int, sentences: list[str], count: int) -> dict:
    """The time that the server spends on the page's requests, after one word of one sentence has changed."""

    async def edit(page: Page, text: str) -> float:
        before = await metric(port, EDITOR_SECONDS)
        async with page.expect_response("**/align"):
            await page.fill("#input", text)
        await page.wait_for_selector("#output[aria-busy=false]", timeout=0)
        return 1000 * (await metric(port, EDITOR_SECONDS) - before)

    paragraph, alone, inside = joined(sentences, TEXT_SIZE), [], []  # one line, which is the dearest case
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=shutil.which("chromium"), args=["--disable-gpu"])
        short, long = await browser.new_page(), await browser.new_page()
        for page in short, long:
            await page.goto(f"http://{HOST}:{port}")
        await edit(long, paragraph)
        for sentence in [each for each in sentences if each in paragraph and ARTICLE.search(each)][:count]:
            changed = ARTICLE.sub(" another ", sentence, count=1)
            paragraph = paragraph.replace(sentence, changed)
            alone.append(await edit(short, changed))
            inside.append(await edit(long, paragraph))
    return {"sentence_alone": spread(alone), "in_5000_characters": spread(inside), "ratio": sum(inside) / sum(alone)}


async def leave(port: int, clients: list[Client]) -> float:
    """The time from closing these connections until the server is idle."""
    for client in clients:
        client.close()
    start = time.perf_counter()
    while await metric(port, "tolka_requests_in_progress"):
        await asyncio.sleep(0.02)
    return 1000 * (time.perf_counter() - start)


async def sent(port: int, message: bytes) -> Client:
    client = await Client.connect(port)
    client.writer.write(message)
    await client.writer.drain()
    return client


async def crowded(port: int, sentences: list[str]) -> dict:
    others = [await sent(port, asking(joined(sentences, LONG_SIZE))) for _ in range(LONG_REQUESTS)]
    with closing(await Client.connect(port)) as client:
        waits = [(await call(client, "/translate", q=sentence))[0] for sentence in sentences[:10]]
    return {"first_short": waits[0], "slowest_short": max(waits), "idle_after_all_leave": await leave(port, others)}


async def abandoned(port: int, message: bytes, seconds: float) -> dict:
    before, client = await metric(port, "process_resident_memory_bytes"), await sent(port, message)
    await asyncio.sleep(seconds)
    wait = await leave(port, [client])
    return {"idle_after": wait, "mb_kept": (await metric(port, "process_resident_memory_bytes") - before) / 1e6}


def upload(sentences: list[str]) -> bytes:
    page = joined([f"<p><b>{number}</b> {each}</p>" for number, each in enumerate(sentences)], UPLOAD_SIZE, "\n")
    body = f'--x\r\nContent-Disposition: form-data; name="file"; filename="a.html"\r\n\r\n{page}\r\n--x--\r\n'
    return request("/translate_file?source=en&target=de", body, "multipart/form-data; boundary=x")


@app.default
def main(
    data: Path,
    *,
    only: Literal["editor", "sharing"] | None = None,
    task: Literal["multi30k-de", "newstest-de"] = "newstest-de",
    count: int = 50,
    threads: int = 2,
) -> None:
    """`count` is the number of sentences that are completed, and that are edited."""
    sentences, results = load_task(data, task).sources, {}
    with started("-m", "tolka", "serve", MODEL, "--threads", threads, "--device", "cpu") as port:
        if only != "sharing":
            results |= asyncio.run(completing(port, sentences[:count]))
            results["edit"] = asyncio.run(editing(port, sentences, count))
        if only != "editor":
            results["behind_40_long_requests"] = asyncio.run(crowded(port, sentences))
            results["99000_braces"] = asyncio.run(abandoned(port, asking("{" * LONG_SIZE), 0.3))
            results["18_mb_upload"] = asyncio.run(abandoned(port, upload(sentences), 3))
    print(rounded(results))


if __name__ == "__main__":
    app()
