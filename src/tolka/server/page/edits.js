// What the user has changed or confirmed, kept in this browser. Each sentence is an item of its own, so that two tabs
// do not write over one another's work.

import { say } from "./api.js";

const PREFIX = "tolka edit ";
const unsaved = new Map(); // where the browser will not store them

// `repeat` counts the earlier sentences of the text that are the same.
export const keyOf = ({ source, target }, repeat, sentence) => PREFIX + JSON.stringify([source, target, repeat, sentence]);

// A browser can be set to forbid storage, and then throws at the mere mention of it.
export function stored(use) {
  try {
    return use();
  } catch {
    return null;
  }
}

export const editOf = (key) => unsaved.get(key) ?? stored(() => JSON.parse(localStorage.getItem(key)));

export function keepEdit(key, edit) {
  unsaved.delete(key);
  try {
    if (edit) localStorage.setItem(key, JSON.stringify(edit));
    else localStorage.removeItem(key);
  } catch {
    if (edit) unsaved.set(key, edit);
    say("This browser's storage is full or switched off, so your edits will not outlast a reload. Download them.");
  }
}

// Each edit for a pair of languages, with its key and its source sentence.
export function editsFor({ source, target }) {
  const start = PREFIX + JSON.stringify([source, target]).slice(0, -1);
  const keys = new Set([...(stored(() => Object.keys(localStorage)) ?? []), ...unsaved.keys()]);
  return [...keys]
    .filter((key) => key.startsWith(start))
    .map((key) => ({ ...editOf(key), key, sentence: JSON.parse(key.slice(PREFIX.length)).at(-1) }));
}
