// Having the server cut a text into sentences, and only the stretch of it that has changed.

import { call } from "./api.js";

const LINES_AT_ONCE = 1000;
const MARGIN = 2; // unchanged sentences that are cut again on each side of a change
let known = new Map(); // each line of the last text, with its sentences

export const forgetCuts = () => (known = new Map());

// The sentences of each line, each with the space after it.
export async function cut(lines, pair, signal) {
  const ask = (q) => call("sentences", { ...pair, q }, signal);
  const found = new Map(lines.map((line) => [line, line.trim() ? known.get(line) : [line]]));
  const missing = [...found.keys()].filter((line) => !found.get(line));
  const gone = [...known.keys()].filter((line) => line.trim() && !found.has(line));
  if (missing.length === 1 && gone.length === 1) {
    const line = missing.pop();
    found.set(line, await cutAgain(line, known.get(gone[0]), ask));
  }
  while (missing.length) {
    const some = missing.splice(0, LINES_AT_ONCE);
    (await ask(some)).forEach((sentences, index) => found.set(some[index], sentences));
  }
  signal.throwIfAborted();
  known = found;
  return lines.map((line) => found.get(line));
}

async function cutAgain(line, old, ask) {
  let [first, last, start, end] = [0, old.length, 0, line.length];
  while (first < last && line.startsWith(old[first], start)) start += old[first++].length;
  while (first < last && end - old[last - 1].length >= start && line.endsWith(old[last - 1], end)) end -= old[--last].length;
  const [before, after] = [old.slice(0, Math.max(first - MARGIN, 0)), old.slice(last + MARGIN)];
  const middle = await ask(line.slice(before.join("").length, line.length - after.join("").length));
  // If the change has moved a cut at the margin's edge, it may have moved others beyond.
  const holds = (!before.length || middle[0] === old[before.length]) && (!after.length || middle.at(-1) === old.at(-1 - after.length));
  return holds ? [...before, ...middle, ...after] : ask(line);
}
