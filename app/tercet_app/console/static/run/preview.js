// A dry run's answer: what each step would do.
import { h } from "../core/dom.js";
import { brief } from "../core/json.js";
import { marked } from "../parts/status.js";
import { value } from "../parts/values.js";
import { toolTags } from "../parts/tags.js";

export function preview(answer) {
  const step = ({ id, tool, needs, input, argv, problem, ...more }) => [
    problem ? "failed" : "pending",
    h("div", h("b", id), h("span.quiet", ` runs ${tool}`, needs.length > 0 && `, after ${needs.join(", ")}`), toolTags(more)),
    h("div.aside", `input ${brief(input)}`),
    argv && h("div.aside", `argv ${JSON.stringify(argv)}`),
    problem && h("div.ink.bad", problem),
  ];
  const check = ({ name, that, judge }) => ["pending", h("div", h("b", "Check "), name), h("div.aside", that || judge)];
  return h("section.stack.preview", { "aria-label": "What would run" },
    h("h2", "What would run"),
    marked([...answer.steps.map(step), ...answer.checks.map(check)]),
    h("details", h("summary", "All of it, with each sandbox"), h("div.stack", value(answer, "preview"))));
}
