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
