// The pager holds the state of one infinite list. It does not depend on any framework.

import { PageError } from "./envelope.js";
import { toSource } from "./source.js";
import { applyChanges, refetchSpan } from "./span.js";
import { Walk } from "./walk.js";

/** @import { Params, Source } from "./source.js" */

/**
 * @template Row
 * @typedef {object} PagerOptions
 * @property {Params} [params] Sets the initial sort, filters and `page_size`.
 * @property {string | ((row: Row) => unknown)} [key] Identifies a row. The default is "id".
 * @property {string} [searchParam] Names the parameter that `search` sets. The default is "name".
 * @property {(row: Row) => boolean} [inProgress] The pager polls while this returns true for any
 *   loaded row.
 * @property {number} [pollInterval] Sets the milliseconds between polls. The default is 5,000.
 * @property {boolean} [keepPlace] After a refused cursor, the pager loads as far as it had got, and
 *   not only page 1.
 */

/**
 * A state is immutable. The pager makes a new one for each change.
 * @template Row
 * @typedef {object} PagerState
 * @property {readonly Row[]} rows
 * @property {boolean} hasMore Stays true until the last page has arrived.
 * @property {boolean} loading
 * @property {Error | null} error Says why the last load failed.
 * @property {Error | null} pollError Says why the last poll failed. Polling continues.
 * @property {Params} params
 */

/** @param {any} thrown */
const toError = (thrown) =>
  thrown instanceof Error
    ? thrown
    : new Error(String(thrown?.message ?? thrown), { cause: thrown });

/**
 * A pager fetches nothing until `reload` is called. Its methods are bound, and their promises never
 * reject. A failure is stored in `state.error`.
 * @template [Row=any]
 */
export class Pager {
  #source;
  #options;
  /** @type {PagerState<Row>} */
  #state;
  /** @type {Set<(state: PagerState<Row>) => void>} */
  #listeners = new Set();
  /** @type {Map<unknown, Row>} Holds the rows by key, in the order shown. */
  #rows = new Map();
  /** @type {Walk<Row> | null} This is null when the list must restart to load more. */
  #walk = null;
  /** Holds the last page's keys, and counts how many times in a row they have arrived. */
  #last = { keys: /** @type {unknown[]} */ ([]), times: 0 };
  /** A cursor was last refused at this depth. To avoid a loop, only a deeper walk may restart. */
  #refusedAt = 0;
  /** Aborts the requests of the current walk and of its polls. */
  #work = new AbortController();
  /** @type {ReturnType<typeof setTimeout> | undefined} This stays set until its poll has ended. */
  #pollTimer;

  /**
   * @param {string | URL | Source<Row>} list
   * @param {PagerOptions<Row>} [options]
   */
  constructor(list, options = {}) {
    this.#source = toSource(list);
    this.#options = options;
    const params = { ...options.params };
    this.#state = { rows: [], hasMore: true, loading: false, error: null, pollError: null, params };
  }

  get state() {
    return this.#state;
  }

  /**
   * Calls `listener` after each change, until the returned function is called.
   * @param {(state: PagerState<Row>) => void} listener
   */
  subscribe = (listener) => {
    this.#listeners.add(listener);
    return () => void this.#listeners.delete(listener);
  };

