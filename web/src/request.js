// Sends one request to a list or to one of its other routes, with the login and a time limit.

import { PageError, parseJson } from "./envelope.js";

/** @import { Params, SourceOptions } from "./source.js" */

/** @param {Params[string]} values */
const given = (values) => [values].flat().filter((value) => (value ?? "") !== "");

/**
 * Returns the URL of a page. `params` replace the parameters of the same name in `url`.
 * @param {string | URL} url
 * @param {Params} params
 */
export function pageUrl(url, params) {
  const address = new URL(url, globalThis.document?.baseURI ?? globalThis.location?.href);
  for (const [name, values] of Object.entries(params)) {
    if (values !== undefined) address.searchParams.delete(name);
    for (const value of given(values)) address.searchParams.append(name, String(value));
  }
  return address.href;
}

/**
 * Returns the URL of a list's count or export.
 * @param {string | URL} url
 * @param {"count" | "export"} route
 */
export function routeUrl(url, route) {
  const address = new URL(pageUrl(url, {}));
  address.pathname += `:${route}`;
  return address.href;
}

/**
 * Puts `params` in the URL, or for a POST in the body. Both leave out the same values.
 * @param {string | URL} url
 * @param {Params} params
 * @param {SourceOptions["method"]} method
 * @returns {{ address: string, body?: string }}
 */
export function encode(url, params, method) {
  if (method !== "POST") return { address: pageUrl(url, params) };
  const named = Object.entries(params).filter(([, values]) => values !== undefined);
  const members = named
    .filter(([, values]) => given(values).length)
    .map(([name, values]) => [name, Array.isArray(values) ? given(values) : values]);
  return {
    address: pageUrl(url, Object.fromEntries(named.map(([name]) => [name, null]))),
    body: JSON.stringify(Object.fromEntries(members), (_, value) =>
      // JSON would turn NaN into null, which drops the filter, and cannot write a BigInt.
      typeof value === "bigint" || (typeof value === "number" && !Number.isFinite(value))
        ? String(value)
        : value,
    ),
  };
}

/** @param {Response} response */
async function readJson(response) {
  const text = await response.text();
  try {
    return parseJson(text);
  } catch {
    // The body may be a proxy's error page. The caller reports that by its status.
    return null;
  }
}

/** @param {HeadersInit | undefined} init */
function headersOf(init) {
  try {
    return new Headers(init);
  } catch (cause) {
    const message = "A header has a character that HTTP cannot carry, such as a curly quote.";
    throw new PageError(message, { code: "invalid_header", cause });
  }
}

/**
 * @param {string | URL} url
 * @param {Params} params
 * @param {SourceOptions & { signal?: AbortSignal }} options
 * @param {(response: Response) => Promise<any>} [read] Reads the body if the status is 200.
 * @returns {Promise<{ status: number, body: any }>}
 */
export async function request(url, params, options, read = readJson) {
  const { headers, refresh, credentials, method, signal: outer, timeout = 30_000 } = options;
  outer?.throwIfAborted();
  const { address, body } = encode(url, params, method);
  const controller = new AbortController();
  const { signal } = controller;

  async function send() {
    const sent = headersOf(await (typeof headers === "function" ? headers() : headers));
    // A login proxy then answers 401, where it would send a browser to its login form.
    if (!sent.has("Accept")) sent.set("Accept", "application/json, */*");
    if (body) sent.set("Content-Type", "application/json");
    signal.throwIfAborted();
    try {
      const init = { method, headers: sent, body, credentials, signal };
      const response = await (options.fetch ?? fetch)(address, init);
      const { status } = response;
      return { status, body: await (status === 200 ? read : readJson)(response) };
    } catch (cause) {
      signal.throwIfAborted();
      if (cause instanceof PageError) throw cause;
      throw new PageError("The server cannot be reached.", { code: "network", cause });
    }
  }

  async function sendWithRefresh() {
    const answer = await send();
    if (answer.status !== 401 || !refresh) return answer;
    await refresh();
    return send();
  }

  const cancel = () => controller.abort(outer?.reason);
  const expire = () =>
    controller.abort(new PageError("The server did not answer in time.", { code: "timeout" }));
  const timer = timeout === Infinity ? undefined : setTimeout(expire, timeout);
  outer?.addEventListener("abort", cancel);
  try {
    // `headers` and `refresh` take no signal and may hang, so an abort must not wait for them.
    return await new Promise((resolve, reject) => {
      signal.onabort = () => reject(signal.reason);
      sendWithRefresh().then(resolve, reject);
    });
  } finally {
    clearTimeout(timer);
    outer?.removeEventListener("abort", cancel);
  }
}
