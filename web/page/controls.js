// Draws the controls for a list's sort and filters.

import { byId, el, span } from "./dom.js";
import { valuesOf } from "./query.js";

/** @import { Field, List } from "./catalog.js" */
/** @import { Place } from "./place.js" */

/**
 * @typedef {object} Control
 * @property {Field} field
 * @property {HTMLInputElement | HTMLSelectElement} input
 * @property {string[]} added A field that repeats has these values besides that of its input.
 * @property {HTMLElement} chips This shows the added values.
 */

const TYPING_PAUSE = 200;

/** @param {Control} control */
const read = ({ field, input, added }) =>
  field.repeats ? [...added, input.value].filter(Boolean) : [input.value];

/**
 * @param {string[]} one
 * @param {string[]} other
 */
const isSame = (one, other) => JSON.stringify(one) === JSON.stringify(other);

export class Controls {
  /** @type {List | undefined} */
  #list;
  /** @type {Control[]} */
  #controls = [];
  /** @type {ReturnType<typeof setTimeout> | undefined} */
  #typing;
  #onChange;

  /**
   * @param {(values: Place["values"], typedIn?: Field) => void} onChange It gets the values that
   *   differ from their defaults.
   */
  constructor(onChange) {
    this.#onChange = onChange;
    document.addEventListener("keydown", (event) => {
      const search = this.#controls.find(({ field }) => field.isSearch)?.input;
      if (event.key !== "/" || !search || event.target instanceof HTMLInputElement) return;
      event.preventDefault();
      search.focus();
    });
  }

  /**
   * @param {List | undefined} list
   * @param {Place["values"]} values
   */
  show(list, values) {
    clearTimeout(this.#typing);
    if (list !== this.#list) {
      this.#list = list;
      this.#controls = (list?.fields ?? []).map((field) => this.#controlFor(field));
      const boxes = this.#controls.map(({ field, input, chips }) =>
        el(
          "div",
          { className: field.isSearch ? "search" : "" },
          el("label", {}, span("", field.label), input),
          chips,
        ),
      );
      byId("controls").replaceChildren(...boxes);
    }
    for (const control of this.#controls) {
      const wanted = valuesOf(control.field, values);
      // Setting a value, even the same one, would end an input method's composition.
      if (!isSame(read(control), wanted)) this.#write(control, wanted);
    }
  }

  /**
   * @param {Control} control
   * @param {string[]} values
   */
  #write(control, values) {
    const { field, input, chips } = control;
    const value = field.repeats ? "" : values[0];
    // A link may hold a value that is not on offer, and the control must show what is sent.
    if (input instanceof HTMLSelectElement && ![...input.options].some((o) => o.value === value))
      input.append(el("option", { value }, value));
    input.value = value;
    control.added = field.repeats ? [...new Set(values)] : [];
    chips.replaceChildren(...control.added.map((added) => this.#chipFor(control, added)));
  }

  /**
   * @param {Control} control
   * @param {string} value
   */
  #chipFor(control, value) {
    const onclick = () => {
      control.input.focus();
      const others = read(control).filter((other) => other !== value);
      this.#write(control, others);
      this.#report();
    };
    const properties = { className: "chip added", ariaLabel: `Remove ${value}`, onclick };
    return el("button", properties, span("clipped", value));
  }

  /**
   * @param {Field} field
   * @returns {Control}
   */
  #controlFor(field) {
    const { name, choices, hint, required = false, repeats, splits, isFilter, isSearch } = field;
    const finish = (/** @type {Field | undefined} */ typedIn) => {
      if (repeats) this.#write(control, read(control));
      this.#report(typedIn);
    };
    const input = choices
      ? el(
          "select",
          { name, onchange: () => finish(undefined) },
          ...choices.map(([value, label]) => el("option", { value }, label)),
        )
      : el("input", {
          name,
          ariaRequired: String(required),
          type: isSearch ? "search" : "text",
          placeholder: isSearch
            ? "Press / to search"
            : hint || (isFilter && !required ? "Any" : ""),
          title: repeats ? `${splits ? "A comma" : "Enter"} starts another value` : "",
          autocomplete: "off",
          oninput: () => {
            clearTimeout(this.#typing);
            this.#typing = setTimeout(() => this.#report(field), TYPING_PAUSE);
          },
          onkeydown: ({ key, isComposing }) => {
            if (key === "Enter" && !isComposing) finish(field);
          },
        });
    const control = { field, input, added: [], chips: span("chips") };
    return control;
  }

  /** @param {Field} [typedIn] */
  #report(typedIn) {
    clearTimeout(this.#typing);
    const changed = this.#controls.filter((one) => !isSame(read(one), valuesOf(one.field, {})));
    this.#onChange(Object.fromEntries(changed.map((one) => [one.field.name, read(one)])), typedIn);
  }
}
