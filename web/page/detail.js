// Shows one row in full. If its list has a route for one row, the row is fetched again from there.

import { errorOf } from "../src/envelope.js";
import { request } from "../src/request.js";
import { byId, el, labelOf, span, textOf } from "./dom.js";
import { commandFor, login } from "./login.js";

/** @import { Query } from "./query.js" */

const dialog = /** @type {HTMLDialogElement} */ (byId("detail"));
let fetching = new AbortController();

export function closeDetail() {
  fetching.abort();
  dialog.close();
}

byId("close").onclick = closeDetail;
// The card fills the dialog, so only a click on the backdrop has the dialog as its target.
dialog.addEventListener("click", ({ target }) => {
  if (target === dialog && getSelection()?.isCollapsed) closeDetail();
});

/** @param {unknown} value */
function draw(value) {
  if (value === null) return span("faint", "null");
  return typeof value === "object" ? el("pre", {}, JSON.stringify(value, null, 2)) : textOf(value);
}

/**
 * @param {Query} query
 * @param {any} row
 */
function showFields({ list }, row) {
  byId("detail-title").textContent = textOf(list.nameOf(row) ?? list.title);
  byId("detail-fields").replaceChildren(
    ...Object.entries(row).flatMap(([name, value]) => [
      el("dt", {}, labelOf(name)),
      el("dd", {}, draw(value)),
    ]),
  );
}

/**
 * @param {Query} query
 * @param {any} row
 */
export async function showDetail(query, row) {
  const { list, method } = query;
  fetching.abort();
  const { signal } = (fetching = new AbortController());
  showFields(query, row);
  byId("detail-status").textContent = byId("detail-curl").textContent = "";
  dialog.showModal();

  const segments = list.itemKey?.map((name) => encodeURIComponent(textOf(row[name])));
  const required = list.fields.filter(({ required, isFilter }) => required && isFilter);
  // A browser drops such segments from a path, and the route for one row takes no POST.
  const hasRoute = segments?.every((segment) => !/^\.{0,2}$/.test(segment));
  if (!segments || !hasRoute || (method === "POST" && required.length)) return;
  const url = [query.url, ...segments].join("/");
  const params = Object.fromEntries(required.map(({ name }) => [name, query.params[name]]));
  byId("detail-curl").textContent = commandFor(url, params, "GET");
  try {
    const { status, body } = await request(url, params, { ...login, signal });
    if (status === 404) {
      byId("detail-fields").replaceChildren();
      byId("detail-status").textContent = "This row is gone, or you may no longer see it.";
    } else if (status !== 200) {
      throw errorOf(body, status);
    } else if (body && list.keyOf(body) === list.keyOf(row)) {
      // The keys differ if another list has this path.
      showFields(query, body);
    }
  } catch (error) {
    const { message } = /** @type {Error} */ (error);
    if (!signal.aborted) byId("detail-status").textContent = `${message} These values may be old.`;
  }
}
