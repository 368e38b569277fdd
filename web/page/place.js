// Keeps the current view in the URL's fragment, so that links, Back and Reload all work.

/**
 * @typedef {object} Place
 * @property {string} [list] This is the list's path.
 * @property {string} [user] This names one of the demo's users.
 * @property {Record<string, string[]>} values These are the values of the controls.
 * @property {{ id: string, name: string }[]} folders These are open, with the outermost first.
 */

/** @returns {Place} */
export function currentPlace() {
  const fragment = new URLSearchParams(location.hash.slice(1));
  const names = [...new Set(fragment.keys())].filter((name) => name.startsWith("."));
  return {
    list: fragment.get("list") ?? undefined,
    user: fragment.get("as") ?? undefined,
    values: Object.fromEntries(names.map((name) => [name.slice(1), fragment.getAll(name)])),
    folders: fragment.getAll("in").map((folder) => {
      const [id, ...name] = folder.split("-");
      return { id, name: name.join("-") };
    }),
  };
}

/**
 * Returns a link to the current view, with the given parts changed.
 * @param {Partial<Place>} change
 */
export function linkTo(change) {
  const { list, user, values, folders } = { ...currentPlace(), ...change };
  const fragment = new URLSearchParams({ ...(list && { list }), ...(user && { as: user }) });
  for (const [name, all] of Object.entries(values))
    for (const value of all) fragment.append(`.${name}`, value);
  for (const { id, name } of folders) fragment.append("in", `${id}-${name}`);
  return `#${fragment.toString().replaceAll("%2F", "/")}`;
}

/** Names the current entry of the browser's history. Two entries may have the same address. */
export function currentEntry() {
  if (!history.state) history.replaceState(Math.random(), "");
  return /** @type {number} */ (history.state);
}
