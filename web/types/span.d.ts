/**
 * @template Row
 * @param {Span<Row>} span
 * @returns {Promise<Changes<Row>>}
 */
export function refetchSpan<Row>(span: Span<Row>): Promise<Changes<Row>>;
/**
 * Returns `rows` with the changes. A row that was patched or loaded since the poll began is newer
 * than the poll's copy, so it is left as it is.
 * @template Row
 * @param {ReadonlyMap<unknown, Row>} rows
 * @param {ReadonlyMap<unknown, Row>} loaded These were the rows when the poll began.
 * @param {Changes<Row>} changes
 */
export function applyChanges<Row>(rows: ReadonlyMap<unknown, Row>, loaded: ReadonlyMap<unknown, Row>, { found, order, gone }: Changes<Row>): Map<unknown, Row>;
export type Span<Row> = {
    source: Source<Row>;
    params: Params;
    loaded: ReadonlyMap<unknown, Row>;
    /**
     * The span ends here. It is null if the whole list is loaded.
     */
    cursor: string | null;
    keyOf: (row: Row) => unknown;
    signal: AbortSignal;
};
export type Changes<Row> = {
    /**
     * Holds every row that was read, even after the span.
     */
    found: Map<unknown, Row>;
    /**
     * Holds the keys of the rows in the span.
     */
    order: unknown[];
    /**
     * Holds the keys of the loaded rows that have left it.
     */
    gone: Set<unknown>;
};
import type { Source } from "./source.js";
import type { Params } from "./source.js";
