// Draws a pager's rows, and below them its status: loading, empty, failed or ended.

import { PageError, Sentinel } from "../src/index.js";
import { showDetail } from "./detail.js";
import { byId, count, el, span } from "./dom.js";

/** @import { Pager, PagerState } from "../src/index.js" */
/** @import { Column } from "./catalog.js" */
/** @import { Query } from "./query.js" */

const scroller = byId("scroller");
const sentinel = new Sentinel(byId("sentinel"));

/**
 * @param {"" | "bad"} tone
 * @param {string} title
 * @param {string} detail
 * @param {() => unknown} [action]
 */
export function showNotice(tone, title, detail, action, label = "Try again") {
  const className = `notice ${tone}`;
  const notice = el("div", { className }, el("strong", {}, title), el("p", {}, detail));
  if (action) {
    const onclick = () => {
      scroller.focus();
      action();
    };
    notice.append(el("button", { onclick }, label));
  }
  byId("foot").replaceChildren(notice);
}

/**
 * @param {PagerState<unknown>} state
 * @param {Query} query
 * @param {() => unknown} retry
 */
function showStatus({ rows, hasMore, loading, error, pollError }, { isFiltered }, retry) {
  const total = `${count(rows.length)} ${rows.length === 1 ? "row" : "rows"}`;
  const note = pollError ? ", not up to date" : hasMore ? " so far" : "";
  byId("count").textContent = rows.length ? total + note : "";
  byId("table").ariaBusy = String(loading);

  if (error instanceof PageError && error.status === 401 && error.code === "http_error") {
    const detail = "The proxy in front of this server wants you to log in again.";
    showNotice("bad", "Your login has ended", detail, () => location.reload(), "Log in");
  } else if (error) {
    const title = rows.length ? "The next rows did not load" : "The list did not load";
    showNotice("bad", title, error.message, retry);
  } else if (hasMore) {
    const lines = Array.from({ length: rows.length ? 6 : 12 }, () => span("placeholder"));
    byId("foot").replaceChildren(el("div", { role: "img", ariaLabel: "Loading" }, ...lines));
  } else if (rows.length) {
    byId("foot").replaceChildren(el("p", { className: "end" }, "End of the list"));
  } else if (isFiltered) {
    showNotice("", "No rows", "Nothing that you may see matches these filters.");
  } else {
    showNotice("", "No rows", "This list is empty, or you have no permission to see its rows.");
  }
}

/**
 * Tab stops at one row only, because the rows may never end. That row is chosen as the key goes
 * down, from those in view, so that the list does not scroll to reach it.
 */
document.addEventListener("keydown", ({ key }) => {
  if (key !== "Tab") return;
  const { top, bottom } = scroller.getBoundingClientRect();
  const covered = scroller.querySelector("th")?.offsetHeight ?? 0;
  const lines = [...(scroller.querySelector("tbody")?.rows ?? [])];
  for (const line of lines) line.tabIndex = -1;
  const inView = lines.filter((line) => {
    const box = line.getBoundingClientRect();
    return box.top >= top + covered && box.top < bottom;
  });
  const stop = inView.find((line) => line.contains(document.activeElement)) ?? inView[0];
  if (stop) stop.tabIndex = 0;
});

/** A cell that is cut short shows its whole text under the pointer. */
byId("table").onpointerover = ({ target }) => {
  const cell = /** @type {HTMLElement} */ (target);
  if (cell.scrollWidth > cell.clientWidth) cell.title = cell.textContent ?? "";
};

/** @param {Column[]} columns */
export function clearTable(columns) {
  // The rows are about to be removed, so move the focus before it is lost.
  if (byId("table").contains(document.activeElement)) scroller.focus();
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
 * @param {Column} column
 * @param {any} row
 */
function cellOf({ label, className = "", draw }, row) {
  const cell = el("td", { className }, draw(row));
  cell.dataset.label = label;
  return cell;
}

/**
 * Returns an empty table row that the mouse and the keyboard can open.
 * @param {() => void} onOpen This is called unless the row has a link.
 */
function newLine(onOpen) {
  const line = el("tr", { tabIndex: -1 });
  line.onclick = ({ target }) => {
    const isLink = /** @type {Element} */ (target).closest("a");
    if (!isLink && getSelection()?.isCollapsed) onOpen();
  };
  line.onkeydown = (event) => {
    if (event.key === "Enter") {
      const link = line.querySelector("a");
      if (link) link.click();
      else onOpen();
    } else if (event.key === "ArrowUp" || event.key === "ArrowDown") {
      const other = event.key === "ArrowUp" ? line.previousSibling : line.nextSibling;
      if (!(other instanceof HTMLElement)) return;
      other.focus({ preventScroll: true });
      other.scrollIntoView({ block: "nearest" });
    } else {
      return;
    }
    event.preventDefault();
  };
  return line;
}

/**
 * Draws `pager` until the returned function is called.
 * @param {Pager} pager
 * @param {Query} query
 * @param {() => unknown} retry
 */
export function showRows(pager, query, retry) {
  const { columns, keyOf } = query.list;
  const body = clearTable(columns);
  /** @type {Map<unknown, { row: any, line: HTMLElement }>} */
  let drawn = new Map();

  /**
   * Reuses a table row and its unchanged cells, so that they keep the focus and the selection.
   * @param {any} row
   */
  function lineFor(row) {
    const key = keyOf(row);
    const old = drawn.get(key);
    if (old && old.row === row) return old.line;
    const line = old?.line ?? newLine(() => showDetail(query, drawn.get(key)?.row));
    columns.forEach((column, i) => {
      const cell = cellOf(column, row);
      if (!old) line.append(cell);
      else if (!cell.isEqualNode(line.children[i])) line.children[i].replaceWith(cell);
    });
    return line;
  }

  return pager.subscribe((state) => {
    const focused = /** @type {HTMLElement} */ (document.activeElement);
    const hadFocus = body.contains(focused);
    const earlier = drawn;
    drawn = new Map(state.rows.map((row) => [keyOf(row), { row, line: lineFor(row) }]));
    for (const [key, { line }] of earlier) if (!drawn.has(key)) line.remove();
    let next = body.firstElementChild;
    for (const { line } of drawn.values())
      if (line === next) next = line.nextElementSibling;
      else body.insertBefore(line, next);
    if (hadFocus) (focused.isConnected ? focused : scroller).focus({ preventScroll: true });

    showStatus(state, query, retry);
    sentinel.update({ ...state, loadMore: pager.loadMore });
  });
}