  /** Adds the next page. Does nothing while loading, at the end, or without a cursor. */
  loadMore = async () => {
    if (!this.#state.loading && this.#walk?.cursor) await this.#load(this.#walk);
  };

  /** Starts again from page 1. The rows stay until it arrives. */
  reload = () => this.#start({});

  /**
   * Starts again from page 1, and loads `count` rows or more before it shows them.
   * @param {number} count
   */
  restore = (count) => this.#start({}, count);

  /**
   * Changes the given parameters, keeps the others, and starts again from page 1.
   * @param {Params} params
   */
  filterData = (params) => this.#startWith({ ...this.#state.params, ...params });

  /** @param {string} text */
  search = (text) => this.filterData({ [this.#searchParam]: text });

  /** Starts again with the initial parameters. */
  reset = () => this.#startWith({ ...this.#options.params });

  /** Repeats the load that failed. If the cursor caused the failure, it loads page 1 instead. */
  retry = async () => {
    if (this.#state.error) await (this.#walk ? this.#load(this.#walk) : this.reload());
  };

  /**
   * Changes loaded rows in place, without a request.
   * @param {(row: Row) => boolean} predicate
   * @param {Partial<Row> | ((row: Row) => Partial<Row>)} patch
   */
  refreshData = (predicate, patch) => {
    for (const [key, row] of this.#rows)
      if (predicate(row))
        this.#rows.set(key, { ...row, ...(typeof patch === "function" ? patch(row) : patch) });
    this.#publish({ rows: [...this.#rows.values()] });
  };

  /** Aborts requests and ends polling. `reload` starts again. */
  stop = () => {
    this.#abort();
    this.#publish({ loading: false });
  };

  get #searchParam() {
    return this.#options.searchParam ?? "name";
  }

  /** @param {Row} row */
  #keyOf = (row) => {
    const { key = "id" } = this.#options;
    const value = typeof key === "function" ? key(row) : /** @type {any} */ (row)[key];
    if (value === undefined || value === null)
      throw new PageError("A row has no key: set the `key` option.", { code: "missing_key" });
    return value;
  };

  /** @param {Partial<PagerState<Row>>} change */
  #publish(change) {
    this.#state = { ...this.#state, ...change };
    this.#planPoll();
    for (const listener of [...this.#listeners]) {
      try {
        listener(this.#state);
      } catch (thrown) {
        // Throwing later reports the error without interrupting this update, as DOM events do.
        queueMicrotask(() => {
          throw thrown;
        });
      }
    }
  }

  #abort() {
    this.#work.abort();
    this.#work = new AbortController();
    this.#walk = null;
    clearTimeout(this.#pollTimer);
    this.#pollTimer = undefined;
  }

  /** @param {Params} params */
  #startWith(params) {
    this.#rows = new Map();
    return this.#start({ params, rows: [] });
  }

  /** @param {Partial<PagerState<Row>>} change */
  #start(change, minRows = 0, refusedAt = 0) {
    this.#abort();
    this.#refusedAt = refusedAt;
    this.#walk = new Walk(this.#source, change.params ?? this.#state.params);
    return this.#load(this.#walk, { ...change, hasMore: true, pollError: null }, minRows);
  }

  /**
   * @param {Walk<Row>} walk
   * @param {Partial<PagerState<Row>>} [change]
   * @returns {Promise<void>}
   */
  async #load(walk, change, minRows = 0) {
    const { signal } = this.#work;
    this.#publish({ ...change, loading: true, error: null });
    try {
      let page;
      do {
        const isFirst = walk.depth === 0;
        page = await walk.step(signal);
        if (signal.aborted) return;
        this.#add(page.data, isFirst);
      } while ((page.data.length === 0 || this.#rows.size < minRows) && walk.hasMore);
      this.#publish({ rows: [...this.#rows.values()], hasMore: walk.hasMore, loading: false });
    } catch (thrown) {
      if (signal.aborted) return;
      const error = toError(thrown);
      const isRefused = error instanceof PageError && error.isCursorError;
      if (isRefused && walk.depth > this.#refusedAt)
        return this.#start({}, this.#options.keepPlace ? this.#rows.size + 1 : 0, walk.depth);
      if (isRefused || (error instanceof PageError && error.code === "repeated_cursor"))
        this.#walk = null;
      this.#publish({ rows: [...this.#rows.values()], loading: false, error });
    }
  }

  /**
   * Adds a page's rows. A row that is already loaded keeps its position and gets the new values.
   * @param {Row[]} rows
   * @param {boolean} isFirst
   */
  #add(rows, isFirst) {
    // The walk has already moved past these rows. If this method throws, continuing would skip
    // them, so the walk is dropped until they are stored.
    const walk = this.#walk;
    this.#walk = null;
    const keys = rows.map(this.#keyOf);
    // keysetd never returns the same cursor twice. If a proxy drops the cursor from the request,
    // the only sign is that the same rows keep arriving.
    const isSame =
      !isFirst && keys.length > 0 && keys.every((key, i) => key === this.#last.keys[i]);
    this.#last = { keys, times: isSame ? this.#last.times + 1 : 1 };
    if (this.#last.times === 3)
      throw new PageError("The same page keeps coming: is the cursor sent?", {
        code: "repeated_page",
      });
    if (isFirst) this.#rows = new Map();
    rows.forEach((row, i) => this.#rows.set(keys[i], row));
    this.#walk = walk;
  }

  get #wantsPoll() {
    const { inProgress } = this.#options;
    const { rows, params } = this.#state;
    return (
      !!this.#walk?.depth && !!inProgress && !params[this.#searchParam] && rows.some(inProgress)
    );
  }

  #planPoll() {
    if (this.#pollTimer === undefined && this.#wantsPoll)
      this.#pollTimer = setTimeout(() => this.#poll(), this.#options.pollInterval ?? 5000);
  }

  async #poll() {
    const { signal } = this.#work;
    const loaded = new Map(this.#rows);
    /** @type {Source<Row>} */
    const source = (params, options) => this.#source(params, { ...options, isPoll: true });
    const cursor = this.#walk?.cursor ?? null;
    const span = { source, params: this.#state.params, loaded, cursor, keyOf: this.#keyOf, signal };
    try {
      if (!this.#wantsPoll || globalThis.document?.hidden) return;
      const changes = await refetchSpan(span);
      if (signal.aborted) return;
      this.#rows = applyChanges(this.#rows, loaded, changes);
      this.#publish({ rows: [...this.#rows.values()], pollError: null });
    } catch (thrown) {
      if (!signal.aborted) this.#publish({ pollError: toError(thrown) });
    } finally {
      if (!signal.aborted) {
        this.#pollTimer = undefined;
        this.#planPoll();
      }
    }
  }
}
