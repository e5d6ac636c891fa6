"""The server's throughput and latency beside the library's and CTranslate2's, and a soak test, all on loopback.

    python benchmarks/serving.py DATA

It prints one JSON object. The speed part needs `pip install ctranslate2 transformers`; the soak needs Linux.
"""

import asyncio
import json
import random
import re
import socket
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Literal
from urllib.parse import urlencode

import numpy as np
from corpora import load_task
from cyclopts import App

import tolka
from tolka.corpus.phrasebook import phrasebook

HOST, MODEL, PREFIX = "127.0.0.1", "google-t5/t5-small", "translate English to German: "
ROUNDS = 5  # of the file and the server in turn, since a machine's speed drifts; the median share counts
PATIENCE = 60  # seconds for a server to start, or to answer
app = App()


def request(path: str, body: str = "", media_type: str = "application/json") -> bytes:
    head = f"{'POST' if body else 'GET'} {path} HTTP/1.1\r\nHost: {HOST}\r\nContent-Type: {media_type}"
    return f"{head}\r\nContent-Length: {len(body.encode())}\r\n\r\n{body}".encode()


def asking(q: str | list[str], source: str = "en", target: str = "de", **more: object) -> bytes:
    return request("/translate", json.dumps({"q": q, "source": source, "target": target, **more}))


class Client:
    """One kept-alive connection. The clients share the server's cores, so an HTTP library's cost would show."""

    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self.reader, self.writer, self.close = reader, writer, writer.close

    @classmethod
    async def connect(cls, port: int) -> "Client":
        return cls(*await asyncio.open_connection(HOST, port))

    async def send(self, message: bytes) -> tuple[int, bytes]:
        self.writer.write(message)
        async with asyncio.timeout(PATIENCE):
            head = await self.reader.readuntil(b"\r\n\r\n")
            return int(head.split()[1]), await self.reader.readexactly(int(re.search(rb"length: (\d+)", head)[1]))


async def metric(port: int, pattern: str) -> float:
    with closing(await Client.connect(port)) as client:
        text = (await client.send(request("/metrics")))[1].decode()
    return sum(map(float, re.findall(rf"^{pattern} (\S+)", text, re.MULTILINE)))


def rounded(results: dict) -> str:
    return json.dumps(json.loads(json.dumps(results), parse_float=lambda text: round(float(text), 2)), indent=2)


@contextmanager
def started(*arguments: object) -> Iterator[int]:
    """Run a Python server on a free port, until the block ends."""
    with socket.create_server((HOST, 0)) as free:
        port = free.getsockname()[1]
    with subprocess.Popen([sys.executable, *map(str, arguments), "--port", str(port)]) as process:
        try:
            deadline = time.monotonic() + PATIENCE
            while not _is_listening(port):
                if process.poll() is not None or time.monotonic() > deadline:
                    raise RuntimeError(f"The server did not start: {arguments}")
                time.sleep(0.1)
            yield port
        finally:
            process.kill()


def _is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0


@app.command(show=False)
def wrapper(folder: str, cores: int, port: int) -> None:
    """The plain way to serve CTranslate2, at its fastest setting: int8, and a translator for each core."""
    import ctranslate2
    import fastapi
    import sentencepiece
    import uvicorn
    from huggingface_hub import try_to_load_from_cache

    engine = ctranslate2.Translator(folder, compute_type="int8", inter_threads=cores, intra_threads=1)
    pieces = sentencepiece.SentencePieceProcessor(model_file=try_to_load_from_cache(MODEL, "spiece.model"))
    server = fastapi.FastAPI()

    @server.post("/translate")
    def translate(fields: dict[str, str]) -> dict[str, str]:
        source = [*pieces.encode(PREFIX + fields["q"], return_type=str), "</s>"]
        return {"translatedText": pieces.decode(engine.translate_batch([source], beam_size=4)[0].hypotheses[0])}

    uvicorn.run(server, host=HOST, port=port, log_level="error")


