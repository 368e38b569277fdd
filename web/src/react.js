// Wraps the pager in a React hook, and the sentinel in a React component.

import {
  createElement,
  useEffect,
  useInsertionEffect,
  useMemo,
  useRef,
  useSyncExternalStore,
} from "react";

import { Pager } from "./pager.js";
import { Sentinel } from "./sentinel.js";
import { toSource } from "./source.js";

/** @import { PagerOptions, PagerState } from "./pager.js" */
/** @import { Source } from "./source.js" */

/**
 * @template Row
 * @typedef {PagerState<Row> & Pick<Pager<Row>,
 *   "loadMore" | "search" | "filterData" | "reload" | "reset" | "retry" | "refreshData">} Table
 */

/**
 * Returns a ref to the last committed `value`. It is set before any effect or observer runs.
 * @template T
 * @param {T} value
 */
function useLatest(value) {
  const ref = useRef(value);
  useInsertionEffect(() => {
    ref.current = value;
  });
  return ref;
}

/**
 * Keeps a pager for the life of the component. The list restarts when its URL or a value in
 * `params` changes. Functions may be written inline, because the hook calls the latest ones.
 * @template [Row=any]
 * @param {string | URL | Source<Row>} list
 * @param {PagerOptions<Row>} [options]
 * @returns {Table<Row>}
 */
export function useInfiniteCursorTable(list, options = {}) {
  const latest = useLatest({ list, ...options });
  const { params, searchParam, pollInterval, keepPlace, key } = options;
  const identity = JSON.stringify({
    url: typeof list === "function" ? null : list,
    settings: { params, searchParam, pollInterval, keepPlace },
    field: typeof key === "function" ? null : key,
  });

  const { pager, unstarted } = useMemo(() => {
    const { settings, field } = JSON.parse(identity);
    /** @type {Pager<Row>} */
    const pager = new Pager((...request) => toSource(latest.current.list)(...request), {
      ...settings,
      key: field === null ? (row) => /** @type {Function} */ (latest.current.key)(row) : field,
      inProgress: (row) => latest.current.inProgress?.(row) ?? false,
    });
    return { pager, unstarted: pager.state };
  }, [identity, latest]);

  useEffect(() => {
    pager.reload();
    return pager.stop;
  }, [pager]);

  const state = useSyncExternalStore(
    pager.subscribe,
    () => pager.state,
    () => unstarted,
  );
  const { loadMore, search, filterData, reload, reset, retry, refreshData } = pager;
  const loading = state.loading || state === unstarted;
  return { ...state, loading, loadMore, search, filterData, reload, reset, retry, refreshData };
}

/**
 * Loads more rows as it comes into view. Put `<LoadMore {...table} />` after the last row.
 * @param {import("./sentinel.js").SentinelState & {
 *   margin?: number, as?: string, className?: string, children?: import("react").ReactNode }} props
 * @returns {import("react").ReactElement}
 */
export function LoadMore({ margin, as = "div", className, children, ...state }) {
  const element = useRef(/** @type {Element | null} */ (null));
  const latest = useLatest(state);
  // This runs after every render. React may batch the start and the end of a quick load into one
  // render, so a dependency on `loading` would miss that load.
  useEffect(() => {
    const sentinel = new Sentinel(/** @type {Element} */ (element.current), { margin });
    sentinel.update({ ...state, loadMore: () => latest.current.loadMore() });
    return () => sentinel.disconnect();
  });
  const style = { minHeight: 1, overflowAnchor: "none" };
  return createElement(as, { ref: element, className, style }, children);
}
