// Fetches the loaded part of a list again, without moving the pager. That part is called the span.

import { PageError } from "./envelope.js";
import { pages } from "./walk.js";

/** @import { Params, Source } from "./source.js" */

const MAX_PAGE_SIZE = 1000;
/** A poll asks for this many extra rows, so that a few new rows do not need a second request. */
const SPARE_ROWS = 100;
/** A loaded row may have been deleted, so the search for it stops after this many other rows. */
const MAX_UNKNOWN_ROWS = 1000;

/**
 * @template Row
 * @typedef {object} Span
 * @property {Source<Row>} source
 * @property {Params} params
 * @property {ReadonlyMap<unknown, Row>} loaded
 * @property {string | null} cursor The span ends here. It is null if the whole list is loaded.
 * @property {(row: Row) => unknown} keyOf
 * @property {AbortSignal} signal
 */

/**
 * @template Row
 * @typedef {object} Changes
 * @property {Map<unknown, Row>} found Holds every row that was read, even after the span.
 * @property {unknown[]} order Holds the keys of the rows in the span.
 * @property {Set<unknown>} gone Holds the keys of the loaded rows that have left it.
 */

/**
 * Reads the list from its start, until it has every loaded row or gives up on the rest.
 * @template Row
 * @param {Span<Row>} span
 * @param {number} page_size
 */
async function readFromStart({ source, params, loaded, cursor, keyOf, signal }, page_size) {
  /** @type {Map<unknown, Row>} */
  const found = new Map();
  const missing = new Set(loaded.keys());
  let requests = 0;
  let hasEnded = false;
  for await (const page of pages(source, { params: { ...params, page_size }, signal })) {
    for (const row of page.data) {
      found.set(keyOf(row), row);
      missing.delete(keyOf(row));
    }
    requests++;
    hasEnded = !page.has_more;
    const unknown = found.size - (loaded.size - missing.size);
    if (unknown >= MAX_UNKNOWN_ROWS || (cursor && missing.size === 0)) break;
  }
  return { found, missing, requests, hasEnded };
}

/**
 * Returns how many of `keys` come before the pager's cursor, or -1 if they do not show that. Only
 * the server can compare rows, so it is asked for the row that follows the cursor.
 * @template Row
 * @param {Span<Row>} span
 * @param {unknown[]} keys
 */
async function findEnd({ source, params, cursor, keyOf, signal }, keys) {
  try {
    if (cursor)
      for await (const { data } of pages(source, { params, cursor, signal }))
        if (data.length) return keys.indexOf(keyOf(data[0]));
    return keys.length;
  } catch (error) {
    // The next load deals with a refused cursor. Until then, the rows should still be updated.
    if (error instanceof PageError && error.isCursorError) return -1;
    throw error;
  }
}

/**
 * @template Row
 * @param {Span<Row>} span
 * @returns {Promise<Changes<Row>>}
 */
export async function refetchSpan(span) {
  const { loaded, cursor } = span;
  const first = await readFromStart(span, Math.min(loaded.size + SPARE_ROWS, MAX_PAGE_SIZE));
  // A row that moves up between two requests is in neither, so only a second miss counts.
  const isDoubtful = first.missing.size > 0 && first.requests > 1;
  const { found, missing, hasEnded } = isDoubtful
    ? await readFromStart(span, MAX_PAGE_SIZE)
    : first;

  const keys = [...found.keys()];
  const afterLoaded = keys.map((key) => loaded.has(key)).lastIndexOf(true) + 1;
  const hasSameRows = cursor && missing.size === 0 && afterLoaded === loaded.size;
  const end = hasSameRows ? afterLoaded : await findEnd(span, keys);
  const isPastSpan = hasEnded || (end >= 0 && end < keys.length);
  return {
    found,
    order: keys.slice(0, end < 0 ? afterLoaded : end),
    gone: new Set(isPastSpan ? [...missing].filter((key) => first.missing.has(key)) : []),
  };
}

/**
 * Returns `rows` with the changes. A row that was patched or loaded since the poll began is newer
 * than the poll's copy, so it is left as it is.
 * @template Row
 * @param {ReadonlyMap<unknown, Row>} rows
 * @param {ReadonlyMap<unknown, Row>} loaded These were the rows when the poll began.
 * @param {Changes<Row>} changes
 */
export function applyChanges(rows, loaded, { found, order, gone }) {
  /** @param {unknown} key */
  const isNewer = (key) => rows.get(key) !== loaded.get(key);
  // A row whose place the poll does not know stays in front of the row that followed it.
  const groups = new Map(order.map((key) => [key, [key]]));
  let unplaced = [];
  for (const key of rows.keys()) {
    if (groups.has(key)) {
      groups.set(key, [...unplaced, key]);
      unplaced = [];
    } else if (isNewer(key) || !gone.has(key)) {
      unplaced.push(key);
    }
  }
  /** @param {unknown} key */
  const latest = (key) => /** @type {Row} */ ((!isNewer(key) && found.get(key)) || rows.get(key));
  return new Map([...groups.values(), unplaced].flat().map((key) => [key, latest(key)]));
}
