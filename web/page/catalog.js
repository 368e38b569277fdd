// Reads the server's OpenAPI document to find its lists, with their parameters, columns and routes.

import { BISHENG_LISTS } from "./bisheng.js";
import { labelOf, span, textOf } from "./dom.js";

/** @import { Content } from "./dom.js" */

/**
 * @typedef {object} Field A field is a parameter that the visitor may set.
 * @property {string} name
 * @property {string} label
 * @property {string[][]} [choices] Each is a value and its label. The first is the default.
 * @property {string} [initial]
 * @property {string} [hint] This is an example of a value.
 * @property {boolean} [required]
 * @property {boolean} [repeats] The field takes several values.
 * @property {boolean} [splits] No value can hold a comma or a space, so those separate values.
 * @property {boolean} [isFilter]
 * @property {boolean} [isSearch]
 * @property {boolean} [isSwitch] The filter applies only when it is true.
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
 * @property {(row: any) => unknown} nameOf
 * @property {(row: any) => boolean} [inProgress]
 * @property {string} [folderParam] This parameter names the open folder.
 * @property {boolean} [isBisheng] These lists come after the declared ones.
 * @property {boolean} [takesPost]
 * @property {string[]} [facets] This is set if the list has a count.
 * @property {string[]} [exportFormats]
 * @property {string[]} [itemKey] If a row can be fetched alone, these members are its key.
 */

const PAGE_SIZES = [20, 50, 100, 1000];

/**
 * @param {any} schema
 * @param {string} type
 */
const allows = (schema, type) => [schema.type].flat().includes(type);

/**
 * On some databases a boolean may also hold an integer, and a time may hold a number.
 * @param {any} schema
 */
const isNumber = (schema) =>
  (allows(schema, "integer") || allows(schema, "number")) &&
  !allows(schema, "boolean") &&
  !isTime(schema);

/** @param {any} schema */
const isTime = (schema) => /^\d{4}-|:/.test(schema.examples?.[0] ?? "");

/**
 * @param {any} operation
 * @param {string} name
 */
const schemaOf = (operation, name) =>
  operation?.parameters.find((/** @type {any} */ parameter) => parameter.name === name)?.schema;

/**
 * @param {any} parameter
 * @returns {Field}
 */
function fieldOf({ name, required, description, schema, in: where }) {
  const repeats = schema.type === "array";
  const one = (repeats ? schema.items : schema.anyOf?.[0].format && schema.anyOf[0]) ?? schema;
  const isSwitch = !!schema["x-switch"];
  const values = allows(one, "boolean") ? [true, false] : one.enum;
  const first = schema.default ?? (required && !repeats ? values?.[0] : "");
  const choices = values && [...new Set([first, ...values].map(String))];
  const isFilter = where === "query" && name !== "sort";
  return {
    name,
    label: labelOf(name),
    choices: choices?.map((/** @type {string} */ value) => [value, value || "Any"]),
    hint: one.format?.startsWith("date") ? "2025-01-02" : undefined,
    required,
    repeats,
    splits: repeats && (isNumber(one) || one.format === "uuid"),
    isFilter,
    isSwitch,
    isSearch:
      isFilter && !choices && (/^(q|query|search)$/.test(name) || /contain/.test(description)),
  };
}

/**
 * @param {any} operation
 * @returns {Field}
 */
function pageSizeField(operation) {
  const { default: usual, "x-limit": limit } = schemaOf(operation, "page_size");
  const sizes = new Set([usual, limit, ...PAGE_SIZES.filter((size) => size < limit)]);
  const choices = [...sizes].sort((a, b) => a - b).map((size) => [`${size}`, `${size}`]);
  return { name: "page_size", label: "Page size", choices, initial: String(usual) };
}

/**
 * @param {string} name
 * @param {any} schema
 * @param {boolean} isName
 * @returns {Column}
 */
function columnOf(name, schema, isName) {
  const kind = isName ? "text lead" : isTime(schema) ? "moment" : "text";
  return {
    label: labelOf(name),
    className: `labelled ${isNumber(schema) ? "number" : kind}`,
    draw({ [name]: value }) {
      if (value === null) return span("faint", "null");
      if (Array.isArray(value) && value.length <= 20 && value.every((v) => typeof v === "string"))
        return span("tags", ...value.map((item) => span("tag", item)));
      return isTime(schema) ? textOf(value).replace("T", " ") : textOf(value);
    },
  };
}

/**
 * @param {string} path
 * @param {any} row This is the schema of one row.
 * @param {(route?: string) => any} operationOf
 * @returns {List}
 */
function declaredList(path, row, operationOf) {
  /** @type {{ parameters: any[], summary: string, "x-key"?: string[] }} */
  const { parameters, summary, "x-key": key } = operationOf();
  const members = Object.entries(row.properties);
  const texts = members.filter(
    ([name, schema]) => allows(schema, "string") && !schema.examples && !key?.includes(name),
  );
  const [rowName] = texts.find(([name]) => /^(title|name)$/.test(name)) ?? texts[0] ?? members[0];
  const fields = parameters.filter(({ name }) => !/^(cursor|page_size)$/.test(name)).map(fieldOf);
  const search = fields.find(({ isSearch }) => isSearch);
  const others = fields.filter((field) => field !== search).map((f) => ({ ...f, isSearch: false }));
  return {
    path,
    title: labelOf(summary),
    fields: search ? [search, ...others] : others,
    columns: members.map(([name, schema]) => columnOf(name, schema, name === rowName)),
    // Without the key among their fields, two rows may look alike, so each object is its own key.
    keyOf: (row) => (key ? JSON.stringify(key.map((name) => row[name])) : row),
    nameOf: (row) => row[rowName],
    takesPost: !!operationOf(":post"),
    facets: operationOf(":count") && (schemaOf(operationOf(":count"), "by")?.items.enum ?? []),
    exportFormats: schemaOf(operationOf(":export"), "format")?.enum,
    itemKey: operationOf(":item") && key,
  };
}

/**
 * @param {any} openapi
 * @returns {List[]}
 */
export function listsOf(openapi) {
  const { paths, components } = openapi;
  const operations = new Map(
    Object.values(paths)
      .flatMap(Object.values)
      .map((operation) => [operation.operationId, operation]),
  );
  const declared = [];
  const described = new Set();
  for (const [path, { get }] of Object.entries(paths)) {
    const page = get?.responses[200].content["application/json"]?.schema;
    const row = page?.properties?.next_cursor && page.properties.data.items.$ref?.split("/").pop();
    const operationOf = (route = "") => operations.get(get.operationId + route);
    if (row?.startsWith("bisheng.")) described.add(path);
    else if (row) declared.push(declaredList(path, components.schemas[row], operationOf));
  }
  return [...declared, ...BISHENG_LISTS.filter(({ path }) => described.has(path))].map((list) => ({
    ...list,
    isBisheng: described.has(list.path),
    fields: [...list.fields, pageSizeField(paths[list.path].get)],
  }));
}
