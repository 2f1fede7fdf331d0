// The tasks, newest first.
import { get, search } from "../core/api.js";
import { h } from "../core/dom.js";
import { between } from "../core/format.js";
import { may } from "../core/rights.js";
import { empty, pageHead, table } from "../parts/blocks.js";
import { shortId, taskHref, title, when } from "../parts/labels.js";
import { pager } from "../parts/pager.js";
import { loaded } from "../parts/problems.js";
import { badge } from "../parts/status.js";

const STATUSES = ["running", "waiting", "failed", "succeeded", "cancelled", "accepted", "planning", "evaluating", "undoing"];
const COLUMNS = { Status: "", Task: "", Id: "spare", Owner: "spare", Started: "number", Duration: "spare number" };
const TASK_ID = /^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/i;

export function tasks(screen, given) {
  const query = { status: given.get("status"), owner: given.get("owner"), cursor: given.get("cursor") };
  let page;
  screen.view = () => [
    pageHead("Tasks", filters(query)),
    loaded(screen, page && (page.tasks.length ? table(COLUMNS, page.tasks.map(row)) : nothing(query, page.next))),
    page && pager("tasks", query, page.next),
  ];
  screen.keep(async () => void (page = await get("tasks", query)), 1.5);
}

function filters(query) {
  const go = (change) => void (location.hash = `/tasks${search({ ...query, cursor: null, ...change })}`);
  function find({ target }) {
    const text = target.value.trim();
    if (TASK_ID.test(text)) location.hash = taskHref(text.toLowerCase());
    else go({ owner: text });
  }
  const option = (value) => h("option", { value, selected: value === query.status }, value);
  const label = may("tasks:admin") ? "Owner, or a task's id" : "A task's id";
  return h("div.line.filters",
    h("input", { id: "find", type: "search", value: query.owner, placeholder: label, "aria-label": label, onchange: find }),
    h("select", { id: "status", "aria-label": "Status", onchange: ({ target }) => go({ status: target.value }) },
      h("option", { value: "" }, "Any status"), STATUSES.map(option)));
}

function nothing({ status, owner, cursor }, next) {
  if (next) return empty("None among the newer tasks", "There may be some among the older ones.");
  if (status || owner || cursor) return empty("No task matches", h("a", { href: "#/tasks" }, "Show all tasks"));
  return empty("No tasks yet", h("a", { href: "#/run" }, "Run a goal or a playbook"), ", or use ", h("code", "tercet run"), ". It shows here at once.");
}

function row(task) {
  const note = task.approvals.length
    ? h("div.clip.about.ink.warn", `Needs approval: ${task.approvals.join(", ")}`)
    : task.status === "failed" && h("div.clip.about.quiet", task.error.detail);
  return h("tr", { key: task.task_id },
    h("td", badge(task.status)),
    h("td.main", h("div.clip", h("a.plain", { href: taskHref(task.task_id), "data-row": true }, title(task)), task.parent && h("span.tag", "sub-task")), note),
    h("td.spare.quiet.mono", shortId(task.task_id)),
    h("td.spare", h("a.quiet", { href: `#/tasks${search({ owner: task.owner })}` }, task.owner)),
    h("td.quiet.number", when(task.created_at)),
    h("td.spare.quiet.number", between(task.created_at, task.ended_at)));
}
