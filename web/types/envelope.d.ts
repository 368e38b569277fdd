/**
 * JSON.parse, except that an integer too large for a number becomes a string of its digits.
 * @param {string} text
 * @returns {any}
 */
export function parseJson(text: string): any;
/**
 * The page in a parsed body. Throws a PageError if it holds anything else.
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
    /** The server's code, or one of the client's own. */
    code: string | number;
    /** The HTTP status, if there was an answer. */
    status: number | undefined;
    /** The server refused the cursor, so asking for it again is of no use. */
    isCursorError: boolean;
}
export type Page<Row> = {
    data: Row[];
    page_size: number;
    has_more: boolean;
    next_cursor: string | null;
    prev_cursor?: string | null | undefined;
};
