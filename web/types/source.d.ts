/**
 * These are query parameters. An array is sent as a repeated parameter. The values null, undefined
 * and "" are left out.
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
 * @property {HeadersInit | (() => HeadersInit | Promise<HeadersInit>)} [headers] If this is a
 *   function, it is called before every request.
 * @property {() => unknown} [refresh] This is awaited after a 401. The request is then sent again,
 *   once.
 * @property {"GET" | "POST"} [method] POST sends the parameters as JSON, so they may be larger than
 *   a URL allows. The default is GET.
 * @property {RequestCredentials} [credentials]
 * @property {number} [timeout] Limits the milliseconds for each page. The default is 30,000.
 * @property {(url: string, init: RequestInit) => Promise<Response>} [fetch]
 */
/**
 * Returns a source for the list at `url`.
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
 * These are query parameters. An array is sent as a repeated parameter. The values null, undefined
 * and "" are left out.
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
     * If this is a
     * function, it is called before every request.
     */
    headers?: HeadersInit | (() => HeadersInit | Promise<HeadersInit>) | undefined;
    /**
     * This is awaited after a 401. The request is then sent again,
     * once.
     */
    refresh?: (() => unknown) | undefined;
    /**
     * POST sends the parameters as JSON, so they may be larger than
     * a URL allows. The default is GET.
     */
    method?: "GET" | "POST" | undefined;
    credentials?: RequestCredentials | undefined;
    /**
     * Limits the milliseconds for each page. The default is 30,000.
     */
    timeout?: number | undefined;
    fetch?: ((url: string, init: RequestInit) => Promise<Response>) | undefined;
};
