// Keeping the translation in step with the text, a sentence at a time.

import { Refused, call, latest, report, say } from "./api.js";
import { cut, forgetCuts } from "./cutting.js";
import { editsFor, keepEdit, keyOf, stored } from "./edits.js";
import { translateFile } from "./files.js";
import { inspect } from "./inspecting.js";
import { Sentence } from "./sentence.js";
import { element, marked, save } from "./views.js";

const SENTENCES_AT_ONCE = 16; // so that a long text appears as it is translated
const MOST_REMEMBERED = 5000; // sentences that have left the text
const WRITTEN_WITHOUT_SPACES = /[\u2e80-\u9fff\uff00-\uffef\u0e00-\u0fff\u1000-\u109f\u1780-\u17ff]$/;
const $ = (id) => document.getElementById(id);
const [input, output] = [$("input"), $("output")];
const drafts = new Map(); // each sentence's translation
const newUpdate = latest();
let settings, languages, pair, picked, swapped, timer;
let shown = { text: "", sentences: [] }; // each sentence has its `start` in that text
let busy = 0;

// What a sentence may ask of the page.
const page = { meanings: {}, picked: pick, lit: light, during, changed: showCorrections };

async function during(work) {
  busy++;
  $("progress").textContent = "Translating…";
  output.ariaBusy = true;
  try {
    return await work;
  } finally {
    if (!--busy) $("progress").textContent = "";
    output.ariaBusy = busy > 0;
  }
}

const cacheKey = (text) => `${pair.source} ${pair.target} ${text}`;
const isComplete = () => shown.text === input.value && shown.sentences.every(({ draft }) => draft);

async function fetchDrafts(sources, signal, afterEach) {
  const wanted = new Set(sources.map(cacheKey));
  if (drafts.size > wanted.size + MOST_REMEMBERED) for (const key of drafts.keys()) if (!wanted.has(key)) drafts.delete(key);
  const missing = [...new Set(sources)].filter((source) => !drafts.has(cacheKey(source)));
  while (missing.length) {
    const q = missing.splice(0, SENTENCES_AT_ONCE);
    (await call("align", { ...pair, q }, signal)).forEach((draft, index) => drafts.set(cacheKey(q[index]), draft));
    afterEach();
  }
}

async function update() {
  clearTimeout(timer);
  const [text, signal] = [input.value, newUpdate()];
  say("");
  if (text.length > settings.charLimit) {
    throw new Refused(`The page takes up to ${settings.charLimit.toLocaleString("en")} characters. Give this text as a document.`);
  }
  const parts = [];
  let offset = 0;
  for (const line of await cut(text.toWellFormed().split("\n"), pair, signal)) {
    for (const part of line) {
      if (part.trim()) parts.push({ source: part.trim(), start: offset + part.search(/\S/) });
      offset += part.length;
    }
    offset++;
  }
  if (!shown.sentences.length) show(text, parts); // otherwise the old rows stand until there is something new to read
  await fetchDrafts(parts.map(({ source }) => source), signal, () => show(text, parts));
  signal.throwIfAborted();
  show(text, parts);
}

const translate = () => during(update()).catch(report);

// A sentence that is still in the text keeps its row, with the cursor and the history in it.
function show(text, parts) {
  const old = new Map(shown.sentences.map((sentence) => [sentence.key, sentence]));
  const repeats = new Map();
  let end = 0;
  const sentences = parts.map(({ source, start }) => {
    const key = keyOf(pair, repeats.get(source) ?? 0, source);
    repeats.set(source, (repeats.get(source) ?? 0) + 1);
    const sentence = Object.assign(old.get(key) ?? new Sentence(key, source, pair, page), { start });
    old.delete(key);
    if (!sentence.machine && (sentence.machine = drafts.get(cacheKey(source)))) sentence.show();
    sentence.row.classList.toggle("opens", end > 0 && text.slice(end, start).includes("\n"));
    end = start + source.length;
    return sentence;
  });
  for (const sentence of old.values()) sentence.leave();
  let next = output.firstChild;
  for (const { row } of sentences) {
    if (row === next) next = row.nextSibling;
    else output.insertBefore(row, next);
  }
  shown = { text, sentences };
  pick(sentences.includes(picked) && document.activeElement !== input ? picked : atCursor());
}

