// Works out the request that a view of a list makes.

import { pageUrl } from "../src/index.js";

/** @import { Params } from "../src/index.js" */
/** @import { Field, List } from "./catalog.js" */
/** @import { Place } from "./place.js" */

/** Proxies refuse a URL of about 8 KiB, and a cursor needs room too. */
const LONGEST_URL = 4000;

/**
 * @typedef {object} Query
 * @property {List} list
 * @property {string} url
 * @property {Params} params
 * @property {"GET" | "POST"} method
 * @property {Field[]} missing These are required, and have no value.
 * @property {boolean} isFiltered
 */

/**
 * Returns the values of a field. One that does not repeat has exactly one, which may be empty.
 * @param {Field} field
 * @param {Place["values"]} values
 */
export function valuesOf({ name, initial, choices, repeats }, values) {
  const given = Object.hasOwn(values, name) ? values[name] : [];
  return repeats ? given.filter(Boolean) : [given[0] ?? initial ?? choices?.[0][0] ?? ""];
}

/**
 * @param {List} list
 * @param {Place} place
 * @returns {Query}
 */
export function queryOf(list, { values, folders }) {
  /** @type {Params} */
  const params = {};
  const missing = [];
  let isFiltered = false;
  let path = list.path;
  for (const field of list.fields) {
    const all = valuesOf(field, values)
      .flatMap((value) => (field.splits ? value.split(/[\s,[\]]+/) : value))
      .filter(Boolean);
    const slot = `{${field.name}}`;
    if (path.includes(slot)) path = path.replace(slot, encodeURIComponent(all[0] ?? ""));
    else params[field.name] = field.repeats ? all : all[0];
    if (field.required && all.length === 0) missing.push(field);
    if (field.isFilter && all.length && Object.hasOwn(values, field.name)) isFiltered = true;
  }
  if (list.folderParam) params[list.folderParam] = folders.at(-1)?.id;
  // The URL is relative, so that it works behind a proxy that adds a path prefix.
  const url = `.${path}`;
  const isLong = pageUrl(url, params).length > LONGEST_URL;
  const method = isLong && list.takesPost ? "POST" : "GET";
  return { list, url, params, method, missing, isFiltered };
}
