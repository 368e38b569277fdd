// Describes how to show BiSheng's three lists: which columns to draw, and a label for each code.

import { count, el, size, span } from "./dom.js";
import { currentPlace, linkTo } from "./place.js";

/** @import { Column, Field, List } from "./catalog.js" */

/** @type {Record<string, [label: string, tone: string]>} */
const FILE_STATUSES = {
  1: ["Processing", "busy"],
  2: ["Ready", "good"],
  3: ["Failed", "bad"],
  4: ["Rebuilding", "busy"],
  5: ["Waiting", "busy"],
  6: ["Timed out", "bad"],
  7: ["Blocked", "bad"],
};
const KNOWLEDGE_TYPES = { 0: "Documents", 1: "Q&A", 2: "Personal", 3: "Spaces" };
/** @type {Record<string, string>} */
const APP_TYPES = { 5: "Assistant", 10: "Workflow" };
/** @type {Record<string, string>} */
const APP_STATUSES = { 1: "Offline", 2: "Online" };

/** @param {any} row */
const keyOf = (row) => row.id;

/** @param {any} file */
const isFolder = (file) => file.file_type === 0;

/**
 * @param {string} name
 * @param {string} label
 * @param {Record<string, string>} labels
 * @returns {Field}
 */
const choice = (name, label, labels) => ({ name, label, choices: Object.entries(labels) });

/** @type {typeof choice} */
const filter = (name, label, labels) => ({
  name,
  label,
  choices: [["", "Any"], ...Object.entries(labels)],
  isFilter: true,
});

/** @param {any} row */
const tags = (row) => row.tags.map((/** @type {any} */ tag) => span("tag", tag.name ?? ""));

/** @param {any} file */
function fileName(file) {
  if (isFolder(file)) {
    const folders = [...currentPlace().folders, { id: file.id, name: file.file_name }];
    return el(
      "a",
      { className: "name", href: linkTo({ folders }), tabIndex: -1 },
      span("folder"),
      file.file_name,
    );
  }
  const extension = /\.(\w{1,4})$/.exec(file.file_name)?.[1].toLowerCase() ?? "";
  const icon = el("span", { className: "file", ariaHidden: "true" });
  icon.dataset.extension = extension;
  return span("name", icon, span("clipped", file.file_name), ...tags(file));
}

/** @param {any} file */
function fileStatus(file) {
  if (isFolder(file)) return span("faint", `${count(file.success_file_num)} ready`);
  const [label, tone] = FILE_STATUSES[file.status] ?? ["Unknown", ""];
  return span(`status ${tone}`, label);
}

/** @type {Field} */
const SEARCH = { name: "name", label: "Search", isSearch: true, isFilter: true };
/** @type {Column} */
const OWNER = { label: "Owner", className: "owner extra", draw: (row) => `${row.user_name ?? ""}` };

/**
 * @param {string} name
 * @param {string} label
 * @returns {Column}
 */
const time = (name, label) => ({
  label,
  className: "time extra",
  draw: (row) => row[name]?.slice(0, 16).replace("T", " ") ?? "",
});
const UPDATED = time("update_time", "Updated");

/** @type {List[]} */
export const BISHENG_LISTS = [
  {
    path: "/space/{space_id}/children",
    title: "Files",
    nameOf: (file) => file.file_name,
    keyOf,
    folderParam: "parent_id",
    fields: [
      { name: "space_id", label: "Space", initial: "1", required: true },
      choice("order_field", "Sort", {
        file_type: "Type",
        file_name: "Name",
        file_size: "Size",
        update_time: "Updated",
      }),
      choice("order_sort", "Order", { asc: "Ascending", desc: "Descending" }),
      filter("file_type", "Kind", { 0: "Folders", 1: "Files" }),
      filter(
        "file_status",
        "Status",
        Object.fromEntries(Object.entries(FILE_STATUSES).map(([code, [label]]) => [code, label])),
      ),
    ],
    columns: [
      { label: "Name", className: "main", draw: fileName },
      { label: "Status", className: "state", draw: fileStatus },
      {
        label: "Size",
        className: "number size extra",
        draw: (file) => (file.file_size === null ? "" : size(file.file_size)),
      },
      OWNER,
      UPDATED,
    ],
    inProgress: (file) =>
      isFolder(file) ? file.processing_file_num > 0 : FILE_STATUSES[file.status]?.[1] === "busy",
  },
  {
    path: "/knowledge",
    title: "Knowledge",
    nameOf: (row) => row.name,
    keyOf,
    fields: [
      SEARCH,
      choice("sort_by", "Sort", { update_time: "Updated", create_time: "Created", name: "Name" }),
      { ...choice("type", "Type", KNOWLEDGE_TYPES), isFilter: true },
    ],
    columns: [
      { label: "Name", className: "main", draw: (row) => span("name", span("clipped", row.name)) },
      { label: "Description", className: "main extra", draw: (row) => row.description ?? "" },
      {
        label: "Access",
        className: "state",
        draw: (row) => (row.copiable ? "Can edit" : "Can use"),
      },
      OWNER,
      time("create_time", "Created"),
      UPDATED,
    ],
  },
  {
    path: "/workflow/list",
    title: "Apps",
    nameOf: (app) => app.name,
    keyOf,
    fields: [
      SEARCH,
      filter("flow_type", "Kind", APP_TYPES),
      filter("status", "Status", APP_STATUSES),
    ],
    columns: [
      {
        label: "Name",
        className: "main",
        draw: (app) => span("name", span("clipped", app.name), ...tags(app)),
      },
      { label: "Kind", className: "state extra", draw: (app) => APP_TYPES[app.flow_type] },
      {
        label: "Status",
        className: "state",
        draw: (app) =>
          span(app.status === 2 ? "status good" : "status", APP_STATUSES[app.status] ?? ""),
      },
      OWNER,
      UPDATED,
    ],
  },
];
