// One sentence of the translation: its text, what is known about it, and the ways to change it.

import { call, latest, report } from "./api.js";
import { editOf, keepEdit } from "./edits.js";
import { difference, element, percent, wordAt, words } from "./views.js";

const ALTERNATIVES = 3;
const IN_A_LINK = /(:\/\/|www\.|@)[!-~]*$/;

// A draft is a translation as /align gives it, or only a `text`. An edit is a draft that the user made, and may have
// `how` it was made, the `prefix` from which the model completed it, and the time at which it was `confirmed`.
export class Sentence {
  machine = null; // the server's own draft
  #alternatives = null;
  #history = [];
  #newOffer = latest();
  #newCompletion = latest();
  #typing = false;

  // `page` has the flags' `meanings`, and hears when this sentence is `picked` or `changed`, or a word is `lit`.
  constructor(key, source, pair, page) {
    Object.assign(this, { key, source, pair, page, edit: editOf(key) });
    this.row = document.getElementById("sentence").content.firstElementChild.cloneNode(true);
    this.field = this.#part("textarea");
    this.field.lang = this.#part(".words").lang = this.#part(".tools").lang = pair.target;
    this.field.ariaLabel = `Translation of: ${source}`;
    this.field.placeholder = source;
    this.#listen();
    this.show();
  }

  get draft() {
    return this.edit ?? this.machine;
  }

