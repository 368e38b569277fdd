// Asks for more when the end of a list comes near.

/**
 * @typedef {object} SentinelState
 * @property {() => unknown} loadMore
 * @property {boolean} hasMore
 * @property {boolean} loading
 * @property {unknown} error While this is set nothing is asked for, lest a failure repeat for ever.
 */

/**
 * The element that this one is drawn in, across shadow roots.
 * @param {Element} element
 * @returns {Element | undefined}
 */
const parentOf = (element) =>
  element.assignedSlot ??
  element.parentElement ??
  /** @type {ShadowRoot} */ (element.getRootNode()).host;

/**
 * The nearest ancestor that scrolls, or null for the viewport. `overflow` alone does not tell: a
 * wrapper that grows with its rows would always have their end in view.
 * @param {Element} element
 */
function scrollerOf(element) {
  const { body, documentElement: html } = element.ownerDocument;
  // The viewport takes over the body's overflow, unless the root element has its own.
  const viewport = getComputedStyle(html).overflowY === "visible" ? body : html;
  for (let node = parentOf(element); node && node !== viewport; node = parentOf(node))
    if (
      /auto|scroll/.test(getComputedStyle(node).overflowY) &&
      node.scrollHeight > node.clientHeight
    )
      return node;
  return null;
}

export class Sentinel {
  #element;
  #margin;
  /** @type {IntersectionObserver | undefined} */
  #observer;

  /**
   * @param {Element} element Placed after the last row.
   * @param {{ margin?: number }} [options] How many pixels early to ask; 400 by default.
   */
  constructor(element, { margin = 400 } = {}) {
    this.#element = element;
    this.#margin = margin;
  }

  /**
   * Call this each time the list has been drawn. An observer reports only changes, so a new one
   * is made: it also sees an element that a short page has left in view.
   * @param {SentinelState} state
   */
  update({ loadMore, hasMore, loading, error }) {
    this.disconnect();
    if (!hasMore || loading || error) return;
    this.#observer = new IntersectionObserver(
      (entries, observer) => {
        if (observer === this.#observer && entries.at(-1)?.isIntersecting) loadMore();
      },
      // A wide table that is scrolled sideways must not take the element out of view.
      { root: scrollerOf(this.#element), rootMargin: `${this.#margin}px 100000px` },
    );
    this.#observer.observe(this.#element);
  }

  disconnect() {
    this.#observer?.disconnect();
    this.#observer = undefined;
  }
}
