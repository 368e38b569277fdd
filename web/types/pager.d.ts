/**
 * A pager fetches nothing until `reload` is called. Its methods are bound, and their promises never
 * reject. A failure is stored in `state.error`.
 * @template [Row=any]
 */
export class Pager<Row = any> {
    /**
     * @param {string | URL | Source<Row>} list
     * @param {PagerOptions<Row>} [options]
     */
    constructor(list: string | URL | Source<Row>, options?: PagerOptions<Row>);
    get state(): PagerState<Row>;
    /**
     * Calls `listener` after each change, until the returned function is called.
     * @param {(state: PagerState<Row>) => void} listener
     */
    subscribe: (listener: (state: PagerState<Row>) => void) => () => undefined;
    /** Adds the next page. Does nothing while loading, at the end, or without a cursor. */
    loadMore: () => Promise<void>;
    /** Starts again from page 1. The rows stay until it arrives. */
    reload: () => Promise<void>;
    /**
     * Starts again from page 1, and loads `count` rows or more before it shows them.
     * @param {number} count
     */
    restore: (count: number) => Promise<void>;
    /**
     * Changes the given parameters, keeps the others, and starts again from page 1.
     * @param {Params} params
     */
    filterData: (params: Params) => Promise<void>;
    /** @param {string} text */
    search: (text: string) => Promise<void>;
    /** Starts again with the initial parameters. */
    reset: () => Promise<void>;
    /** Repeats the load that failed. If the cursor caused the failure, it loads page 1 instead. */
    retry: () => Promise<void>;
    /**
     * Changes loaded rows in place, without a request.
     * @param {(row: Row) => boolean} predicate
     * @param {Partial<Row> | ((row: Row) => Partial<Row>)} patch
     */
    refreshData: (predicate: (row: Row) => boolean, patch: Partial<Row> | ((row: Row) => Partial<Row>)) => void;
    /** Aborts requests and ends polling. `reload` starts again. */
    stop: () => void;
    #private;
}
export type PagerOptions<Row> = {
    /**
     * Sets the initial sort, filters and `page_size`.
     */
    params?: Record<string, import("./source.js").Scalar | readonly import("./source.js").Scalar[]> | undefined;
    /**
     * Identifies a row. The default is "id".
     */
    key?: string | ((row: Row) => unknown) | undefined;
    /**
     * Names the parameter that `search` sets. The default is "name".
     */
    searchParam?: string | undefined;
    /**
     * The pager polls while this returns true for any
     * loaded row.
     */
    inProgress?: ((row: Row) => boolean) | undefined;
    /**
     * Sets the milliseconds between polls. The default is 5,000.
     */
    pollInterval?: number | undefined;
    /**
     * After a refused cursor, the pager loads as far as it had got, and
     * not only page 1.
     */
    keepPlace?: boolean | undefined;
};
/**
 * A state is immutable. The pager makes a new one for each change.
 */
export type PagerState<Row> = {
    rows: readonly Row[];
    /**
     * Stays true until the last page has arrived.
     */
    hasMore: boolean;
    loading: boolean;
    /**
     * Says why the last load failed.
     */
    error: Error | null;
    /**
     * Says why the last poll failed. Polling continues.
     */
    pollError: Error | null;
    params: Params;
};
import type { Params } from "./source.js";
import type { Source } from "./source.js";