  #part(selector) {
    return this.row.querySelector(selector);
  }

  #listen() {
    const { field, row, page } = this;
    // Picking closes another sentence's tools, which would move this one from under a button that is still down.
    let isPressed = false;
    row.addEventListener("focusin", () => isPressed || page.picked(this));
    row.onmousedown = () => {
      isPressed = true;
      const release = () => {
        isPressed = false;
        page.picked(this);
      };
      addEventListener("mouseup", release, { once: true });
    };
    field.oninput = () => {
      this.#change({ text: field.value, how: "Edited" }, this.#typing);
      this.#typing = true;
    };
    field.onblur = field.onpointerleave = () => page.lit(this, null);
    field.onpointermove = ({ x, y }) => page.lit(this, document.elementsFromPoint(x, y).find((each) => each.sources));
    field.onclick = () => this.#offer();
    field.onkeyup = ({ key }) => key.startsWith("Arrow") && this.#offer();
    field.onkeydown = (event) => {
      if (event.key !== "Enter" || event.isComposing) return;
      event.preventDefault();
      if (!event.ctrlKey && !event.metaKey) return this.#complete(field.value.slice(0, field.selectionStart));
      this.#confirm(true);
      row.nextElementSibling?.querySelector("textarea").focus();
    };
    this.#part(".confirm").onclick = () => this.#confirm(!this.edit?.confirmed);
    this.#part(".undo").onclick = () => {
      this.#set(this.#history.pop() ?? null);
      field.focus();
    };
  }

  show() {
    const { draft, edit, machine } = this;
    const text = draft?.text ?? "";
    if (this.field.value !== text) this.field.value = text;
    this.field.readOnly = !draft;
    this.row.classList.toggle("waiting", !draft);
    this.#part(".words").replaceChildren(...(text ? words(draft, this.source) : [this.source]));

    const match = machine?.sentences.find((each) => each.match)?.match;
    const note = (textContent, className = "") => element("span", { textContent, className });
    const isScored = draft?.confidence !== undefined && draft.sentences?.some(({ origin }) => origin !== "memory");
    this.#part(".notes").replaceChildren(
      ...(draft ? [] : [note("Not translated yet")]),
      ...(edit?.how ? [note(edit.how)] : []),
      ...(isScored ? [note(`Confidence ${percent(draft.confidence)}`, "confidence")] : []),
      ...(match ? [note(`Memory ${percent(Math.floor(100 * match[2]) / 100)}`, "memory")] : []),
      ...(draft?.flags ?? []).map((flag) => note(this.page.meanings[flag] ?? flag, "flag")),
    );
    this.#part(".undo").hidden = !edit?.how && !this.#history.length;
    const confirmed = Boolean(edit?.confirmed);
    const textContent = confirmed ? "✓ Confirmed" : "Confirm";
    Object.assign(this.#part(".confirm"), { textContent, ariaPressed: confirmed, disabled: !text.trim() });
    this.#showMatch(match);
    this.#showAlternatives();
  }

  #showMatch(match) {
    const [source, target] = match ?? [];
    const use = element("button", { dir: "auto", onclick: () => this.#choose({ text: target, how: "From the memory" }) }, [target]);
    const row = (label, content, lang) => [element("dt", { lang: "en" }, [label]), element("dd", { dir: "auto", lang }, [content])];
    const rows = match ? [...row("Memory", source, this.pair.source), ...row("Use", use, this.pair.target)] : [];
    this.#part(".match").replaceChildren(...rows);
  }

  #showAlternatives() {
    const text = this.draft?.text;
    const others = new Map((this.#alternatives ?? []).filter((each) => each.text !== text).map((each) => [each.text, each]));
    const offer = (other) => {
      const onclick = () => this.#choose({ ...other, alternatives: [], how: "Chosen", prefix: other.text });
      return element("li", {}, [element("button", { dir: "auto", onclick }, difference(text ?? "", other.text))]);
    };
    this.#part(".alternatives").replaceChildren(...[...others.values()].map(offer));
  }

  // Alternatives need a wider search, so they are fetched only for a sentence that the user turns to.
  async #fetchAlternatives() {
    if (this.#alternatives) return;
    this.#alternatives = [];
    try {
      const best = await call("align", { ...this.pair, q: this.source, alternatives: ALTERNATIVES });
      this.#alternatives = [this.machine ?? best, best, ...best.alternatives];
      this.#showAlternatives();
    } catch (error) {
      this.#alternatives = null;
      report(error);
    }
  }

  pick(isPicked) {
    this.row.classList.toggle("picked", isPicked);
    if (!isPicked) this.#closeOffer();
    else if (this.row.matches(":focus-within")) this.#fetchAlternatives();
  }

  // Stop what is under way, for a sentence that has left the text.
  leave() {
    this.#newOffer();
    this.#newCompletion();
    this.row.remove();
  }

  #set(edit) {
    this.#newCompletion();
    this.#closeOffer();
    this.#typing = false;
    keepEdit(this.key, (this.edit = edit));
    this.show();
    this.page.changed();
  }

  // A run of typing is undone as one.
  #change(edit, goesOn) {
    if (!goesOn) this.#history.push(this.edit);
    this.#set(edit);
  }

  #choose(edit) {
    this.#change(edit);
    this.field.focus();
  }

  #confirm(confirmed) {
    if (!this.draft?.text.trim()) return;
    this.#set(confirmed || this.edit.how ? { ...this.draft, tokens: [], confirmed: confirmed && Date.now() } : null);
  }

  #closeOffer() {
    this.#newOffer();
    this.#part(".choices").hidden = true;
    this.#part(".chosen")?.classList.remove("chosen");
  }

  // Other words for the one at the cursor.
  async #offer() {
    const { value, selectionStart, selectionEnd } = this.field;
    const word = wordAt(value, selectionStart);
    this.#closeOffer();
    if (!word || selectionEnd > word.index + word.segment.length) return;
    const prefix = value.slice(0, word.index);
    if (IN_A_LINK.test(prefix)) return;
    const shown = [...this.#part(".words").children].find(({ index }) => index === word.index);
    shown?.classList.add("chosen");
    this.page.lit(this, shown);

    const [form, offered, typed] = [".choices", ".offered", ".choices input"].map((each) => this.#part(each));
    const replace = (text) => this.#complete(prefix + text);
    Object.assign(form, { hidden: false, onsubmit: () => (typed.value.trim() && replace(typed.value.trim()), false) });
    typed.value = "";
    offered.replaceChildren("…");
    try {
      const found = await call("words", { ...this.pair, q: this.source, prefix }, this.#newOffer());
      const button = ({ text, probability }) =>
        element("button", { type: "button", dir: "auto", title: percent(probability), onclick: () => replace(text) }, [text]);
      offered.replaceChildren(...found.filter(({ text }) => text !== word.segment).map(button));
    } catch (error) {
      report(error);
    }
  }

  // The model writes the rest of the sentence.
  async #complete(prefix) {
    this.field.focus();
    try {
      const request = call("align", { ...this.pair, q: this.source, prefix }, this.#newCompletion());
      this.#change({ ...(await this.page.during(request)), how: "Completed", prefix });
      this.field.setSelectionRange(prefix.length, prefix.length);
    } catch (error) {
      report(error);
    }
  }
}
