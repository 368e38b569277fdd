// What is on show is kept in the address's fragment, so that links, Back and Reload all work.

/**
 * @typedef {object} Place
 * @property {string} [list] Its path.
 * @property {string} [user] One of the demo's.
 * @property {Record<string, string>} values What the controls have been set to.
 * @property {{ id: string, name: string }[]} folders The open ones, outermost first.
 */

/** @returns {Place} */
export function currentPlace() {
  const fragment = new URLSearchParams(location.hash.slice(1));
  const values = [...fragment].filter(([name]) => name.startsWith("."));
  return {
    list: fragment.get("list") ?? undefined,
    user: fragment.get("as") ?? undefined,
    values: Object.fromEntries(values.map(([name, value]) => [name.slice(1), value])),
    folders: fragment.getAll("in").map((folder) => {
      const [id, ...name] = folder.split("-");
      return { id, name: name.join("-") };
    }),
  };
}

/**
 * A link to the current place with some of it changed.
 * @param {Partial<Place>} change
 */
export function linkTo(change) {
  const { list, user, values, folders } = { ...currentPlace(), ...change };
  const fragment = new URLSearchParams({ ...(list && { list }), ...(user && { as: user }) });
  for (const [name, value] of Object.entries(values)) fragment.append(`.${name}`, value);
  for (const { id, name } of folders) fragment.append("in", `${id}-${name}`);
  return `#${fragment.toString().replaceAll("%2F", "/")}`;
}
