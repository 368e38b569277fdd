// A source is a function that fetches one page. The rest of the client is built on it.

import { PageError, parseJson, readPage } from "./envelope.js";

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
 * @property {RequestCredentials} [credentials]
 * @property {number} [timeout] Limits the milliseconds for each page. The default is 30,000.
 * @property {(url: string, init: RequestInit) => Promise<Response>} [fetch]
 */

/**
 * Returns the URL of a page. `params` replace the parameters of the same name in `url`.
 * @param {string | URL} url
 * @param {Params} params
 */
export function pageUrl(url, params) {
  const address = new URL(url, globalThis.document?.baseURI ?? globalThis.location?.href);
  for (const [name, values] of Object.entries(params)) {
    if (values !== undefined) address.searchParams.delete(name);
    for (const value of [values].flat())
      if ((value ?? "") !== "") address.searchParams.append(name, String(value));
  }
  return address.href;
}

/** @param {string} text */
function bodyOf(text) {
  try {
    return parseJson(text);
  } catch {
    // The body may be a proxy's error page. readPage() reports that by its status.
    return null;
  }
}

/**
 * Returns a source for the list at `url`.
 * @template [Row=any]
 * @param {string | URL} url
 * @param {SourceOptions} [options]
 * @returns {Source<Row>}
 */
export function listSource(url, options = {}) {
  const { headers, refresh, credentials, timeout = 30_000 } = options;

  /**
   * @param {string} address
   * @param {AbortSignal} signal
   */
  async function send(address, signal) {
    const sent = new Headers(await (typeof headers === "function" ? headers() : headers));
    signal.throwIfAborted();
    try {
      const init = { headers: sent, credentials, signal };
      const response = await (options.fetch ?? fetch)(address, init);
      return { status: response.status, text: await response.text() };
    } catch (cause) {
      signal.throwIfAborted();
      throw new PageError("The server cannot be reached.", { code: "network", cause });
    }
  }

  /**
   * @param {string} address
   * @param {AbortSignal} signal
   */
  async function read(address, signal) {
    let answer = await send(address, signal);
    if (answer.status === 401 && refresh) {
      await refresh();
      answer = await send(address, signal);
    }
    return readPage(bodyOf(answer.text), answer.status);
  }

  return async (params, { signal } = {}) => {
    signal?.throwIfAborted();
    const address = pageUrl(url, params);
    const request = new AbortController();
    const cancel = () => request.abort(signal?.reason);
    const timer = setTimeout(() => {
      request.abort(new PageError("The server did not answer in time.", { code: "timeout" }));
    }, timeout);
    signal?.addEventListener("abort", cancel);
    try {
      // `headers` and `refresh` take no signal and may hang, so an abort must not wait for them.
      return await new Promise((resolve, reject) => {
        request.signal.onabort = () => reject(request.signal.reason);
        read(address, request.signal).then(resolve, reject);
      });
    } finally {
      clearTimeout(timer);
      signal?.removeEventListener("abort", cancel);
    }
  };
}

/**
 * @template Row
 * @param {string | URL | Source<Row>} list
 * @returns {Source<Row>}
 */
export function toSource(list) {
  return typeof list === "function" ? list : listSource(list);
}
