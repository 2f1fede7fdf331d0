// Starts a task: from a goal, or from a playbook or a tool and its schema.
import { catalog, get, post, search, submit } from "../core/api.js";
import { h } from "../core/dom.js";
import { may } from "../core/rights.js";
import { empty, lacks, pageHead } from "../parts/blocks.js";
import { field } from "../parts/fields.js";
import { form } from "../parts/forms.js";
import { loaded } from "../parts/problems.js";
import { preview } from "../run/preview.js";
import { inputForm } from "../run/schema.js";

export function run(screen, query) {
  const [playbook, tool] = [query.get("playbook"), query.get("tool")];
  let playbooks, tools;

  async function load() {
    if (tool) tools = await catalog();
    playbooks = await get("agents/planner/playbooks").then(({ playbooks }) => playbooks, (cause) => (tool ? [] : Promise.reject(cause)));
  }

  function chosen() {
    const entry = tool ? tools.find(({ name }) => name === tool) : playbooks.find(({ name }) => name === playbook);
    if (entry) {
      const about = h("div", h("h2", entry.name), h("p.quiet", entry.description));
      return h("section.card.order", about, order(tool ? { tool } : { playbook }, entry.input_schema));
    }
    if (tool || playbook) return empty(`There is no ${tool ? "tool" : "playbook"} '${tool ?? playbook}'`, "Choose another from the list.");
    return h("section.card.order", order({}, {}, goalField(playbooks)));
  }

  const link = (name, to, isCurrent) => h("a", { href: `#/run${search(to)}`, "data-row": true, "aria-current": isCurrent && "page" }, name);
  const menu = () =>
    h("nav.menu", { "aria-label": "What to run" },
      link("A goal", {}, !playbook && !tool),
      playbooks.length > 0 && h("h2", "Playbooks"),
      playbooks.map(({ name }) => link(name, { playbook: name }, name === playbook)),
      h("h2", "Tools"),
      tool && link(tool, { tool }, true),
      h("a", { href: "#/tools" }, "Choose a tool…"));

  const body = () => (may("tasks:write") ? playbooks && h("div.split", menu(), chosen()) : lacks("Your token can't start a task", "tasks:write"));
  screen.view = () => [pageHead("Run"), loaded(screen, body())];
  screen.keep(load, 2, () => false);
}

function goalField(playbooks) {
  const templates = playbooks.flatMap(({ goals }) => goals).slice(0, 12);
  const hint = templates.length
    ? ["The playbooks know ", templates.map((goal, index) => [index > 0 && ", ", h("code", goal)]), ". Any other goal takes a model."]
    : ["No playbook has a goal yet, so this takes a model. ", h("code", "tercet init"), " writes a playbook to copy."];
  return field("Goal", h("input", { name: "goal", required: true, maxlength: 512, autocomplete: "off" }), hint);
}

function order(named, schema, goal) {
  const { fields, read } = inputForm(schema);
  const path = `agents/${named.tool ? "executor" : "planner"}/run`;
  async function send(elements, choice) {
    const body = { ...named, goal: elements.goal?.value, input: await read(elements) };
    return choice === "preview" ? preview(await post(`${path}?dry_run=true`, body)) : submit(path, body);
  }
  const buttons = [h("button.primary", "Run"), h("button", { value: "preview" }, "Show what would run")];
  return form("order", [goal, fields], buttons, send);
}
