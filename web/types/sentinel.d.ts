export class Sentinel {
    /**
     * @param {Element} element Put this element after the last row.
     * @param {{ margin?: number }} [options] Loading starts when the element is `margin` pixels from
     *   the visible area. The default is 400.
     */
    constructor(element: Element, { margin }?: {
        margin?: number;
    });
    /**
     * Call this each time the list has been drawn. It makes a new observer, because an existing one
     * reports only changes. That one would miss an element that stays in view after a short page.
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
     * Nothing is loaded while this is set, so that a failure does not loop.
     */
    error: unknown;
};
