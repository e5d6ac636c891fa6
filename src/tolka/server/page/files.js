// Translating documents. Each has a line of its own, and its result is fetched at once, so that its link cannot expire.

import { Refused, call, report } from "./api.js";
import { element } from "./views.js";

const AT_ONCE = 2; // leaves the browser connections for the editor
const waiting = [];
let running = 0;

async function inTurn(work) {
  if (running < AT_ONCE) running++;
  else await new Promise((resolve) => waiting.push(resolve));
  try {
    return await work();
  } finally {
    if (waiting.length) waiting.shift()();
    else running--;
  }
}

function summary({ sentences, flagged, flags, untranslated }, meanings) {
  const lines = [`${flagged} of ${sentences} ${sentences === 1 ? "sentence" : "sentences"} flagged`];
  for (const [flag, count] of Object.entries(flags)) lines.push(`${meanings[flag] ?? flag}: ${count}`);
  if (untranslated.length) lines.push(`Parts left untranslated: ${untranslated.length}, such as ${untranslated[0]}`);
  return lines.map((line) => element("small", {}, [line]));
}

export async function translateFile(file, pair, language, meanings) {
  const controller = new AbortController();
  const { signal } = controller;
  const state = element("div", {}, [`${file.name} is waiting to be translated into ${language}…`]);
  const remove = element("button", { type: "button" }, ["Cancel"]);
  const line = element("li", {}, [state, remove]);
  remove.onclick = () => {
    controller.abort();
    URL.revokeObjectURL(state.querySelector("a")?.href);
    line.remove();
  };
  document.getElementById("files").append(line);
  try {
    const reply = await inTurn(async () => {
      state.textContent = `Translating ${file.name} into ${language}…`;
      // A copy, since a file that has moved or changed would fail to upload just as if the server were away.
      const content = await file.arrayBuffer().catch(() => Promise.reject(new Refused("It cannot be read.")));
      return call("translate_file", { ...pair, file: new File([content], file.name) }, signal);
    });
    const address = `download_file/${reply.translatedFileUrl.split("/").at(-1)}`; // relative, to work behind a proxy
    const href = URL.createObjectURL(await call(address, null, signal, "blob"));
    const link = element("a", { href, download: reply.fileName }, [`Download ${file.name} in ${language}`]);
    state.replaceChildren(link, ...summary(reply, meanings));
  } catch (error) {
    if (!(error instanceof Refused)) return report(error);
    state.replaceChildren(element("span", { className: "flag" }, [`${file.name} was not translated. ${error.message}`]));
  }
  remove.textContent = "Remove";
}
