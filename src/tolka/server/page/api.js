// Calling the server, and telling the user when that fails.

const LONGEST_WAIT = 8000; // milliseconds between two tries
const PASSING = [429, 502, 503, 504]; // statuses that are worth another try
const banner = document.getElementById("status");
const troubles = new Map(); // what each call that is waiting has to say
let refusal = "";

// The server's answer is no, and `message` says why.
export class Refused extends Error {}

function showBanner() {
  const message = [...troubles.values()][0] ?? refusal;
  if (banner.textContent !== message) banner.textContent = message;
}

export function say(message) {
  refusal = message;
  showBanner();
}

// For the end of a chain of calls. One that was called off needs no word.
export function report(error) {
  if (error instanceof Refused) say(error.message);
  else if (error.name !== "AbortError") throw error;
}

// Gives a function that calls off what was begun with the last signal, so that a late reply never covers a newer one.
export function latest() {
  let controller;
  return () => {
    controller?.abort();
    controller = new AbortController();
    return controller.signal;
  };
}

function encoded(fields) {
  const { value, required } = document.getElementById("key");
  if (required && !value) throw new Refused("This server needs its API key. Enter it at the top of the page.");
  const all = { ...fields, api_key: value };
  if (!fields.file) return { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(all) };
  const body = new FormData();
  for (const [name, each] of Object.entries(all)) body.append(name, each);
  return { method: "POST", body };
}

// The reply's JSON, or its blob. While the server is away or busy, this says so and tries again.
export async function call(route, fields, signal, kind = "json") {
  const waiter = {};
  try {
    for (let wait = 500; ; wait = Math.min(2 * wait, LONGEST_WAIT)) {
      const request = { ...(fields && encoded(fields)), signal };
      const response = await fetch(route, request).catch(() => null);
      const content = await response?.[response.ok ? kind : "json"]().catch(() => null);
      signal?.throwIfAborted();
      if (response?.ok && content !== null) return content;
      // What the page needs in order to start is asked for until it comes.
      const isFinal = response && !response.ok && !PASSING.includes(response.status) && (fields || kind !== "json");
      if (isFinal) throw new Refused(content?.error ?? `The server refused this, with status ${response.status}.`);
      const trouble = response?.status === 429 ? "The server is busy." : "The server cannot be reached.";
      troubles.set(waiter, `${trouble} Your text is kept, and the page will try again.`);
      showBanner();
      await new Promise((resolve) => {
        setTimeout(resolve, wait);
        signal?.addEventListener("abort", resolve);
      });
    }
  } finally {
    troubles.delete(waiter);
    showBanner();
  }
}