// The sentences' translations, with the text's own spacing between them.
function translation() {
  let [written, end] = ["", 0];
  for (const { source, start, draft } of shown.sentences) {
    const gap = shown.text.slice(end, start) || (written && !WRITTEN_WITHOUT_SPACES.test(written.slice(-1)) ? " " : "");
    written += gap + (draft?.text ?? source);
    end = start + source.length;
  }
  return written + shown.text.slice(end);
}

const atCursor = () => shown.sentences.findLast(({ start }) => start <= input.selectionStart) ?? shown.sentences[0];

function pick(sentence) {
  if (picked !== sentence) picked?.pick(false);
  (picked = sentence)?.pick(true);
  showState();
  if (document.activeElement === input) reveal(picked?.row, output);
  else reveal($("mirror").querySelector(".picked"), $("original"));
}

// Scroll only the other pane. scrollIntoView would move the page too, away from the cursor.
function reveal(part, pane) {
  if (!part) return;
  const [inner, outer] = [part, pane].map((each) => each.getBoundingClientRect());
  pane.scrollTop += Math.min(inner.top - outer.top, Math.max(inner.bottom - outer.bottom, 0));
}

// Shade a sentence in the source, and mark what one word of its translation came from.
function light(sentence, word) {
  output.querySelector(".lit")?.classList.remove("lit");
  word?.classList.add("lit");
  const { start, source } = (word ? sentence : picked) ?? {};
  if (!source || shown.text !== input.value) return $("mirror").replaceChildren(input.value);
  const shaded = element("span", { className: "picked" }, marked(source, word?.sources ?? []));
  $("mirror").replaceChildren(input.value.slice(0, start), shaded, input.value.slice(start + source.length));
}

function showCorrections() {
  const edits = editsFor(pair);
  const confirmed = edits.filter((edit) => edit.confirmed).length;
  const others = edits.length - confirmed;
  $("corrections").hidden = !edits.length;
  $("confirmed").textContent = `${confirmed} confirmed${others ? `, ${others} only edited` : ""}`;
  $("tmx").disabled = $("tsv").disabled = !confirmed;
  inspect(picked);
}

function showState() {
  $("copy").disabled = !shown.sentences.length || !shown.sentences.every(({ draft }) => draft);
  output.classList.toggle("stale", shown.text !== input.value);
  light();
  inspect(picked);
}

const targetsOf = (source) => languages.find(({ code }) => code === source)?.targets ?? [];

function remember() {
  stored(() => sessionStorage.setItem("tolka", JSON.stringify({ ...pair, text: input.value, key: $("key").value })));
}

function setLanguages(source, target) {
  const options = (offered) =>
    languages.filter(offered).toSorted((a, b) => a.name.localeCompare(b.name)).map(({ name, code }) => new Option(name, code));
  const targets = targetsOf(source);
  pair = { source, target: targets.includes(target) ? target : targets[0] };
  $("source").replaceChildren(...options((language) => language.targets.length));
  $("target").replaceChildren(...options((language) => targets.includes(language.code)));
  const pivots = languages.find(({ code }) => code === source).pivots ?? {};
  for (const option of $("target").options) {
    const pivot = languages.find(({ code }) => code === pivots[option.value]);
    if (pivot) option.text += ` (via ${pivot.name})`;
  }
  input.lang = $("mirror").lang = $("source").value = pair.source;
  $("target").value = pair.target;
  $("swap").disabled = !targetsOf(pair.target).includes(source);
  remember();
  forgetCuts();
  show("", []);
  showCorrections();
  translate();
}

