// What the page does when its user types, points or drops a file.

import { beam, difference, element, heatMap, marked, sentenceAt, words } from "./views.js";

const PAUSE = 200; // milliseconds after the last key
const ALTERNATIVES = 3;
const $ = (id) => document.getElementById(id);
const [input, output] = [$("input"), $("output")];
const inFlight = {};
let languages = [];
let translated = ""; // the source of what the output shows
let explained = "";
let timer;

// A call replaces the last one to its route, so a late reply never covers a newer one. Gives null unless it succeeds.
async function call(route, fields) {
  inFlight[route]?.abort();
  const { signal } = (inFlight[route] = new AbortController());
  if (fields.q?.trim() === "") return null;
  const all = Object.entries({ ...fields, source: $("source").value, target: $("target").value, api_key: $("key").value });
  const body = fields.file ? new FormData() : new URLSearchParams();
  for (const [name, value] of all) body.append(name, value);
  try {
    const response = await fetch(route, { method: "POST", body, signal });
    const reply = await response.json();
    if (response.ok) return reply;
    $("status").textContent = reply.error;
  } catch {
    if (!signal.aborted) $("status").textContent = "The server cannot be reached.";
  }
  return null;
}

function light(word) {
  output.querySelector(".lit")?.classList.remove("lit");
  word?.classList.add("lit");
  $("mirror").replaceChildren(...marked(input.value, (input.value === translated && word?.sources) || []));
}

function show(choices, chosen = choices[0]) {
  output.replaceChildren(element("div", {}, chosen ? words(chosen, translated) : []));
  const choose = (choice) => () => {
    show(choices, choice);
    output.focus();
  };
  const offer = (choice) =>
    element("li", {}, [element("button", { dir: "auto", onclick: choose(choice) }, difference(chosen.text, choice.text))]);
  $("alternatives").replaceChildren(...choices.filter((choice) => choice !== chosen).map(offer));
  light(null);
}

async function translate() {
  const text = input.value;
  $("status").textContent = "";
  explain(true);
  const pending = call("align", { q: text, alternatives: ALTERNATIVES });
  const { signal } = inFlight.align;
  const best = await pending;
  if (signal.aborted) return;
  translated = text;
  show(best ? [best, ...best.alternatives] : []);
}

async function explain(anew) {
  const sentence = $("alignment").open || $("search").open ? sentenceAt(input.value, input.selectionStart) : "";
  if (sentence === explained && !anew) return;
  explained = sentence;
  const explanation = await call("explain", { q: sentence });
  if (sentence !== explained) return;
  $("heat-map").replaceChildren(explanation ? heatMap(explanation) : "");
  $("beam").replaceChildren(explanation ? beam(explanation) : "");
}

async function translateFile(file) {
  if (!file) return;
  $("download").hidden = true;
  $("status").textContent = `Translating ${file.name}…`;
  const reply = await call("translate_file", { file });
  if (!reply) return;
  $("status").textContent = "";
  const href = `download_file/${reply.translatedFileUrl.split("/").at(-1)}`; // relative, to work behind a proxy
  Object.assign($("download"), { href, textContent: `Download ${file.name}, translated`, hidden: false }).focus();
}

const targetsOf = (source) => languages.find(({ code }) => code === source).targets;

function setLanguages(source, target) {
  const options = (offered) => languages.filter(offered).map(({ name, code }) => new Option(name, code));
  const targets = targetsOf(source);
  $("source").replaceChildren(...options((language) => language.targets.length));
  $("target").replaceChildren(...options((language) => targets.includes(language.code)));
  input.lang = $("mirror").lang = $("source").value = source;
  output.lang = $("target").value = targets.includes(target) ? target : targets[0];
  $("swap").disabled = !targetsOf(output.lang).includes(source);
  light(null);
  translate();
}

const [settings, listed] = await Promise.all(
  ["frontend/settings", "languages"].map(async (route) => (await fetch(route)).json()),
);
languages = listed;
$("key-field").hidden = !settings.keyRequired;
$("file").accept = settings.supportedFilesFormat.join();
setLanguages(settings.language.source.code, settings.language.target.code);

input.oninput = $("key").oninput = () => {
  light(null);
  clearTimeout(timer);
  timer = setTimeout(translate, PAUSE);
};
input.onclick = input.onkeyup = () => input.value === translated && explain();
$("alignment").ontoggle = $("search").ontoggle = () => explain();
$("source").onchange = $("target").onchange = () => setLanguages($("source").value, $("target").value);
$("swap").onclick = () => {
  input.value = output.textContent || input.value;
  setLanguages($("target").value, $("source").value);
};

output.onpointerover = ({ target }) => light(target.closest(".word"));
output.onmouseleave = output.onblur = () => light(null);
output.onkeydown = (event) => {
  const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  if (!step) return;
  event.preventDefault();
  const all = [...output.querySelectorAll(".word")];
  const next = all.indexOf(output.querySelector(".lit")) + (output.matches(":dir(rtl)") ? -step : step);
  light(all[Math.min(Math.max(next, 0), all.length - 1)]);
};

$("choose").onclick = () => $("file").click();
$("file").onchange = ({ target }) => {
  translateFile(target.files[0]);
  target.value = ""; // so that the same file can be chosen again
};
document.ondragover = document.ondragleave = document.ondrop = (event) => {
  if (!event.dataTransfer.types.includes("Files")) return;
  event.preventDefault();
  document.body.classList.toggle("dropping", event.type === "dragover");
  if (event.type !== "drop") return;
  const { files } = event.dataTransfer;
  if (files.length > 1) $("status").textContent = "Drop one document at a time.";
  else translateFile(files[0]);
};