async def load(port: int, sentences: list[str], clients: int, seconds: float) -> tuple[dict, list[float], list[str]]:
    """Each client sends its next sentence as soon as it has a reply. Gives figures, waits and translations."""
    unsent, waits, texts = enumerate(sentences), {}, {}

    async def send_each() -> None:
        with closing(await Client.connect(port)) as client:
            for index, sentence in unsent:
                sent = time.perf_counter()
                _, body = await client.send(asking(sentence))
                waits[index], texts[index] = time.perf_counter() - sent, json.loads(body)["translatedText"]
                if time.perf_counter() > start + seconds:
                    break

    with closing(await Client.connect(port)) as first:
        await first.send(asking(sentences[0]))
    start = time.perf_counter()
    await asyncio.gather(*(send_each() for _ in range(clients)))
    median, tail = 1000 * np.percentile(list(waits.values()), [50, 99])
    rate = len(waits) / (time.perf_counter() - start)
    figures = {"sentences": len(waits), "per_second": rate, "median_ms": median, "p99_ms": tail}
    return figures, *([found[index] for index in range(len(found))] for found in (waits, texts))


def timed(call, *arguments: object) -> tuple[float, object]:
    start = time.perf_counter()
    result = call(*arguments)
    return time.perf_counter() - start, result


