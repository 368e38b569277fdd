// Follows a list's cursors from page to page.

import { PageError, readPage } from "./envelope.js";
import { toSource } from "./source.js";

/** @import { Page } from "./envelope.js" */
/** @import { Params, Source } from "./source.js" */

/**
 * A walk is a position in a list. It advances only when a page arrives, so a failed step can be
 * repeated.
 * @template Row
 */
export class Walk {
  #source;
  #params;
  /** @type {Set<string | null>} */
  #used = new Set();

  /**
   * @param {Source<Row>} source
   * @param {Params} params
   * @param {string | null} [cursor]
   */
  constructor(source, params, cursor = null) {
    this.#source = source;
    this.#params = params;
    this.cursor = cursor;
    this.hasMore = true;
  }

  /** Counts the pages that have been read. */
  get depth() {
    return this.#used.size;
  }

  /**
   * @param {AbortSignal} [signal]
   * @returns {Promise<Page<Row>>}
   */
  async step(signal) {
    const { cursor } = this;
    if (this.#used.has(cursor))
      throw new PageError("The server gave the same cursor twice.", { code: "repeated_cursor" });
    const page = readPage(await this.#source({ ...this.#params, cursor }, { signal }));
    signal?.throwIfAborted();
    this.#used.add(cursor);
    this.hasMore = page.has_more;
    this.cursor = page.has_more ? page.next_cursor : null;
    return page;
  }
}

/**
 * Yields every page of a list, and fetches each on demand. An empty page need not be the last.
 * @template [Row=any]
 * @param {string | URL | Source<Row>} list
 * @param {object} [options]
 * @param {Params} [options.params]
 * @param {string | null} [options.cursor] The walk continues from this saved `next_cursor`.
 * @param {number} [options.maxPages]
 * @param {AbortSignal} [options.signal]
 * @returns {AsyncGenerator<Page<Row>, void>}
 */
export async function* pages(list, { params = {}, cursor, maxPages = Infinity, signal } = {}) {
  const walk = new Walk(toSource(list), params, cursor);
  while (walk.hasMore && walk.depth < maxPages) yield await walk.step(signal);
}
