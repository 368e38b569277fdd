/**
 * Every page of a list, each fetched when it is asked for. A page may be empty and not the last.
 * @template [Row=any]
 * @param {string | URL | Source<Row>} list
 * @param {object} [options]
 * @param {Params} [options.params]
 * @param {string | null} [options.cursor] A saved `next_cursor` to go on from.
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
 * A place in a list. It moves only when a page has arrived, so a failed step can be taken again.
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
    /** How many pages have been read. */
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
