// A status, by a shape as well as a colour, for those who can't tell the colours apart.
import { h } from "../core/dom.js";

const LOOKS = [
  ["good", "M4.8 8.3l2.2 2.2 4.2-4.7", "succeeded passed healthy"],
  ["bad", "M5.5 5.5l5 5m0-5l-5 5", "failed unhealthy open"],
  ["warn", "M6.4 5.5v5m3.2-5v5", "waiting paused limited half_open undoing"],
  ["busy", "M8 1a7 7 0 0 1 7 7", "running planning evaluating"],
  ["idle", "M5 8h6", "cancelled skipped undone"],
].map(([tone, path, words]) => ({ tone, path, words: words.split(" ") }));

const look = (status) => LOOKS.find(({ words }) => words.includes(status)) ?? { tone: "idle", path: "" };
export const tone = (status) => look(status).tone;

export const icon = (status) =>
  h("svg.icon", { class: tone(status), viewBox: "0 0 16 16", role: "img", "aria-label": status },
    h("path.ring", { d: "M8 1a7 7 0 0 1 0 14A7 7 0 0 1 8 1" }),
    h("path.mark", { d: look(status).path }));

export const badge = (status) =>
  h("span.badge", { class: tone(status) }, h("span", { "aria-hidden": "true" }, icon(status)), status.replace("_", " "));

/** A list, from `[status, ...words]` entries. */
export const marked = (entries) =>
  h("ul.marked", entries.map(([status, ...words]) => h("li", icon(status), h("div.grow", words))));
