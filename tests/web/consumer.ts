// Compiles only if the installed package's declarations are found, and are more than `any`.

import { count, listSource, Pager, pages, type PagerState } from "keysetd-client";
import { LoadMore, useInfiniteCursorTable } from "keysetd-client/react";
import { createElement } from "react";

type File = { id: number; name: string };

const pager = new Pager(listSource<File>("/files"), { inProgress: (file) => file.id > 0 });
export const state: PagerState<File> = pager.state;
// @ts-expect-error A file has no such field.
pager.refreshData(() => true, { size: 1 });

for await (const page of pages<File>("/files")) {
  // @ts-expect-error An id is a number.
  page.data[0].id.trim();
}

const counted = await count("/files", { params: state.params, by: ["status"], method: "POST" });
// @ts-expect-error A count is a number.
counted.by?.status[0].count.trim();

export function useFiles() {
  const table = useInfiniteCursorTable<File>("/files");
  // @ts-expect-error A search is for text.
  table.search(1);
  return createElement(LoadMore, table);
}
