// Draws the controls for a list's sort and filters, and builds the request from their values.

import { byId, el, span } from "./dom.js";

/** @import { Field, List } from "./catalog.js" */
/** @import { Place } from "./place.js" */

const TYPING_PAUSE = 200;

/**
 * @param {Field} field
 * @param {Place} place
 */
const valueOf = ({ name, initial, choices }, { values }) =>
  Object.hasOwn(values, name) ? values[name] : (initial ?? choices?.[0][0] ?? "");

/**
 * @param {List} list
 * @param {Place} place
 */
export function requestOf(list, place) {
  /** @type {import("../src/index.js").Params} */
  const params = {};
  let path = list.path;
  for (const field of list.fields) {
    const value = valueOf(field, place);
    const slot = `{${field.name}}`;
    if (path.includes(slot)) path = path.replace(slot, encodeURIComponent(value));
    else params[field.name] = field.repeats ? value.split(",").map((part) => part.trim()) : value;
  }
  if (list.folderParam) params[list.folderParam] = place.folders.at(-1)?.id;
  const missing = list.fields.filter((field) => field.required && !valueOf(field, place));
  // The URL is relative, so that it works behind a proxy that adds a path prefix.
  return { url: `.${path}`, params, missing };
}

export class Controls {
  /** @type {List | undefined} */
  #list;
  /** @type {[Field, HTMLInputElement | HTMLSelectElement][]} */
  #inputs = [];
  /** @type {ReturnType<typeof setTimeout> | undefined} */
  #typing;
  #onChange;

  /** @param {(values: Place["values"]) => void} onChange */
  constructor(onChange) {
    this.#onChange = onChange;
    document.addEventListener("keydown", (event) => {
      const search = this.#inputs.find(([field]) => field.isSearch)?.[1];
      if (event.key !== "/" || !search || event.target instanceof HTMLInputElement) return;
      event.preventDefault();
      search.focus();
    });
  }

  /**
   * @param {List} list
   * @param {Place} place
   */
  show(list, place) {
    clearTimeout(this.#typing);
    if (list !== this.#list) {
      this.#list = list;
      this.#inputs = list.fields.map((field) => [field, this.#inputFor(field)]);
      const labels = this.#inputs.map(([{ label, isSearch }, input]) =>
        el("label", { className: isSearch ? "search" : "" }, span("", label), input),
      );
      byId("controls").replaceChildren(...labels);
    }
    // Setting a value, even the same one, would end an input method's composition.
    for (const [field, input] of this.#inputs)
      if (input.value !== valueOf(field, place)) input.value = valueOf(field, place);
  }

  /**
   * @param {Field} field
   * @returns {HTMLInputElement | HTMLSelectElement}
   */
  #inputFor({ name, choices, required = false, repeats, isSearch }) {
    if (choices) {
      const options = choices.map(([value, label]) => el("option", { value }, label));
      return el("select", { name, onchange: () => this.#report() }, ...options);
    }
    return el("input", {
      name,
      required,
      type: isSearch ? "search" : "text",
      placeholder: isSearch ? "Press / to search" : repeats ? "a, b, …" : "",
      autocomplete: "off",
      oninput: () => {
        clearTimeout(this.#typing);
        this.#typing = setTimeout(() => this.#report(), TYPING_PAUSE);
      },
    });
  }

  #report() {
    const untouched = { values: {}, folders: [] };
    const changed = this.#inputs.filter(
      ([field, { value }]) => value !== valueOf(field, untouched),
    );
    this.#onChange(Object.fromEntries(changed.map(([{ name }, { value }]) => [name, value])));
  }
}
