// The page builds its elements only with these helpers, so a row's text can never become markup.

/** @typedef {Node | string} Content */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {NoInfer<Partial<HTMLElementTagNameMap[Tag]>>} [properties]
 * @param {...Content} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function el(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

/**
 * @param {string} className
 * @param {...Content} children
 */
export const span = (className, ...children) => el("span", { className }, ...children);

/** @param {string} id This must be an id in index.html. */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @param {number} number */
export const count = (number) => number.toLocaleString("en");

/** @param {number} bytes */
export function size(bytes) {
  const power = bytes < 1000 ? 0 : Math.min(Math.floor(Math.log10(bytes) / 3), 4);
  const number = bytes / 1000 ** power;
  return `${number.toFixed(power && number < 100 ? 1 : 0)} ${["B", "kB", "MB", "GB", "TB"][power]}`;
}

/** @param {string} name This names a list, a parameter or a field. */
export const labelOf = (name) =>
  name.replace(/^./, (first) => first.toUpperCase()).replace(/(?<=.)_/g, " ");

/** @param {unknown} value */
export const textOf = (value) => (typeof value === "string" ? value : JSON.stringify(value));
