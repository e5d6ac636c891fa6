// Building the page's parts. Text only ever enters as text nodes, never as markup.

const UNCERTAIN = Math.log(0.5);
const CONTEXT = 4; // words and the spaces between them

export function element(tag, properties = {}, children = []) {
  const made = Object.assign(document.createElement(tag), properties);
  for (const child of children) made.append(child);
  return made;
}

// The server counts code points, and JavaScript counts UTF-16 units.
function unitOffsets(text) {
  const offsets = [0];
  for (const character of text) offsets.push(offsets.at(-1) + character.length);
  return offsets;
}

export function save(blob, download) {
  const link = element("a", { href: URL.createObjectURL(blob), download });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

const segmenter = new Intl.Segmenter(undefined, { granularity: "word" });
const wordsOf = (text) => segmenter.segment(text);

export const percent = (share) => `${Math.round(100 * share)}%`;

// The word that a cursor is in, or just after.
export function wordAt(text, cursor) {
  return [cursor, cursor - 1].map((offset) => wordsOf(text).containing(offset)).find((each) => each?.isWordLike);
}

// The translation's words and spaces. Each word has its `index`, and `sources`: the offsets in the source that it attended to.
export function words(translation, source) {
  const [inTarget, inSource] = [translation.text, source].map(unitOffsets);
  const tokenAt = [];
  for (const [[start, end], origin, logProbability] of translation.tokens ?? []) {
    const token = { origin: origin && origin[0] < origin[1] ? inSource[origin[0]] : null, logProbability };
    for (let unit = inTarget[start]; unit < inTarget[end]; unit++) tokenAt[unit] = token;
  }
  return [...wordsOf(translation.text)].map(({ segment, index, isWordLike }) => {
    if (!isWordLike) return segment;
    const tokens = [...new Set(tokenAt.slice(index, index + segment.length))].filter(Boolean);
    const total = tokens.reduce((sum, token) => sum + token.logProbability, 0);
    return element("span", {
      textContent: segment,
      className: total < UNCERTAIN ? "word uncertain" : "word",
      index,
      sources: tokens.map((token) => token.origin).filter((origin) => origin !== null),
    });
  });
}

// The text, with the words at these offsets marked.
export function marked(text, offsets) {
  const all = wordsOf(text);
  const parts = [];
  let done = 0;
  for (const word of offsets.toSorted((a, b) => a - b).map((offset) => all.containing(offset))) {
    if (!word || word.index < done) continue;
    parts.push(text.slice(done, word.index), element("mark", { textContent: word.segment }));
    done = word.index + word.segment.length;
  }
  return [...parts, text.slice(done)];
}

// Where `other` differs from `text`, with two words on each side.
export function difference(text, other) {
  const [ours, theirs] = [text, other].map((each) => [...wordsOf(each)].map(({ segment }) => segment));
  const most = Math.min(ours.length, theirs.length);
  let [head, tail] = [0, 0];
  while (head < most && ours[head] === theirs[head]) head++;
  while (head + tail < most && ours.at(-1 - tail) === theirs.at(-1 - tail)) tail++;
  const end = theirs.length - tail;
  return [
    (head > CONTEXT ? "… " : "") + theirs.slice(Math.max(head - CONTEXT, 0), head).join(""),
    head < end ? element("b", {}, theirs.slice(head, end)) : element("del", {}, ours.slice(head, ours.length - tail)),
    theirs.slice(end, end + CONTEXT).join("") + (tail > CONTEXT ? " …" : ""),
  ];
}

export function heatMap({ alignment }) {
  if (!alignment) return "There is nothing to draw: the model has no attention, or did not write this sentence.";
  const [source, target, weights] = alignment;
  const heading = (scope, textContent) => element("th", { scope }, [element("bdi", { textContent, title: textContent })]);
  const cell = (weight) => {
    const made = element("td", { title: percent(weight), ariaLabel: percent(weight) });
    made.style.setProperty("--weight", percent(weight));
    return made;
  };
  return element("table", {}, [
    element("tr", {}, [element("td"), ...source.map((token) => heading("col", token))]),
    ...weights.map((row, index) => element("tr", {}, [heading("row", target[index]), ...row.map(cell)])),
  ]);
}

export function beam({ steps }) {
  const candidate = ([after, piece, , total, fate]) =>
    element("li", {}, [
      element("span", { dir: "auto", className: fate }, [after, element("b", {}, [piece])]),
      element("small", { textContent: total.toFixed(2) }),
    ]);
  return element("ol", {}, steps.map((step) => element("li", {}, [element("ul", {}, step.map(candidate))])));
}
