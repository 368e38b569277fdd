// An application under StrictMode. The examples are cut from docs/browser.md when it is bundled.

import { QueryClient, QueryClientProvider } from "@tanstack/react-query";
import { LoadMore, useInfiniteCursorTable } from "keysetd-client/react";
import { createElement as h, StrictMode } from "react";
import { createRoot } from "react-dom/client";

import { Documents } from "./example0.jsx";
import { QueriedDocuments } from "./example1.jsx";

/** Its source ignores the signal, so that a late answer really arrives. */
function Polled({ url, params }) {
  const source = async (query) => {
    const given = Object.entries(query).filter(([, value]) => value);
    const text = await (await fetch(`${url}?${new URLSearchParams(given)}`)).text();
    return JSON.parse(text);
  };
  const table = useInfiniteCursorTable(source, {
    params,
    key: (row) => row.name,
    inProgress: (row) => row.busy,
    pollInterval: 50,
  });
  const items = table.rows.map((row) => h("li", { key: row.name }, row.name, row.busy && "…"));
  const onChange = (event) => table.search(event.target.value);
  return h("div", {}, h("input", { onChange }), h("ul", {}, items), h(LoadMore, table));
}

function Counted({ label }) {
  const loadMore = () => (window.calls ??= []).push(label);
  const spacer = h("div", { style: { height: 5000, width: 5000 } }, label);
  return h("div", {}, spacer, h(LoadMore, { loadMore, hasMore: true }));
}

const root = createRoot(document.getElementById("app"));
const client = new QueryClient();

window.render = (name, props) => {
  const component = { Documents, QueriedDocuments, Polled, Counted }[name];
  root.render(h(StrictMode, {}, h(QueryClientProvider, { client }, name && h(component, props))));
};
