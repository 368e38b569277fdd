// Shows the files that declare a list. Only the demo gives them out.

import { byId, el, span } from "./dom.js";

/** @typedef {{ name: string, text: string }} SourceFile */

/** This matches the word that gives a line its meaning: a key in YAML, or a keyword in a model. */
const LEAD = /^([ -]*)(\w+(?=:)|(?:model|schema|type|relations|define|condition)\b)?(.*)/;

/** @type {SourceFile[] | undefined} */
let shown;

/** @param {string} text */
function lineOf(text) {
  const [, indent, lead = "", rest] = /** @type {string[]} */ (LEAD.exec(text));
  return [indent, span("keyword", lead), `${rest}\n`];
}

/** @param {SourceFile[] | undefined} files Without any, the panel is hidden. */
export function showDefinition(files) {
  if (files === shown) return;
  shown = files;
  const panel = byId("definition");
  panel.hidden = !files;
  if (!files) return panel.replaceChildren();

  const text = el("pre", { tabIndex: 0 });
  /** @param {SourceFile} file */
  const open = (file) => {
    text.replaceChildren(...file.text.trimEnd().split("\n").flatMap(lineOf));
    text.scrollTo(0, 0);
  };
  const tabs = files.map((file, i) => {
    const onchange = () => open(file);
    const radio = el("input", { type: "radio", name: "file", checked: i === 0, onchange });
    return el("label", {}, radio, file.name);
  });
  const choice = el("div", { role: "radiogroup", ariaLabel: "File" }, ...tabs);
  const heading = el("div", { className: "heading" }, el("h2", {}, "Definition"), choice);
  panel.replaceChildren(heading, text);
  open(files[0]);
}
