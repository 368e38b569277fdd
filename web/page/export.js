// Saves a view's rows as a file. A plain link could not send the login's header, and would leave a
// broken transfer on the disk. So the file is fetched first, and saved only when it is whole.

import { errorOf, PageError } from "../src/envelope.js";
import { request, routeUrl } from "../src/request.js";
import { byId, el, size, span } from "./dom.js";
import { login } from "./login.js";

/** @import { Query } from "./query.js" */

/** The browser needs its URL for a while after the click, and keeps the file until then. */
const KEEP_FILE = 60_000;

/** @type {AbortController | undefined} */
let running;

/**
 * @param {Response} response
 * @param {(bytes: number) => void} onProgress
 */
async function readFile(response, onProgress) {
  const disposition = response.headers.get("Content-Disposition") ?? "";
  const name = /^attachment; filename\*=UTF-8''(.+)/.exec(disposition)?.[1];
  if (!name || !response.body)
    throw new PageError("The answer is not an export.", { code: "not_an_export" });
  const reader = response.body.getReader();
  // The browser may move a Blob to the disk, so a large export need not fit in memory.
  const parts = [];
  let bytes = 0;
  try {
    for (let chunk; (chunk = (await reader.read()).value);) {
      parts.push(new Blob([chunk]));
      onProgress((bytes += chunk.length));
    }
    const type = response.headers.get("Content-Type") ?? "";
    return new File(parts, decodeURIComponent(name), { type });
  } catch (cause) {
    throw new PageError(`The transfer broke after ${size(bytes)}.`, { code: "network", cause });
  }
}

/**
 * @param {Query} query
 * @param {string} format
 */
async function save({ url, params, method }, format) {
  running?.abort();
  const controller = (running = new AbortController());
  const { signal } = controller;
  const status = byId("export-status");
  const progress = el("span", { ariaHidden: "true" });
  const onclick = () => {
    controller.abort();
    status.replaceChildren();
    byId("scroller").focus();
  };
  status.replaceChildren("Exporting… ", progress, el("button", { onclick }, "Cancel"));
  try {
    const { status: code, body: file } = await request(
      routeUrl(url, "export"),
      { ...params, page_size: null, format },
      { ...login, method, signal, timeout: Infinity },
      (response) => readFile(response, (bytes) => (progress.textContent = size(bytes))),
    );
    if (code !== 200) throw errorOf(file, code);
    const href = URL.createObjectURL(file);
    el("a", { href, download: file.name }).click();
    setTimeout(() => URL.revokeObjectURL(href), KEEP_FILE);
    status.replaceChildren(`Exported ${file.name}, ${size(file.size)}.`);
  } catch (error) {
    const { message } = /** @type {Error} */ (error);
    if (!signal.aborted) status.replaceChildren(span("failed", `${message} Nothing was saved.`));
  } finally {
    if (running === controller) running = undefined;
  }
}

/**
 * An export that is running goes on when the view changes.
 * @param {Query} [query]
 */
export function showExport(query) {
  if (!running) byId("export-status").replaceChildren();
  const formats = [...(query?.list.exportFormats ?? [])].sort();
  const buttons = formats.map((format) => {
    const label = format.toUpperCase();
    const onclick = () => query && save(query, format);
    return el("button", { ariaLabel: `Export ${label}`, onclick }, label);
  });
  byId("export").replaceChildren(span("faint", "Export"), ...buttons);
  byId("export").hidden = formats.length === 0;
}
