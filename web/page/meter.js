// Shows the cost of each page, and the curl command that fetches it.

import { listSource } from "../src/index.js";
import { byId, count, el, span } from "./dom.js";
import { commandFor, login } from "./login.js";

/** @import { Source } from "../src/index.js" */
/** @import { Query } from "./query.js" */

/**
 * @typedef {object} Reading
 * @property {number} time This is in milliseconds. The demo reports the time in the server. Any
 *   other server gets the round-trip time.
 * @property {number | null} read This counts the rows read. Only the demo reports it.
 * @property {number} shown
 * @property {() => string} command This is a function because the login may be renewed.
 */

/** @type {Reading[]} */
let readings = [];

/** @param {number} time */
const milliseconds = (time) => time.toFixed(time < 10 ? 2 : time < 100 ? 1 : 0);

/** @param {Reading} reading */
const timeLabel = ({ read }) => (read === null ? "Round trip" : "Server time");

/**
 * @param {string} label
 * @param {string} value
 */
const figure = (label, value, unit = "") =>
  el("div", {}, el("dt", {}, label), el("dd", {}, value, span("unit", unit)));

/**
 * @param {string} title
 * @param {string} command
 */
function showCommand(title, command) {
  byId("request-title").textContent = title;
  byId("curl").textContent = command;
  byId("copy").textContent = "Copy";
  byId("copy").hidden = !command || !navigator.clipboard;
}

byId("copy").onclick = async () => {
  await navigator.clipboard.writeText(byId("curl").textContent ?? "");
  byId("copy").textContent = "Copied";
};

/** @param {Reading} reading */
function select(reading) {
  const { time, read, shown, command } = reading;
  const number = readings.indexOf(reading) + 1;
  byId("meter-title").textContent = `Page ${count(number)}`;
  byId("figures").replaceChildren(
    figure(timeLabel(reading), milliseconds(time), " ms"),
    read === null ? el("div") : figure("Rows read", count(read)),
    figure("Rows shown", count(shown)),
  );
  showCommand(`Request for page ${count(number)}`, command());
}

/** @param {Reading} reading */
function record(reading) {
  const { time, read, shown } = reading;
  readings.push(reading);
  const labels = ["Page", timeLabel(reading), read === null ? "Rows" : "Read → shown"];
  byId("legend").replaceChildren(...labels.map((label) => span("", label)));

  const bar = span("bar");
  bar.style.setProperty("--time", String(time));
  const slowest = readings.reduce((most, other) => Math.max(most, other.time), 0.001);
  byId("pages").style.setProperty("--slowest", String(slowest));
  byId("pages").prepend(
    el(
      "label",
      {},
      el("input", { type: "radio", name: "page", checked: true, onchange: () => select(reading) }),
      span("faint", count(readings.length)),
      bar,
      span("", `${milliseconds(time)} ms`),
      span("faint", read === null ? count(shown) : `${count(read)} → ${count(shown)}`),
    ),
  );
  select(reading);
}

export function clearMeter() {
  readings = [];
  byId("meter-title").textContent = "Pages";
  byId("figures").replaceChildren(figure("Time", "–"), el("div"), figure("Rows shown", "–"));
  byId("legend").replaceChildren();
  byId("pages").replaceChildren();
  showCommand("Request", "");
}

/**
 * Returns a source that records the cost of each page that it fetches.
 * @param {Query} query
 * @returns {Source<any>}
 */
export function meteredSource({ url, method }) {
  return async (params, options) => {
    if (options?.isPoll) return listSource(url, { ...login, method })(params, options);

    const command = () => commandFor(url, params, method);
    if (!params.cursor) clearMeter();
    showCommand(`Request for page ${count(readings.length + 1)}`, command());

    let answered = new Headers();
    /** @type {typeof fetch} */
    const noteHeaders = async (...request) => {
      const response = await fetch(...request);
      answered = response.headers;
      return response;
    };
    const start = performance.now();
    const page = await listSource(url, { ...login, method, fetch: noteHeaders })(params, options);
    const read = answered.get("X-Rows-Read");
    const inServer = /total;dur=([\d.]+)/.exec(answered.get("Server-Timing") ?? "")?.[1];
    record({
      time: read === null ? performance.now() - start : Number(inServer),
      read: read === null ? null : Number(read),
      shown: page.data.length,
      command,
    });
    return page;
  };
}
