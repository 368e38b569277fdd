/** @import { Params, SourceOptions } from "./source.js" */
/**
 * @typedef {object} Count
 * @property {number} count
 * @property {boolean} exact If this is false, there may be more rows.
 * @property {Record<string, { value: any, count: number }[]>} [by] Holds each facet that was asked
 *   for, with its most frequent value first.
 */
/**
 * @typedef {object} CountOptions
 * @property {Params} [params] Sets the filters. A pager's `params` may be passed as they are.
 * @property {number} [limit] Sets the most rows to count. The default is the list's own limit.
 * @property {string | readonly string[]} [by] Names the facets.
 * @property {AbortSignal} [signal]
 */
/**
 * @param {string | URL} url This is the list's URL, without `:count`.
 * @param {CountOptions & SourceOptions} [options]
 * @returns {Promise<Count>}
 */
export function count(url: string | URL, { params, limit, by, ...options }?: CountOptions & SourceOptions): Promise<Count>;
export type Count = {
    count: number;
    /**
     * If this is false, there may be more rows.
     */
    exact: boolean;
    /**
     * Holds each facet that was asked
     * for, with its most frequent value first.
     */
    by?: Record<string, {
        value: any;
        count: number;
    }[]> | undefined;
};
export type CountOptions = {
    /**
     * Sets the filters. A pager's `params` may be passed as they are.
     */
    params?: Record<string, import("./source.js").Scalar | readonly import("./source.js").Scalar[]> | undefined;
    /**
     * Sets the most rows to count. The default is the list's own limit.
     */
    limit?: number | undefined;
    /**
     * Names the facets.
     */
    by?: string | readonly string[] | undefined;
    signal?: AbortSignal | undefined;
};
import type { SourceOptions } from "./source.js";
