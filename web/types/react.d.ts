/**
 * A pager that lives as long as the component. It starts afresh when the list's URL or the values
 * in `params` change. Functions may be written inline: the latest are called.
 * @template [Row=any]
 * @param {string | URL | Source<Row>} list
 * @param {PagerOptions<Row>} [options]
 * @returns {Table<Row>}
 */
export function useInfiniteCursorTable<Row = any>(list: string | URL | Source<Row>, options?: PagerOptions<Row>): Table<Row>;
/**
 * Goes after the last row, as `<LoadMore {...table} />`.
 * @param {import("./sentinel.js").SentinelState & {
 *   margin?: number, as?: string, className?: string, children?: import("react").ReactNode }} props
 * @returns {import("react").ReactElement}
 */
export function LoadMore({ margin, as, className, children, ...state }: import("./sentinel.js").SentinelState & {
    margin?: number;
    as?: string;
    className?: string;
    children?: import("react").ReactNode;
}): import("react").ReactElement;
export type Table<Row> = PagerState<Row> & Pick<Pager<Row>, "loadMore" | "search" | "filterData" | "reload" | "reset" | "retry" | "refreshData">;
import type { Source } from "./source.js";
import type { PagerOptions } from "./pager.js";
import type { PagerState } from "./pager.js";
import { Pager } from "./pager.js";
