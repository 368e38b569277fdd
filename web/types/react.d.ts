/**
 * Keeps a pager for the life of the component. The list restarts when its URL or a value in
 * `params` changes. Functions may be written inline, because the hook calls the latest ones.
 * @template [Row=any]
 * @param {string | URL | Source<Row>} list
 * @param {PagerOptions<Row>} [options]
 * @returns {Table<Row>}
 */
export function useInfiniteCursorTable<Row = any>(list: string | URL | Source<Row>, options?: PagerOptions<Row>): Table<Row>;
/**
 * Loads more rows as it comes into view. Put `<LoadMore {...table} />` after the last row.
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
