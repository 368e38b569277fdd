// Turns a response, plain or in BiSheng's envelope, into a page or an error. Anything that is not a
// page must be an error. If it were read as an empty page, the list would end silently.

/**
 * @template Row
 * @typedef {object} Page
 * @property {Row[]} data
 * @property {number} page_size
 * @property {boolean} has_more
 * @property {string | null} next_cursor
 * @property {string | null} [prev_cursor]
 */

/** @type {unknown[]} */
const CURSOR_CODES = ["invalid_cursor", 10550, 10991, 18070];

export class PageError extends Error {
  /**
   * @param {string} message
   * @param {{ code: string | number, status?: number, cause?: unknown }} details
   */
  constructor(message, { code, status, cause }) {
    super(message, { cause });
    this.name = "PageError";
    /** This is the server's error code, or one that the client defines. */
    this.code = code;
    /** This is the HTTP status. It is undefined if there was no response. */
    this.status = status;
    /** This is true if the server refused the cursor, so a retry with it would fail too. */
    this.isCursorError = CURSOR_CODES.includes(code);
  }
}

const STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g;

/**
 * Works like JSON.parse, but returns an integer that a number cannot hold as a string of digits.
 * @param {string} text
 * @returns {any}
 */
export function parseJson(text) {
  const parsed = JSON.parse(text);
  if (!/[:,[]\s*-?\d{16}/.test(text)) return parsed;
  return JSON.parse(
    text.replace(STRING_OR_NUMBER, (token) =>
      /^-?\d+$/.test(token) && !Number.isSafeInteger(Number(token)) ? `"${token}"` : token,
    ),
  );
}

/**
 * @param {any} body
 * @param {number} status
 */
export function errorOf(body, status) {
  const said = body?.detail ?? body?.status_message;
  const message = Array.isArray(said)
    ? said.map((complaint) => `${complaint?.loc?.at(-1)}: ${complaint?.msg}`).join("; ")
    : said;
  const code = body?.code ?? body?.status_code ?? "http_error";
  return new PageError(message || `The server answered with status ${status}.`, { code, status });
}

/**
 * Returns the page in a parsed body. Throws a PageError if the body is not a page.
 * @template [Row=any]
 * @param {any} body
 * @param {number} [status]
 * @returns {Page<Row>}
 */
export function readPage(body, status = 200) {
  if (status !== 200 || (body?.status_code ?? 200) !== 200) throw errorOf(body, status);
  const page = body?.status_code ? body.data : body;
  if (!Array.isArray(page?.data) || typeof page.has_more !== "boolean")
    throw new PageError("The answer is not a page of rows.", { code: "not_a_page", status });
  if (page.has_more && !page.next_cursor)
    throw new PageError("The page has more rows but no cursor.", { code: "not_a_page", status });
  return page;
}
