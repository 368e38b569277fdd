// Draws a pager's rows, and below them its status: loading, empty, failed or ended.

import { Sentinel } from "../src/index.js";
import { byId, count, el, span } from "./dom.js";

/** @import { Pager } from "../src/index.js" */
/** @import { Column, List } from "./catalog.js" */

const sentinel = new Sentinel(byId("sentinel"));

/**
 * @param {"" | "bad"} tone
 * @param {string} title
 * @param {string} detail
 * @param {() => unknown} [retry]
 */
export function showNotice(tone, title, detail, retry) {
  const className = `notice ${tone}`;
  const notice = el("div", { className }, el("strong", {}, title), el("p", {}, detail));
  if (retry) {
    const onclick = () => {
      byId("scroller").focus();
      retry();
    };
    notice.append(el("button", { onclick }, "Try again"));
  }
  byId("foot").replaceChildren(notice);
}

/** @param {Pager} pager */
function showStatus({ state: { rows, hasMore, loading, error, pollError }, retry }) {
  const total = `${count(rows.length)} ${rows.length === 1 ? "row" : "rows"}`;
  const note = pollError ? ", not up to date" : hasMore ? " so far" : "";
  byId("count").textContent = rows.length ? total + note : "";
  byId("table").ariaBusy = String(loading);

  if (error) {
    const title = rows.length ? "The next rows did not load" : "The list did not load";
    showNotice("bad", title, error.message, retry);
  } else if (hasMore) {
    const lines = Array.from({ length: rows.length ? 3 : 12 }, () => span("placeholder"));
    byId("foot").replaceChildren(el("div", { role: "img", ariaLabel: "Loading" }, ...lines));
  } else if (rows.length) {
    byId("foot").replaceChildren(el("p", { className: "end" }, "End of the list"));
  } else {
    showNotice("", "No rows", "Nothing that you may see matches these filters.");
  }
}

/** @param {Column[]} columns */
export function clearTable(columns) {
  const headings = columns.map(({ label, className = "" }) =>
    el("th", { className, scope: "col" }, label),
  );
  const body = el("tbody");
  byId("table").replaceChildren(el("thead", {}, el("tr", {}, ...headings)), body);
  byId("count").textContent = "";
  sentinel.disconnect();
  return body;
}

/**
 * Draws `pager` until the returned function is called.
 * @param {Pager} pager
 * @param {List} list
 */
export function showRows(pager, { columns, keyOf }) {
  const body = clearTable(columns);
  /** @type {Map<unknown, { row: any, line: HTMLElement }>} */
  let drawn = new Map();

  /**
   * Reuses a table row whose content is unchanged, so that it keeps the focus and the selection.
   * @param {any} row
   */
  function lineFor(row) {
    const old = drawn.get(keyOf(row));
    if (old && old.row === row) return old.line;
    const cells = columns.map(({ className = "", draw }) => el("td", { className }, draw(row)));
    const line = el("tr", {}, ...cells);
    return old?.line.isEqualNode(line) ? old.line : line;
  }

  return pager.subscribe((state) => {
    const earlier = drawn;
    drawn = new Map(state.rows.map((row) => [keyOf(row), { row, line: lineFor(row) }]));
    for (const [key, { line }] of earlier) if (drawn.get(key)?.line !== line) line.remove();
    let next = body.firstElementChild;
    for (const { line } of drawn.values())
      if (line === next) next = line.nextElementSibling;
      else body.insertBefore(line, next);

    showStatus(pager);
    sentinel.update({ ...state, loadMore: pager.loadMore });
  });
}
