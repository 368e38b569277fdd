/**
 * Query parameters. An array repeats its name; null, undefined and "" are left out.
 * @typedef {Record<string, Scalar | readonly Scalar[]>} Params
 */
/** @typedef {string | number | boolean | null | undefined} Scalar */
/**
 * Fetches the page for `params`, which include `cursor` and `page_size`.
 * @template Row
 * @typedef {(params: Params, options?: { signal?: AbortSignal, isPoll?: boolean }) =>
 *   Promise<import("./envelope.js").Page<Row>>} Source
 */
/**
 * @typedef {object} SourceOptions
 * @property {HeadersInit | (() => HeadersInit | Promise<HeadersInit>)} [headers] A function is
 *   called before every request.
 * @property {() => unknown} [refresh] Awaited after a 401, which is then tried once more.
 * @property {RequestCredentials} [credentials]
 * @property {number} [timeout] Milliseconds for each page; 30,000 by default.
 * @property {(url: string, init: RequestInit) => Promise<Response>} [fetch]
 */
/**
 * The address of a page. `params` replace those of the same name in `url`.
 * @param {string | URL} url
 * @param {Params} params
 */
export function pageUrl(url: string | URL, params: Params): string;
/**
 * A source for the list at `url`.
 * @template [Row=any]
 * @param {string | URL} url
 * @param {SourceOptions} [options]
 * @returns {Source<Row>}
 */
export function listSource<Row = any>(url: string | URL, options?: SourceOptions): Source<Row>;
/**
 * @template Row
 * @param {string | URL | Source<Row>} list
 * @returns {Source<Row>}
 */
export function toSource<Row>(list: string | URL | Source<Row>): Source<Row>;
/**
 * Query parameters. An array repeats its name; null, undefined and "" are left out.
 */
export type Params = Record<string, Scalar | readonly Scalar[]>;
export type Scalar = string | number | boolean | null | undefined;
/**
 * Fetches the page for `params`, which include `cursor` and `page_size`.
 */
export type Source<Row> = (params: Params, options?: {
    signal?: AbortSignal;
    isPoll?: boolean;
}) => Promise<import("./envelope.js").Page<Row>>;
export type SourceOptions = {
    /**
     * A function is
     * called before every request.
     */
    headers?: HeadersInit | (() => HeadersInit | Promise<HeadersInit>) | undefined;
    /**
     * Awaited after a 401, which is then tried once more.
     */
    refresh?: (() => unknown) | undefined;
    credentials?: RequestCredentials | undefined;
    /**
     * Milliseconds for each page; 30,000 by default.
     */
    timeout?: number | undefined;
    fetch?: ((url: string, init: RequestInit) => Promise<Response>) | undefined;
};
