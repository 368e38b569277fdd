export { count } from "./count.js";
export { PageError, readPage } from "./envelope.js";
export { Pager } from "./pager.js";
export { pageUrl } from "./request.js";
export { Sentinel } from "./sentinel.js";
export { listSource } from "./source.js";
export { pages } from "./walk.js";

/** @template Row @typedef {import("./envelope.js").Page<Row>} Page */
/** @template Row @typedef {import("./source.js").Source<Row>} Source */
/** @template Row @typedef {import("./pager.js").PagerOptions<Row>} PagerOptions */
/** @template Row @typedef {import("./pager.js").PagerState<Row>} PagerState */
/** @typedef {import("./count.js").Count} Count */
/** @typedef {import("./count.js").CountOptions} CountOptions */
/** @typedef {import("./source.js").Params} Params */
/** @typedef {import("./source.js").SourceOptions} SourceOptions */
