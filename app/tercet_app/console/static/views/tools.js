// The tools, with their health, queues and breakers.
import { catalog, get, post, search } from "../core/api.js";
import { h } from "../core/dom.js";
import { count, duration, moment } from "../core/format.js";
import { may } from "../core/rights.js";
import { empty, lacks, pageHead, table } from "../parts/blocks.js";
import { ask } from "../parts/dialog.js";
import { loaded } from "../parts/problems.js";
import { badge, tone } from "../parts/status.js";
import { toolTags } from "../parts/tags.js";

const COLUMNS = { Tool: "", Channel: "spare", Health: "spare", Running: "spare number", Queued: "number", Breaker: "" };

const isBuiltIn = ({ channel }) => channel === "builtin";

export function tools(screen) {
  let tools, queues;
  let wanted = "";

  async function load() {
    const [all, depths] = await Promise.all([catalog(), get("queues")]);
    tools = all.sort((one, other) => isBuiltIn(one) - isBuiltIn(other) || one.name.localeCompare(other.name));
    queues = new Map(depths.queues.map((queue) => [queue.tool, queue]));
  }

  function body() {
    if (!tools.length) return lacks("Your token allows no tool", "tool:*");
    const found = tools.filter(({ name, description }) => `${name} ${description}`.toLowerCase().includes(wanted));
    if (!found.length) return empty("No tool matches", "The filter reads names and descriptions.");
    return [
      table(COLUMNS, found.map((tool) => row(tool, queues.get(tool.name), screen.refresh))),
      !wanted && tools.every(isBuiltIn) &&
        empty("Only built-in tools so far", "Put a manifest in the project's ", h("code", "tools/"), " folder. ", h("code", "tercet init"), " writes one to copy."),
    ];
  }

  const oninput = ({ target }) => ((wanted = target.value.trim().toLowerCase()), screen.draw());
  screen.view = () => [
    pageHead("Tools", h("div.line.filters", h("input", { type: "search", placeholder: "Filter", "aria-label": "Filter", oninput }))),
    loaded(screen, tools && body()),
  ];
  screen.keep(load, 2);
}

function row(tool, queue, refresh) {
  const { state, cause, until, limit } = tool.breaker;
  const held = [cause, until && `Next probe at ${moment(until)}`, limit && `At most ${limit} at once`];
  const trouble = (text, status) => text && h("div.about.ink.trouble", { class: tone(status) }, text);
  const number = (size) => (size ? count(size) : h("span.quiet", "–"));
  return h("tr", { key: tool.name },
    h("td.main",
      h("a.plain", { href: `#/run${search({ tool: tool.name })}`, "data-row": true }, h("b", tool.name)),
      toolTags(tool),
      h("div.quiet.clip.about", { title: tool.description }, tool.description),
      trouble(tool.problem, "unhealthy"),
      held.map((text) => trouble(text, state))),
    h("td.spare.quiet", tool.channel),
    h("td.spare", !tool.served ? h("span.quiet", "served elsewhere") : tool.channel === "remote" ? h("span.quiet", "–") : badge(tool.healthy ? "healthy" : "unhealthy")),
    h("td.spare.number", number(queue?.running)),
    h("td.number", number(queue?.waiting), queue?.waiting > 0 && h("div.quiet.about", { title: "How long the oldest has waited" }, duration(queue.age))),
    h("td", h("div.breaker", state === "closed" ? h("span.quiet", state) : badge(state), queue && may("tasks:admin") && lever(tool, refresh))));
}

function lever({ name, breaker }, refresh) {
  const [action, verb, effect] = breaker.state === "closed"
    ? ["pause", "Pause", "Everyone's jobs for it stay in its queue until you reset it. Nothing fails."]
    : ["reset", "Reset", "Its breaker closes, for every owner, and its jobs run again."];
  const send = () => post(`breakers/${encodeURIComponent(breaker.name)}`, { action }).then(refresh);
  return h("button.link", { onclick: () => ask(`${verb} ${name}?`, h("p", effect), h("button.primary", verb), send) }, `${verb}…`);
}