def speed(sentences: list[str], folder: Path, clients: int, lone: int, seconds: float, threads: int | None) -> dict:
    from ctranslate2.converters import TransformersConverter
    from huggingface_hub import try_to_load_from_cache

    translator = tolka.load(MODEL, threads=threads, device="cpu")
    cores = translator.engine.cores
    translator.translate(sentences[:clients], "de")
    with started("-m", "tolka", "serve", MODEL, "--threads", cores, "--device", "cpu") as port:
        rounds = []
        asyncio.run(load(port, sentences[:clients], clients, seconds))  # the same warm-up, once the model has loaded
        for _ in range(ROUNDS):
            file_seconds, expected = timed(translator.translate, sentences, "de")
            ours, _, texts = asyncio.run(load(port, sentences, clients, seconds))
            rounds.append((ours["per_second"] * file_seconds / len(sentences), file_seconds, ours))
        _, file_seconds, ours = sorted(rounds)[ROUNDS // 2]
        library_waits = [timed(translator.translate, sentence, "de")[0] for sentence in sentences[:lone]]
        alone, waits, _ = asyncio.run(load(port, sentences[:lone], 1, seconds))
    cached = Path(try_to_load_from_cache(MODEL, "config.json")).parent
    converted = TransformersConverter(str(cached)).convert(str(folder / "ctranslate2"), quantization="int8")
    with started(__file__, "wrapper", converted, cores) as port:
        theirs = asyncio.run(load(port, sentences, clients, seconds))[0]
    file_rate = len(sentences) / file_seconds
    return {
        "cores": cores,
        "file_per_second": file_rate,
        "server": ours,
        "ctranslate2_wrapper": theirs,
        "share_of_file": ours["per_second"] / file_rate,
        "share_in_each_round": [share for share, _, _ in rounds],
        "times_wrapper": ours["per_second"] / theirs["per_second"],
        "replies_unlike_file": sum(one != other for one, other in zip(texts, expected, strict=False)),
        "lone_client": alone,
        "lone_extra_median_ms": 1000 * np.median(np.subtract(waits, library_waits[: len(waits)])),
    }


MALFORMED = [
    request("/translate", '{"q": "Musika'),
    request("/translate", "[" * 1000),
    request("/translate", "q=%ff&source=eu&target=en", "application/x-www-form-urlencoded"),
    request("/translate_file", "--x\r\nbroken", "multipart/form-data; boundary=x"),
    asking("", "eu", "en"),
    asking("Musika", "eu", "xx"),
    asking(["a"] * 1001, "eu", "en"),
    asking("Musika", "eu", "en", alternatives=-1),
]
MIX = {"json": 45, "form": 15, "list": 10, "html": 5, "malformed": 15, "dropped": 5, "cut_short": 5}


async def mixed(port: int, known: dict[str, str], count: int, clients: int, seconds: float) -> dict:
    """Every text ends with a line that holds its request's number, so a reply to the wrong client cannot pass."""
    chance, sources, unsent = random.Random(0), list(known), iter(range(count))
    kinds, statuses, wrong, memory = Counter(), Counter(), [], []
    deadline = time.monotonic() + seconds

    async def send_one(client: Client, number: int) -> None:
        kind, source = chance.choices(list(MIX), list(MIX.values()))[0], chance.choice(sources)
        text, expected = f"{source}\n{number}", f"{known[source]}\n{number}"
        message = asking(text, "eu", "en")
        kinds[kind] += 1
        match kind:
            case "form":
                form = urlencode({"q": text, "source": "eu", "target": "en", "api_key": ""})
                message = request("/translate", form, "application/x-www-form-urlencoded")
            case "list":
                message, expected = asking([text] * 4, "eu", "en"), [expected] * 4
            case "html":
                message = asking(f"<p id={number}>{source}</p>", "eu", "en", format="html")
                expected = f"<p id={number}>{known[source]}</p>"
            case "malformed":
                message, expected = chance.choice(MALFORMED), None
            case "dropped" | "cut_short":
                with closing(await Client.connect(port)) as leaving:
                    return leaving.writer.write(message if kind == "dropped" else message[:-10])
        status, body = await client.send(message)
        statuses[status] += 1
        if json.loads(body).get("translatedText") != expected:
            wrong.append(number)

    async def send_each() -> None:
        with closing(await Client.connect(port)) as client:
            for number in unsent:
                await send_one(client, number)
                if (number + 1) % max(count // 10, 1) == 0:
                    memory.append(round((await metric(port, "process_resident_memory_bytes")) / 1e6, 1))
                if time.monotonic() > deadline:
                    break

    await asyncio.gather(*(send_each() for _ in range(clients)))
    return {
        "requests": kinds.total(),
        "kinds": kinds,
        "statuses": statuses,
        "server_errors": await metric(port, r'tolka_requests_total\{.*status="5\d\d"\}'),  # dropped requests' too
        "wrong_replies": len(wrong),
        "resident_mb_at_each_tenth": memory,
    }


def soak(folder: Path, count: int, clients: int, seconds: float, steps: int, threads: int | None) -> dict:
    pairs, data, model = phrasebook(3000)[0], folder / "pairs.tsv", folder / "eu-en"
    data.write_text("".join(f"{one}\t{other}\n" for one, other in [("eu", "en"), *pairs]), encoding="utf-8")
    shape = {"width": 64, "feed_forward": 128, "encoder_layers": 1, "decoder_layers": 2}
    tolka.train(data, output=model, steps=steps, batch_tokens=512, threads=1, device="cpu", **shape)
    translator, sources = tolka.load(model, threads=threads, device="cpu"), [source for source, _ in pairs[:count]]
    known = dict(zip(sources, translator.translate(sources), strict=True))
    with started("-m", "tolka", "serve", model, "--threads", translator.engine.cores, "--device", "cpu") as port:
        return asyncio.run(mixed(port, known, count, clients, seconds))


@app.default
def main(
    data: Path,
    *,
    only: Literal["speed", "soak"] | None = None,
    task: Literal["multi30k-de", "newstest-de"] = "multi30k-de",
    sentences: int = 1000,
    lone: int = 100,
    clients: int = 32,
    seconds: float = 20,
    requests: int = 20_000,
    soak_seconds: float = 75,
    steps: int = 300,
    threads: int | None = None,
) -> None:
    """`seconds` bounds each timed load, and `steps` is the training of the soak's small model."""
    results = {}
    with tempfile.TemporaryDirectory() as folder:
        if only != "soak":
            sources = load_task(data, task).sources[:sentences]
            results["speed"] = speed(sources, Path(folder), clients, lone, seconds, threads)
        if only != "speed":
            results["soak"] = soak(Path(folder), requests, clients, soak_seconds, steps, threads)
    print(rounded(results))


if __name__ == "__main__":
    app()