// The translation becomes the text only if it is that text's. Swapping straight back restores what was there.
function swap() {
  const before = input.value;
  if (swapped?.after === before) input.value = swapped.before;
  else if (isComplete()) input.value = translation();
  swapped = { before, after: input.value };
  setLanguages(pair.target, pair.source);
}

async function copy() {
  try {
    await navigator.clipboard.writeText(translation());
  } catch {
    selectAll(); // a page that came over plain HTTP from another machine has no clipboard object
    if (!document.execCommand("copy")) return say("The browser would not copy. The translation is selected: press Ctrl+C.");
  }
  $("copy").textContent = "Copied";
  setTimeout(() => ($("copy").textContent = "Copy"), 1500);
}

function selectAll() {
  output.focus({ preventScroll: true });
  getSelection().selectAllChildren(output);
  output.classList.add("selected");
}

async function download(format) {
  const confirmed = editsFor(pair).filter((edit) => edit.confirmed).toSorted((a, b) => a.confirmed - b.confirmed);
  const fields = { ...pair, format, pairs: confirmed.map(({ sentence, text }) => [sentence, text.toWellFormed()]) };
  save(await call("corrections", fields, undefined, "blob"), `corrections.${fields.source}-${fields.target}.${format}`);
}

function forget() {
  if (!confirm("Forget every edit and confirmed sentence for these languages, in this browser?")) return;
  for (const { key } of editsFor(pair)) keepEdit(key, null);
  setLanguages(pair.source, pair.target);
}

function translateFiles(files) {
  for (const file of files) translateFile(file, pair, $("target").selectedOptions[0].text, page.meanings);
}

const saved = stored(() => JSON.parse(sessionStorage.getItem("tolka"))) ?? {};
input.value ||= saved.text ?? "";
$("key").value ||= saved.key ?? "";
input.addEventListener("input", showState);
showState();
// Or a file that is dropped before the server has answered would replace the page.
document.ondragover = document.ondragleave = document.ondrop = (event) => {
  if (!event.dataTransfer.types.includes("Files")) return;
  event.preventDefault();
  document.body.classList.toggle("dropping", event.type === "dragover");
  if (event.type === "drop" && pair) translateFiles(event.dataTransfer.files);
};

[settings, languages] = await Promise.all([call("frontend/settings"), call("languages")]);
page.meanings = settings.flags;
$("key").required = settings.keyRequired;
$("key-field").hidden = !settings.keyRequired;
$("file").accept = settings.supportedFilesFormat.join();
$("choose").disabled = false;
if (targetsOf(saved.source).length) setLanguages(saved.source, saved.target);
else setLanguages(settings.language.source.code, settings.language.target.code);

input.oninput = $("key").oninput = () => {
  remember();
  clearTimeout(timer);
  timer = setTimeout(translate, settings.frontendTimeout);
};
input.onclick = input.onkeyup = () => shown.text === input.value && pick(atCursor());
$("alignment").ontoggle = $("search").ontoggle = () => inspect(picked);
$("source").onchange = $("target").onchange = () => setLanguages($("source").value, $("target").value);
$("swap").onclick = swap;
$("copy").onclick = copy;
$("tmx").onclick = $("tsv").onclick = ({ target }) => download(target.id).catch(report);
$("forget").onclick = forget;
$("choose").onclick = () => $("file").click();
$("file").onchange = ({ target }) => {
  translateFiles(target.files);
  target.value = ""; // so that the same file can be chosen again
};

// Ctrl+A takes a sentence and then the translation, never the page.
output.onkeydown = (event) => {
  const { key, ctrlKey, metaKey, target } = event;
  const hasMore = target.matches("textarea, input") && target.selectionEnd - target.selectionStart < target.value.length;
  if (key.toLowerCase() !== "a" || !(ctrlKey || metaKey) || hasMore) return;
  event.preventDefault();
  selectAll();
};
output.onblur = output.onpointerdown = () => output.classList.remove("selected");
document.oncopy = (event) => {
  if (!output.classList.contains("selected")) return;
  event.preventDefault();
  event.clipboardData.setData("text/plain", translation());
};
