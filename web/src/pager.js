// The state of one infinite list, for any framework or none.

import { PageError } from "./envelope.js";
import { toSource } from "./source.js";
import { refetchSpan } from "./span.js";
import { Walk } from "./walk.js";

/** @import { Params, Source } from "./source.js" */

/**
 * @template Row
 * @typedef {object} PagerOptions
 * @property {Params} [params] Sort, filters and `page_size`, to begin with.
 * @property {string | ((row: Row) => unknown)} [key] What tells rows apart; "id" by default.
 * @property {string} [searchParam] The parameter that `search` sets; "name" by default.
 * @property {(row: Row) => boolean} [inProgress] The list is polled while a row passes this.
 * @property {number} [pollInterval] Milliseconds; 5,000 by default.
 */

/**
 * Never changed: each change makes a new one.
 * @template Row
 * @typedef {object} PagerState
 * @property {readonly Row[]} rows
 * @property {boolean} hasMore True until the last page has arrived.
 * @property {boolean} loading
 * @property {Error | null} error Why the last load failed.
 * @property {Error | null} pollError Why the last poll failed. Polling goes on.
 * @property {Params} params
 */

/** @param {any} thrown */
const toError = (thrown) =>
  thrown instanceof Error
    ? thrown
    : new Error(String(thrown?.message ?? thrown), { cause: thrown });

/**
 * Nothing is fetched before `reload`. The methods are bound, and their promises never reject: a
 * failure goes to `error`.
 * @template [Row=any]
 */
export class Pager {
  #source;
  #options;
  /** @type {PagerState<Row>} */
  #state;
  /** @type {Set<(state: PagerState<Row>) => void>} */
  #listeners = new Set();
  /** @type {Map<unknown, Row>} The rows by key, in the order shown. */
  #rows = new Map();
  /** @type {Set<unknown>} The keys of the rows that a page brought, and not in progress. */
  #settled = new Set();
  /** @type {Walk<Row> | null} Null if only a new start can bring more. */
  #walk = null;
  /** The last page's keys, and how many times in a row they have come. */
  #last = { keys: /** @type {unknown[]} */ ([]), times: 0 };
  /** The depth at which a cursor was last refused. Only a walk that gets further may restart. */
  #refusedAt = 0;
  /** Aborts all that the current walk and its polls are doing. */
  #work = new AbortController();
  /** @type {ReturnType<typeof setTimeout> | undefined} Set until its poll has ended. */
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
   * Starts again with these parameters changed and the others as they are.
   * @param {Params} params
   */
  filterData = (params) => this.#startWith({ ...this.#state.params, ...params });

  /** @param {string} text */
  search = (text) => this.filterData({ [this.#searchParam]: text });

  /** Starts again with the first parameters. */
  reset = () => this.#startWith({ ...this.#options.params });

  /** Tries again what failed: the same page, or page 1 if the cursor was at fault. */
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
        // Reported as an event listener's would be, without leaving the pager half way.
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
  #start(change, refusedAt = 0) {
    this.#abort();
    this.#refusedAt = refusedAt;
    this.#walk = new Walk(this.#source, change.params ?? this.#state.params);
    return this.#load(this.#walk, { ...change, hasMore: true, pollError: null });
  }

  /**
   * @param {Walk<Row>} walk
   * @param {Partial<PagerState<Row>>} [change]
   * @returns {Promise<void>}
   */
  async #load(walk, change) {
    const { signal } = this.#work;
    this.#publish({ ...change, loading: true, error: null });
    try {
      let page;
      do {
        const isFirst = walk.depth === 0;
        page = await walk.step(signal);
        if (signal.aborted) return;
        this.#add(page.data, isFirst);
      } while (page.data.length === 0 && walk.hasMore);
      this.#publish({ rows: [...this.#rows.values()], hasMore: walk.hasMore, loading: false });
    } catch (thrown) {
      if (signal.aborted) return;
      const error = toError(thrown);
      const isRefused = error instanceof PageError && error.isCursorError;
      if (isRefused && walk.depth > this.#refusedAt) return this.#start({}, walk.depth);
      if (isRefused || (error instanceof PageError && error.code === "repeated_cursor"))
        this.#walk = null;
      this.#publish({ rows: [...this.#rows.values()], loading: false, error });
    }
  }

  /**
   * A row that comes again keeps its place and takes the newer values.
   * @param {Row[]} rows
   * @param {boolean} isFirst
   */
  #add(rows, isFirst) {
    // The walk has moved past these rows: if they cannot be kept, only a new start is whole.
    const walk = this.#walk;
    this.#walk = null;
    const keys = rows.map(this.#keyOf);
    // Every cursor that keysetd seals is new, so one that gets lost on its way shows only here.
    const isSame =
      !isFirst && keys.length > 0 && keys.every((key, i) => key === this.#last.keys[i]);
    this.#last = { keys, times: isSame ? this.#last.times + 1 : 1 };
    if (this.#last.times === 3)
      throw new PageError("The same page keeps coming: is the cursor sent?", {
        code: "repeated_page",
      });
    if (isFirst) {
      this.#rows = new Map();
      this.#settled = new Set();
    }
    rows.forEach((row, i) => {
      this.#rows.set(keys[i], row);
      if (!this.#options.inProgress?.(row)) this.#settled.add(keys[i]);
    });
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
    const { params, hasMore } = this.#state;
    const settled = new Set(this.#settled);
    const span = { params, loaded, settled, isWhole: !hasMore, keyOf: this.#keyOf };
    try {
      if (!this.#wantsPoll || globalThis.document?.hidden) return;
      const { known, added } = await refetchSpan(this.#source, span, signal);
      if (signal.aborted) return;
      // A row that was patched or loaded since the poll began is newer than the poll's.
      for (const [key, row] of known)
        if (this.#rows.get(key) === loaded.get(key)) this.#rows.set(key, row);
      this.#rows = new Map([...[...added].filter(([key]) => !this.#rows.has(key)), ...this.#rows]);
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
