// Shows how many rows a view has, and its facets. A facet sets the filter of the same name.

import { count as fetchCount } from "../src/index.js";
import { byId, count, el, labelOf, span, textOf } from "./dom.js";
import { login } from "./login.js";
import { currentPlace } from "./place.js";
import { valuesOf } from "./query.js";

/** @import { Count } from "../src/index.js" */
/** @import { Field, List } from "./catalog.js" */
/** @import { Place } from "./place.js" */
/** @import { Query } from "./query.js" */
/** @typedef {(values: Place["values"]) => void} OnChange */

/** A facet shows this many values at first, and this many more on each request. */
const FIRST_VALUES = 5;
const MORE_VALUES = 50;

/** @type {List | undefined} */
let shownList;

/**
 * @param {number} number
 * @param {boolean} exact
 */
const figure = (number, exact) => count(number) + (exact ? "" : "+");

/**
 * @param {List} list
 * @param {string} facet
 */
const filterOf = (list, facet) =>
  list.fields.find(({ name, isFilter }) => isFilter && name === facet);

/** @param {Field | undefined} filter */
const chosenIn = (filter) =>
  filter ? valuesOf(filter, currentPlace().values).filter(Boolean) : [];

/**
 * @param {Field} filter
 * @param {string} value
 */
function toggled(filter, value) {
  const chosen = chosenIn(filter);
  const others = filter.repeats ? chosen.filter((other) => other !== value) : [];
  return {
    ...currentPlace().values,
    [filter.name]: chosen.includes(value) ? others : [...others, value],
  };
}

/**
 * @param {List} list
 * @param {string} name
 * @param {Count} answer
 * @param {OnChange} onChange
 */
function facetOf(list, name, { by, exact }, onChange) {
  const filter = filterOf(list, name);
  const chosen = chosenIn(filter);

  /** @param {{ value: any, count: number }} entry */
  function chipOf({ value, count: number }) {
    const text = textOf(value);
    const label = span(value === null || !text ? "clipped faint" : "clipped", text || "empty");
    const content = [label, " ", span("figure", figure(number, exact))];
    // A request cannot filter by NULL or by an empty text.
    if (!filter || value === null || !text) return span("chip", ...content);
    // A switch that is off shows all the rows, and not those of this value.
    if (filter.isSwitch && !/^(true|1)$/.test(text)) return span("chip", ...content);
    const ariaPressed = String(chosen.includes(text));
    const onclick = () => onChange(toggled(filter, text));
    const id = `facet ${name} ${text}`;
    return el("button", { id, className: "chip", ariaPressed, onclick }, ...content);
  }

  const entries = by?.[name] ?? [];
  const isFirst = entries.map(({ value }, i) => i < FIRST_VALUES || chosen.includes(textOf(value)));
  const rest = entries.filter((_, i) => !isFirst[i]);
  const more = el("button", { className: "chip more", hidden: rest.length === 0 });
  more.textContent = `${count(rest.length)} more`;
  more.onclick = () => {
    const chips = rest.splice(0, MORE_VALUES).map(chipOf);
    more.before(...chips);
    chips[0].focus();
    more.textContent = `${count(rest.length)} more`;
    more.hidden = rest.length === 0;
  };
  const chips = entries.filter((_, i) => isFirst[i]).map(chipOf);
  const label = labelOf(name);
  const properties = { role: "group", ariaLabel: `By ${label}`, hidden: entries.length === 0 };
  return el("div", properties, span("facet", label), el("div", {}, ...chips, more));
}

/**
 * Gives the facets their room, so that the rows do not move when the count arrives.
 * @param {List} list
 */
export function reserveFacets({ facets = [] }) {
  const pending = () => el("div", {}, span("chip faint", "Counting…"));
  const lines = facets.map((name) => el("div", {}, span("facet", labelOf(name)), pending()));
  if (!byId("facets").hasChildNodes()) byId("facets").append(...lines);
}

/**
 * The facets of the same list stay until the new ones arrive, so that the rows do not jump.
 * @param {List} [list]
 */
export function clearCounts(list) {
  byId("total").replaceChildren();
  byId("facets").ariaBusy = "true";
  if (!list || list !== shownList) byId("facets").replaceChildren();
  shownList = list;
}

/**
 * @param {Query} query
 * @param {AbortSignal} signal
 * @param {OnChange} onChange
 * @returns {Promise<boolean>} This is false if the count failed.
 */
export async function showCounts({ list, url, params, method }, signal, onChange) {
  const { facets } = list;
  if (!facets) return true;
  /** @type {(by: string[], without?: object) => Promise<Count>} */
  const ask = (by, without) =>
    fetchCount(url, { ...login, method, signal, by, params: { ...params, ...without } });
  // Under its own filter a facet would show only what is chosen, so it is counted without that.
  const filtered = facets.filter((name) => {
    const filter = filterOf(list, name);
    return !filter?.required && chosenIn(filter).length > 0;
  });
  try {
    const [total, ...own] = await Promise.all([
      ask(facets.filter((name) => !filtered.includes(name))),
      ...filtered.map((name) => ask([name], { [name]: null })),
    ]);
    const title = total.exact ? "Rows that you may see" : "The count stopped here";
    byId("total").replaceChildren(el("b", { title }, figure(total.count, total.exact)));
    const focused = document.activeElement?.closest("#facets button")?.id;
    byId("facets").replaceChildren(
      ...facets.map((name) => facetOf(list, name, own[filtered.indexOf(name)] ?? total, onChange)),
    );
    byId("facets").ariaBusy = "false";
    if (focused) document.getElementById(focused)?.focus();
    return true;
  } catch (error) {
    if (signal.aborted) return false;
    clearCounts();
    const { message } = /** @type {Error} */ (error);
    byId("total").append(el("b", { className: "failed", title: message }, "No count"));
    return false;
  }
}
