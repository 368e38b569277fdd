/**
 * Nothing is fetched before `reload`. The methods are bound, and their promises never reject: a
 * failure goes to `error`.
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
     * Starts again with these parameters changed and the others as they are.
     * @param {Params} params
     */
    filterData: (params: Params) => Promise<void>;
    /** @param {string} text */
    search: (text: string) => Promise<void>;
    /** Starts again with the first parameters. */
    reset: () => Promise<void>;
    /** Tries again what failed: the same page, or page 1 if the cursor was at fault. */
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
     * Sort, filters and `page_size`, to begin with.
     */
    params?: Record<string, import("./source.js").Scalar | readonly import("./source.js").Scalar[]> | undefined;
    /**
     * What tells rows apart; "id" by default.
     */
    key?: string | ((row: Row) => unknown) | undefined;
    /**
     * The parameter that `search` sets; "name" by default.
     */
    searchParam?: string | undefined;
    /**
     * The list is polled while a row passes this.
     */
    inProgress?: ((row: Row) => boolean) | undefined;
    /**
     * Milliseconds; 5,000 by default.
     */
    pollInterval?: number | undefined;
};
/**
 * Never changed: each change makes a new one.
 */
export type PagerState<Row> = {
    rows: readonly Row[];
    /**
     * True until the last page has arrived.
     */
    hasMore: boolean;
    loading: boolean;
    /**
     * Why the last load failed.
     */
    error: Error | null;
    /**
     * Why the last poll failed. Polling goes on.
     */
    pollError: Error | null;
    params: Params;
};
import type { Params } from "./source.js";
import type { Source } from "./source.js";
