// Reads the server's OpenAPI document to find its lists, with their parameters and columns.

import { BISHENG_LISTS } from "./bisheng.js";
import { span } from "./dom.js";

/** @import { Content } from "./dom.js" */

/**
 * @typedef {object} Field A field is a parameter that the visitor may set.
 * @property {string} name
 * @property {string} label
 * @property {string[][]} [choices] Each is a value and its label. The first is the default.
 * @property {string} [initial]
 * @property {boolean} [required]
 * @property {boolean} [repeats] The field takes several values, separated by commas.
 * @property {boolean} [isSearch]
 */

/**
 * @typedef {object} Column
 * @property {string} label
 * @property {string} [className]
 * @property {(row: any) => Content} draw
 */

/**
 * @typedef {object} List
 * @property {string} path It has a {name} for each field that is a path parameter.
 * @property {string} title
 * @property {Field[]} fields
 * @property {Column[]} columns
 * @property {(row: any) => unknown} keyOf
 * @property {(row: any) => boolean} [inProgress]
 * @property {string} [folderParam] This parameter names the open folder.
 */

const PAGE_SIZES = ["20", "50", "100", "1000"];

/** @param {string} name */
const labelOf = (name) => name[0].toUpperCase() + name.slice(1).replaceAll("_", " ");

/**
 * On some databases a boolean may also hold an integer, so its type is a list.
 *
 * @param {any} schema
 */
const isBoolean = (schema) => [schema.type].flat().includes("boolean");

/**
 * @param {any} parameter
 * @returns {Field}
 */
function fieldOf({ name, required, schema }) {
  const values = isBoolean(schema) ? [true, false] : schema.enum;
  const first = schema.default ?? (required ? values?.[0] : "");
  const choices = values && [...new Set([first, ...values].map(String))];
  return {
    name,
    label: labelOf(name),
    choices: choices?.map((/** @type {string} */ value) => [value, value || "Any"]),
    required,
    repeats: schema.type === "array",
  };
}

/**
 * @param {[string, any]} property
 * @returns {Column}
 */
function columnOf([name, schema]) {
  return {
    label: name,
    className: /integer|number/.test(schema.type) && !isBoolean(schema) ? "number" : "text",
    draw({ [name]: value }) {
      if (value === null) return span("faint", "null");
      return typeof value === "object" ? JSON.stringify(value) : String(value);
    },
  };
}

/**
 * @param {string} path
 * @param {any} operation
 * @param {any} row This is the schema of one row.
 * @returns {List}
 */
function declaredList(path, operation, row) {
  /** @type {any[]} */
  const parameters = operation.parameters;
  /** @type {string[] | undefined} */
  const key = operation["x-key"];
  return {
    path,
    title: labelOf(operation.summary),
    fields: parameters.filter(({ name }) => !/^(cursor|page_size)$/.test(name)).map(fieldOf),
    columns: Object.entries(row.properties).map(columnOf),
    // Without the key among their fields, two rows may look alike, so each object is its own key.
    keyOf: (row) => (key ? JSON.stringify(key.map((name) => row[name])) : row),
  };
}

/**
 * @param {any} openapi
 * @returns {List[]}
 */
export function listsOf(openapi) {
  /** @param {any} schema */
  const nameOf = (schema) => schema?.$ref?.split("/").pop();
  const declared = [];
  const described = new Set();
  for (const [path, { get }] of Object.entries(openapi.paths)) {
    const page = get?.responses[200].content["application/json"]?.schema;
    const row = nameOf(page?.properties?.next_cursor && page.properties.data.items);
    if (row?.startsWith("bisheng.")) described.add(path);
    else if (row) declared.push(declaredList(path, get, openapi.components.schemas[row]));
  }
  const choices = PAGE_SIZES.map((size) => [size, size]);
  return [...declared, ...BISHENG_LISTS.filter(({ path }) => described.has(path))].map((list) => ({
    ...list,
    fields: [...list.fields, { name: "page_size", label: "Page size", choices }],
  }));
}
