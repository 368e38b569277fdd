// The sentinel loads more rows when the end of a list is about to scroll into view.

/**
 * @typedef {object} SentinelState
 * @property {() => unknown} loadMore
 * @property {boolean} hasMore
 * @property {boolean} loading
 * @property {unknown} error Nothing is loaded while this is set, so that a failure does not loop.
 */

/**
 * Returns the element that this one is rendered in, even across a shadow root.
 * @param {Element} element
 * @returns {Element | undefined}
 */
const parentOf = (element) =>
  element.assignedSlot ??
  element.parentElement ??
  /** @type {ShadowRoot} */ (element.getRootNode()).host;

/**
 * Returns the nearest ancestor that scrolls, or null for the viewport. Testing `overflow` is not
 * enough, because a wrapper that grows with its rows would always have the last row in view.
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
   * @param {Element} element Put this element after the last row.
   * @param {{ margin?: number }} [options] Loading starts when the element is `margin` pixels from
   *   the visible area. The default is 400.
   */
  constructor(element, { margin = 400 } = {}) {
    this.#element = element;
    this.#margin = margin;
  }

  /**
   * Call this each time the list has been drawn. It makes a new observer, because an existing one
   * reports only changes. That one would miss an element that stays in view after a short page.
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
