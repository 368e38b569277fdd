/**
 * Works like JSON.parse, but returns an integer that a number cannot hold as a string of digits.
 * @param {string} text
 * @returns {any}
 */
export function parseJson(text: string): any;
/**
 * @param {any} body
 * @param {number} status
 */
export function errorOf(body: any, status: number): PageError;
/**
 * Returns the page in a parsed body. Throws a PageError if the body is not a page.
 * @template [Row=any]
 * @param {any} body
 * @param {number} [status]
 * @returns {Page<Row>}
 */
export function readPage<Row = any>(body: any, status?: number): Page<Row>;
export class PageError extends Error {
    /**
     * @param {string} message
     * @param {{ code: string | number, status?: number, cause?: unknown }} details
     */
    constructor(message: string, { code, status, cause }: {
        code: string | number;
        status?: number;
        cause?: unknown;
    });
    /** This is the server's error code, or one that the client defines. */
    code: string | number;
    /** This is the HTTP status. It is undefined if there was no response. */
    status: number | undefined;
    /** This is true if the server refused the cursor, so a retry with it would fail too. */
    isCursorError: boolean;
}
export type Page<Row> = {
    data: Row[];
    page_size: number;
    has_more: boolean;
    next_cursor: string | null;
    prev_cursor?: string | null | undefined;
};
