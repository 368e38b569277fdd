// Runs the page at /. It shows one view: the list and the filters that the address names.

import { PageError, Pager } from "../src/index.js";
import { listsOf } from "./catalog.js";
import { Controls } from "./controls.js";
import { clearCounts, reserveFacets, showCounts } from "./counts.js";
import { showDefinition } from "./definition.js";
import { closeDetail } from "./detail.js";
import { byId, el, span } from "./dom.js";
import { showExport } from "./export.js";
import { askForLogin, fetchUsers, readLoginForm, showLoginForm } from "./login.js";
import { switchUser, users } from "./login.js";
import { clearMeter, meteredSource } from "./meter.js";
import { currentEntry, currentPlace, linkTo } from "./place.js";
import { queryOf } from "./query.js";
import { clearTable, showNotice, showRows } from "./table.js";

/** @import { Field, List } from "./catalog.js" */
/** @import { SourceFile } from "./definition.js" */
/** @import { User } from "./login.js" */
/** @import { Place } from "./place.js" */
/** @import { Query } from "./query.js" */

/** The count starts once no rows have been asked for in this many milliseconds. */
const COUNT_PAUSE = 100;

/** @type {List[]} */
let lists = [];
/** @type {Record<string, SourceFile[]>} Only the demo has these, for the paths of its lists. */
let definitions = {};
/** This is aborted when the visitor leaves the view. */
let view = new AbortController();
/** Repeats the requests of the view that have failed. */
let retry = () => {};
/** @type {Map<number, { rows: number, top: number }>} Says where each history entry was left. */
const positions = new Map();
/** @type {{ field?: Field, entry?: number }} Says what was last typed in, and where. */
let typing = {};

const controls = new Controls(changeValues);

/** @param {Place} place */
const listAt = ({ list }) => (list ? lists.find(({ path }) => path === list) : lists.at(0));

/**
 * @param {Place["values"]} values
 * @param {Field} [typedIn]
 */
function changeValues(values, typedIn) {
  const place = currentPlace();
  const list = /** @type {List} */ (listAt(place));
  // The open folders belong to one space, so they are closed when the list's URL changes.
  const isElsewhere = queryOf(list, place).url !== queryOf(list, { ...place, values }).url;
  const link = linkTo({ values, folders: isElsewhere ? [] : place.folders });
  if (link === linkTo({})) return;
  // Back undoes a whole text, and not one letter of it.
  const isSameText = typedIn && typedIn === typing.field && currentEntry() === typing.entry;
  history[isSameText ? "replaceState" : "pushState"](null, "", link);
  typing = { field: typedIn, entry: currentEntry() };
  show();
}

function applyLogin() {
  const outcome = readLoginForm();
  if (outcome === "same caller") retry();
  if (outcome !== "other caller") return;
  view.abort();
  positions.clear();
  clearCounts();
  show();
}

/**
 * @param {List | undefined} shown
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

  const names = [shown?.title ?? "Lists", ...folders.map(({ name }) => name)];
  const trail = names.map((name, depth) =>
    depth === folders.length
      ? span("", name)
      : el("a", { href: linkTo({ folders: folders.slice(0, depth) }) }, name),
  );
  byId("title").replaceChildren(...trail);
  byId("caption").textContent = user && shown ? `${user.name} sees ${user.sees[shown.path]}` : "";
  document.title = `${names.at(-1)} · keysetd`;
}

/**
 * @param {Query} query
 * @param {AbortSignal} signal
 */
async function load(query, signal) {
  const { keyOf: key, inProgress } = query.list;
  const options = { params: query.params, key, inProgress, keepPlace: true };
  const pager = new Pager(meteredSource(query), options);
  const stopDrawing = showRows(pager, query, applyLogin);
  // The count waits for the rows, so that it does not slow them down or repeat their error.
  const count = () => showCounts(query, signal, changeValues);
  /** @type {Promise<boolean> | undefined} */
  let counted;
  /** @type {ReturnType<typeof setTimeout> | undefined} */
  let pause;
  pager.subscribe(({ loading, error }) => {
    if (error instanceof PageError && error.code === "unauthorized") askForLogin();
    clearTimeout(pause);
    if (loading || error || counted || signal.aborted) return;
    reserveFacets(query.list);
    pause = setTimeout(() => (counted = count()), COUNT_PAUSE);
  });
  retry = () => {
    pager.retry();
    counted = counted?.then((isDone) => isDone || count());
  };

  const scroller = byId("scroller");
  const entry = currentEntry();
  const { rows, top } = positions.get(entry) ?? { rows: 0, top: 0 };
  signal.onabort = () => {
    const loaded = pager.state.rows.length;
    if (loaded)
      positions.set(entry, { rows: scroller.scrollTop && loaded, top: scroller.scrollTop });
    retry = () => {};
    stopDrawing();
    pager.stop();
  };
  scroller.scrollTop = 0;
  // The rows are fetched again, because the visitor may no longer be allowed to see the old ones.
  await pager.restore(rows);
  if (top && !signal.aborted) scroller.scrollTop = top;
}

/**
 * Returns the title and the text of a notice, if the view cannot be loaded.
 * @param {Place} place
 * @param {Query | undefined} query
 * @param {User | undefined} user
 */
function obstacleTo(place, query, user) {
  if (lists.length === 0) return ["No lists", "The server's configuration has none."];
  if (!query) return ["No such list", `There is no list at ${place.list}. Choose one above.`];
  if (users.length && !user) return ["No such user", `The demo has no user ${place.user}.`];
  const names = query.missing.map(({ label }) => label).join(", ");
  return names ? ["This list needs more", `Fill in: ${names}.`] : undefined;
}

function show() {
  view.abort();
  view = new AbortController();
  const place = currentPlace();
  const list = listAt(place);
  const user = switchUser(place.user);
  const query = list && queryOf(list, place);
  const obstacle = obstacleTo(place, query, user);

  closeDetail();
  clearMeter();
  clearCounts(obstacle ? undefined : list);
  showExport(obstacle ? undefined : query);
  byId("refresh").hidden = !!obstacle;
  showHeader(list, place, user);
  showDefinition(list && definitions[list.path]);
  controls.show(list, place.values);
  if (obstacle) {
    clearTable(list?.columns ?? []);
    showNotice("", obstacle[0], obstacle[1]);
  } else if (query) {
    load(query, view.signal);
  }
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
    [openapi] = await Promise.all([fetchJson("openapi.json"), fetchUsers()]);
    if (users.length) definitions = await fetchJson("web/definitions.json");
  } catch (error) {
    const { message } = /** @type {Error} */ (error);
    return showNotice("bad", "The lists did not load", message, () => location.reload());
  }
  lists = listsOf(openapi);

  byId("lists").append(...lists.map(({ title }) => el("a", {}, title)));
  const declared = lists.filter(({ isBisheng }) => !isBisheng).length;
  if (declared) byId("lists").children[declared]?.before(span("", "BiSheng:"));
  byId("refresh").onclick = show;
  byId("users").append(...users.map(userSwitch));
  byId("users").hidden = users.length === 0;
  showLoginForm(openapi, applyLogin);
  // The page restores the scroll position itself, once it has loaded the rows again.
  history.scrollRestoration = "manual";
  addEventListener("hashchange", show);
  show();
}

start();
