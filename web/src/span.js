// Fetches the loaded part of a list again, with its own cursors. That part is called the span.

import { pages } from "./walk.js";

/** @import { Params, Source } from "./source.js" */

const MAX_PAGE_SIZE = 1000;
/** A poll asks for this many extra rows, so that a few new rows do not need a second request. */
const SPARE_ROWS = 100;
/** A loaded row may have been deleted, so the search for it stops after this many other rows. */
const MAX_UNKNOWN_ROWS = 1000;

/**
 * Returns the loaded rows as they are now, and the rows that have appeared among them.
 *
 * An unknown row counts as new only if it is inside the span. A row after the span belongs to a
 * page that has not been loaded yet. The span ends at the last of the `settled` rows, because a row
 * that was in progress may have moved anywhere.
 *
 * @template Row
 * @param {Source<Row>} source
 * @param {object} span
 * @param {Params} span.params
 * @param {ReadonlyMap<unknown, Row>} span.loaded
 * @param {ReadonlySet<unknown>} span.settled
 * @param {boolean} span.isWhole Says whether the list was loaded to its end.
 * @param {(row: Row) => unknown} span.keyOf
 * @param {AbortSignal} signal
 */
export async function refetchSpan(source, { params, loaded, settled, isWhole, keyOf }, signal) {
  /** @type {Map<unknown, Row>} */
  const known = new Map();
  /** @type {[unknown, Row][]} */
  const unknown = [];
  let inside = 0;

  /** @type {Source<Row>} */
  const poll = (query, options) => source(query, { ...options, isPoll: true });
  const page_size = Math.min(loaded.size + SPARE_ROWS, MAX_PAGE_SIZE);
  for await (const page of pages(poll, { params: { ...params, page_size }, signal })) {
    for (const row of page.data) {
      const key = keyOf(row);
      if (loaded.has(key)) {
        if (settled.has(key) || known.size === 0) inside = unknown.length;
        known.set(key, row);
      } else {
        unknown.push([key, row]);
      }
    }
    if (unknown.length >= MAX_UNKNOWN_ROWS || (known.size === loaded.size && !isWhole)) break;
  }
  return { known, added: new Map(isWhole ? unknown : unknown.slice(0, inside)) };
}
