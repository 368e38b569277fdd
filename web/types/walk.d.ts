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
export function pages<Row = any>(list: string | URL | Source<Row>, { params, cursor, maxPages, signal }?: {
    params?: Record<string, import("./source.js").Scalar | readonly import("./source.js").Scalar[]> | undefined;
    cursor?: string | null | undefined;
    maxPages?: number | undefined;
    signal?: AbortSignal | undefined;
}): AsyncGenerator<Page<Row>, void>;
/** @import { Page } from "./envelope.js" */
/** @import { Params, Source } from "./source.js" */
/**
 * A walk is a position in a list. It advances only when a page arrives, so a failed step can be
 * repeated.
 * @template Row
 */
export class Walk<Row> {
    /**
     * @param {Source<Row>} source
     * @param {Params} params
     * @param {string | null} [cursor]
     */
    constructor(source: Source<Row>, params: Params, cursor?: string | null);
    cursor: string | null;
    hasMore: boolean;
    /** Counts the pages that have been read. */
    get depth(): number;
    /**
     * @param {AbortSignal} [signal]
     * @returns {Promise<Page<Row>>}
     */
    step(signal?: AbortSignal): Promise<Page<Row>>;
    #private;
}
import type { Source } from "./source.js";
import type { Page } from "./envelope.js";
import type { Params } from "./source.js";
