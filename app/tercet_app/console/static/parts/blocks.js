// The blocks that a page is made of.
import { h } from "../core/dom.js";
import { icon } from "./status.js";

export function pageHead(name, ...more) {
  document.title = `${name} · Tercet`;
  return h("div.head", h("h1", name), more);
}

export const card = (heading, ...body) => h("section.card", { key: heading, "aria-label": heading }, h("h2", heading), body);
export const empty = (heading, ...words) => h("div.empty", h("h2", heading), h("p.quiet", words));
export const lacks = (heading, scope) => empty(heading, "That takes the scope ", h("code", scope), ". Sign in with a token that has it.");
export const loading = () => h("p.line.quiet.loading", icon("running"), "Loading…");

/** From `[name, value]` pairs. Those with no value are left out. */
export const facts = (...pairs) =>
  h("dl.facts", pairs.map(([name, value]) => (value ? h("div", h("dt", name), h("dd", value)) : null)));

/** `columns` gives each heading's classes. */
export const table = (columns, rows) =>
  h("div.table", h("table",
    h("thead", h("tr", Object.entries(columns).map(([name, kinds]) => h("th", { class: kinds }, name)))),
    h("tbody", rows)));
