export class Sentinel {
    /**
     * @param {Element} element Placed after the last row.
     * @param {{ margin?: number }} [options] How many pixels early to ask; 400 by default.
     */
    constructor(element: Element, { margin }?: {
        margin?: number;
    });
    /**
     * Call this each time the list has been drawn. An observer reports only changes, so a new one
     * is made: it also sees an element that a short page has left in view.
     * @param {SentinelState} state
     */
    update({ loadMore, hasMore, loading, error }: SentinelState): void;
    disconnect(): void;
    #private;
}
export type SentinelState = {
    loadMore: () => unknown;
    hasMore: boolean;
    loading: boolean;
    /**
     * While this is set nothing is asked for, lest a failure repeat for ever.
     */
    error: unknown;
};
