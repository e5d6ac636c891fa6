// The heat map and the beam of the sentence that the user has picked.

import { Refused, call, latest, report } from "./api.js";
import { beam, heatMap } from "./views.js";

const panels = [...document.querySelectorAll("details")];
const views = new Map([
  [document.getElementById("heat-map"), heatMap],
  [document.getElementById("beam"), beam],
]);
const newRequest = latest();
let shown = "";

function fill(content, note = "") {
  for (const [box, view] of views) Object.assign(box, { ariaBusy: false }).replaceChildren(content(view));
  for (const panel of panels) panel.querySelector(".note").textContent = note;
}

export async function inspect(sentence) {
  const isWanted = sentence?.draft && panels.some((panel) => panel.open);
  const fields = isWanted && { ...sentence.pair, q: sentence.source, prefix: sentence.edit?.prefix ?? "" };
  const isTyped = isWanted && Boolean(sentence.edit?.how) && sentence.edit.prefix === undefined;
  const asked = JSON.stringify([fields, isTyped]);
  if (asked === shown) return;
  shown = asked;
  const signal = newRequest();
  if (!fields) return fill(() => "");
  for (const box of views.keys()) box.ariaBusy = true;
  try {
    const explanation = await call("explain", fields, signal);
    const notes = [
      isTyped && "This is the model's own translation, without your changes.",
      explanation.read && explanation.read !== sentence.source && `The model read: ${explanation.read}`,
    ];
    fill((view) => view(explanation), notes.filter(Boolean).join(" "));
  } catch (error) {
    if (!(error instanceof Refused)) return report(error);
    shown = "";
    fill(() => error.message);
  }
}
