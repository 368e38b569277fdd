// Knows who the visitor is: one of the demo's users, a token, or a name for the login header.

import { encode } from "../src/request.js";
import { byId } from "./dom.js";

/** @import { Params, SourceOptions } from "../src/index.js" */
/** @typedef {{ name: string, sees: Record<string, string>, token: string }} User */

const input = /** @type {HTMLInputElement} */ (byId("credential"));

/** @type {{ bearer?: object, cookie?: { name: string }, proxy?: { name: string } }} */
let schemes = {};
/** @type {User[]} Only the demo has users. The first one needs no token. */
export let users = [];
/** @type {string | undefined} */
let userName;
/** This is the token or the name that the visitor has entered. It is kept only in memory. */
let credential = "";

const currentUser = () => users.find(({ name }) => name === userName);

/** This can fail, because the demo gives its users' tokens only to a loopback host. */
export async function fetchUsers() {
  const response = await fetch("web/users.json").catch(() => null);
  if (response?.ok) users = await response.json().catch(() => users);
}

/**
 * Returns the user of that name, who makes all later requests.
 * @param {string | undefined} name
 */
export function switchUser(name) {
  userName = name ?? users.at(0)?.name;
  return currentUser();
}

/** @returns {Record<string, string>} */
function headers() {
  const token = currentUser()?.token ?? credential;
  if (!token) return {};
  if (!schemes.proxy) return { Authorization: `Bearer ${token}` };
  // fetch sends each character as one byte, and the server reads UTF-8.
  return { [schemes.proxy.name]: String.fromCharCode(...new TextEncoder().encode(credential)) };
}

/** @type {SourceOptions} Every request for rows has these options. */
export const login = {
  headers,
  // The demo signs new tokens each time it starts.
  get refresh() {
    return users.length ? fetchUsers : undefined;
  },
};

/** Returns what stays the same when a token is renewed. */
function caller() {
  if (schemes.proxy) return credential;
  try {
    const claims = credential.split(".")[1].replaceAll("-", "+").replaceAll("_", "/");
    const { iss, sub } = JSON.parse(atob(claims));
    return JSON.stringify([iss, sub ?? credential]);
  } catch {
    return credential;
  }
}

/**
 * Starts to use what the form holds.
 * @returns {"refused" | "same caller" | "other caller"}
 */
export function readLoginForm() {
  const text = input.value.trim();
  // A token that was copied from a terminal may have been broken into lines.
  const entered = schemes.proxy ? text : text.replace(/^Bearer\s+|\s/gi, "");
  const [stray] = schemes.proxy ? [] : (/[^\w.~+/=-]/u.exec(entered) ?? []);
  byId("login-fault").textContent = stray
    ? `A token cannot have the character ${stray}. Paste only the token, without quotes.`
    : "";
  if (stray) return "refused";
  const before = caller();
  credential = entered;
  return caller() === before ? "same caller" : "other caller";
}

/** A login proxy replaces the header, so a name is asked for only once the server has missed it. */
export function askForLogin() {
  byId("login").hidden = users.length > 0;
}

/**
 * @param {any} openapi
 * @param {() => void} onSubmit
 */
export function showLoginForm(openapi, onSubmit) {
  schemes = openapi.components.securitySchemes;
  const { proxy } = schemes;
  input.type = proxy ? "text" : "password";
  input.ariaLabel = proxy ? `User, sent as ${proxy.name}` : "Token";
  input.placeholder = proxy ? proxy.name : "Bearer token";
  byId("use").textContent = proxy ? "Use name" : "Use token";
  byId("login").onsubmit = (event) => {
    event.preventDefault();
    onSubmit();
  };
  if (schemes.bearer) askForLogin();
}

/** @param {string} text */
const quoted = (text) => `'${text.replaceAll("'", "'\\''")}'`;

/** The page cannot read a cookie, and must not show a real token, so those are shell variables. */
function loginArgument() {
  const { bearer, cookie, proxy } = schemes;
  const user = currentUser();
  if (user) return user === users[0] ? "" : `-H "Authorization: Bearer ${user.token}"`;
  if (proxy && credential) return `-H ${quoted(`${proxy.name}: ${credential}`)}`;
  if (proxy) return '-b "$COOKIES"';
  if (cookie && !credential) return `-b ${quoted(`${cookie.name}=`)}"$TOKEN"`;
  return bearer ? '-H "Authorization: Bearer $TOKEN"' : "";
}

/**
 * Returns the curl command that makes this request as the visitor.
 * @param {string} url
 * @param {Params} params
 * @param {SourceOptions["method"]} method
 */
export function commandFor(url, params, method) {
  const { address, body } = encode(url, params, method);
  const lines = [`curl ${quoted(address)}`, loginArgument(), body && `--json ${quoted(body)}`];
  return lines.filter(Boolean).join(" \\\n  ");
}
