// Asks a list how many rows the caller may see.

import { errorOf, PageError } from "./envelope.js";
import { request, routeUrl } from "./request.js";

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
export async function count(url, { params, limit, by, ...options } = {}) {
  const query = { limit, by, ...params, cursor: null, page_size: null };
  const { status, body } = await request(routeUrl(url, "count"), query, options);
  if (status !== 200) throw errorOf(body, status);
  if (typeof body?.count !== "number" || typeof body.exact !== "boolean")
    throw new PageError("The answer is not a count.", { code: "not_a_count", status });
  return body;
}
