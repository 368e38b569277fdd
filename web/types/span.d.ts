/**
 * Returns the loaded rows as they are now, and the rows that have appeared among them.
 *
 * An unknown row counts as new only if it is inside the span. A row after the span belongs to a
 * page that has not been loaded yet. The span ends at the last of the `settled` rows, because a row
 * that was in progress may have moved anywhere.
 *
 * @template Row
 * @param {Source<Row>} source
 * @param {object} span
 * @param {Params} span.params
 * @param {ReadonlyMap<unknown, Row>} span.loaded
 * @param {ReadonlySet<unknown>} span.settled
 * @param {boolean} span.isWhole Says whether the list was loaded to its end.
 * @param {(row: Row) => unknown} span.keyOf
 * @param {AbortSignal} signal
 */
export function refetchSpan<Row>(source: Source<Row>, { params, loaded, settled, isWhole, keyOf }: {
    params: Params;
    loaded: ReadonlyMap<unknown, Row>;
    settled: ReadonlySet<unknown>;
    isWhole: boolean;
    keyOf: (row: Row) => unknown;
}, signal: AbortSignal): Promise<{
    known: Map<unknown, Row>;
    added: Map<unknown, Row>;
}>;
import type { Source } from "./source.js";
import type { Params } from "./source.js";
