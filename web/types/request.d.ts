/**
 * Returns the URL of a page. `params` replace the parameters of the same name in `url`.
 * @param {string | URL} url
 * @param {Params} params
 */
export function pageUrl(url: string | URL, params: Params): string;
/**
 * Returns the URL of a list's count or export.
 * @param {string | URL} url
 * @param {"count" | "export"} route
 */
export function routeUrl(url: string | URL, route: "count" | "export"): string;
/**
 * Puts `params` in the URL, or for a POST in the body. Both leave out the same values.
 * @param {string | URL} url
 * @param {Params} params
 * @param {SourceOptions["method"]} method
 * @returns {{ address: string, body?: string }}
 */
export function encode(url: string | URL, params: Params, method: SourceOptions["method"]): {
    address: string;
    body?: string;
};
/**
 * @param {string | URL} url
 * @param {Params} params
 * @param {SourceOptions & { signal?: AbortSignal }} options
 * @param {(response: Response) => Promise<any>} [read] Reads the body if the status is 200.
 * @returns {Promise<{ status: number, body: any }>}
 */
export function request(url: string | URL, params: Params, options: SourceOptions & {
    signal?: AbortSignal;
}, read?: (response: Response) => Promise<any>): Promise<{
    status: number;
    body: any;
}>;
import type { Params } from "./source.js";
import type { SourceOptions } from "./source.js";
