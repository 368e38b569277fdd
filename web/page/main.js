// Runs the page at /. It keeps one pager, for the list and filters that the address names.

import { Pager } from "../src/index.js";
import { listsOf } from "./catalog.js";
import { Controls, requestOf } from "./controls.js";
import { showDefinition } from "./definition.js";
import { byId, el, span } from "./dom.js";
import { clearMeter, meteredSource } from "./meter.js";
import { currentPlace, linkTo } from "./place.js";
import { clearTable, showNotice, showRows } from "./table.js";

/** @import { List } from "./catalog.js" */
/** @import { SourceFile } from "./definition.js" */
/** @import { Place } from "./place.js" */
/** @typedef {{ name: string, sees: Record<string, string>, token: string }} User */

/** @type {List[]} */
let lists = [];
/** @type {User[]} Only the demo has users. The first one needs no token. */
let users = [];
/** @type {Record<string, SourceFile[]>} Only the demo has these, for the paths of its lists. */
let definitions = {};
/** Outside the demo, the visitor enters this token. It is kept only in memory. */
let token = "";
let stopPager = () => {};

/** @param {Place} place */
const listAt = (place) => lists.find(({ path }) => path === place.list) ?? lists[0];

const controls = new Controls((values) => {
  const place = currentPlace();
  const list = listAt(place);
  // The open folders belong to one space, so they are closed when the list's URL changes.
  const isElsewhere = requestOf(list, place).url !== requestOf(list, { ...place, values }).url;
  history.replaceState(null, "", linkTo({ values, folders: isElsewhere ? [] : place.folders }));
  show();
});

/** @param {User | undefined} user */
function loginOf(user) {
  if (user) return { token: user.token, shown: user === users[0] ? undefined : user.token };
  return token ? { token, shown: "$TOKEN" } : {};
}

/**
 * @param {List} shown
 * @param {Place} place
 * @param {User | undefined} user
 */
function showHeader(shown, { folders }, user) {
  byId("lists")
    .querySelectorAll("a")
    .forEach((link, i) => {
      link.href = linkTo({ list: lists[i].path, values: {}, folders: [] });
      link.ariaCurrent = lists[i] === shown ? "page" : null;
    });
  for (const radio of byId("users").querySelectorAll("input"))
    radio.checked = radio.value === user?.name;

  const names = [shown.title, ...folders.map(({ name }) => name)];
  const trail = names.map((name, depth) =>
    depth === folders.length
      ? span("", name)
      : el("a", { href: linkTo({ folders: folders.slice(0, depth) }) }, name),
  );
  byId("title").replaceChildren(...trail);
  if (user) byId("title").append(el("small", {}, `${user.name} sees ${user.sees[shown.path]}`));
  document.title = `${names.at(-1)} · keysetd`;
}

function show() {
  const place = currentPlace();
  const list = listAt(place);
  const user = users.find(({ name }) => name === place.user) ?? users.at(0);
  const { url, params, missing } = requestOf(list, place);
  // The folder's link is about to be removed, so move the focus before it is lost.
  if (document.activeElement?.matches("#list a")) byId("scroller").focus();

  stopPager();
  clearMeter();
  showHeader(list, place, user);
  showDefinition(definitions[list.path]);
  controls.show(list, place);
  if (missing.length) {
    clearTable(list.columns);
    const names = missing.map(({ label }) => label).join(", ");
    return showNotice("", "This list needs more", `Fill in: ${names}.`);
  }

  const { keyOf: key, inProgress } = list;
  const pager = new Pager(meteredSource(url, loginOf(user)), { params, key, inProgress });
  const stopDrawing = showRows(pager, list);
  stopPager = () => {
    stopDrawing();
    pager.stop();
  };
  byId("scroller").scrollTop = 0;
  pager.reload();
}

/** @param {User} user */
function userSwitch({ name }) {
  const onchange = () => location.assign(linkTo({ user: name }));
  const radio = el("input", { type: "radio", name: "user", value: name, onchange });
  return el("label", {}, radio, name);
}

/** @param {string} path */
async function fetchJson(path) {
  const response = await fetch(path);
  if (!response.ok) throw new Error(`${path} answered with status ${response.status}.`);
  return response.json();
}

async function start() {
  clearMeter();
  let openapi;
  try {
    // This request can fail, because the demo gives its users' tokens only to a loopback host.
    const demoUsers = fetchJson("web/users.json").catch(() => []);
    [openapi, users] = await Promise.all([fetchJson("openapi.json"), demoUsers]);
    if (users.length) definitions = await fetchJson("web/definitions.json");
  } catch (error) {
    const { message } = /** @type {Error} */ (error);
    return showNotice("bad", "The lists did not load", message, () => location.reload());
  }
  lists = listsOf(openapi);

  byId("lists").append(...lists.map(({ title }) => el("a", {}, title)));
  byId("users").append(...users.map(userSwitch));
  byId("users").hidden = users.length === 0;
  byId("login").hidden = users.length > 0 || !openapi.components.securitySchemes.bearer;
  byId("login").onsubmit = (event) => {
    event.preventDefault();
    const { value } = /** @type {HTMLInputElement} */ (byId("token"));
    token = value.trim().replace(/^Bearer\s+/i, "");
    show();
  };
  addEventListener("hashchange", show);
  show();
}

start();
