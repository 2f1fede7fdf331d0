// The steps that wait for a person.
import { get, taskPath } from "../core/api.js";
import { h } from "../core/dom.js";
import { may } from "../core/rights.js";
import { empty, lacks, pageHead } from "../parts/blocks.js";
import { taskHref, title } from "../parts/labels.js";
import { pager } from "../parts/pager.js";
import { loaded } from "../parts/problems.js";
import { approvalsOf } from "../task/approval.js";

export function approvals(screen, given) {
  const query = { cursor: given.get("cursor") };
  let tasks, next;
  let known = new Map();

  async function load() {
    const page = await get("approvals", { ...query, limit: 20 });
    const whole = ({ task_id, updated_at }) =>
      known.get(task_id)?.updated_at === updated_at ? known.get(task_id) : get(taskPath(task_id)).catch(() => null);
    const found = (await Promise.all(page.tasks.map(whole))).filter(Boolean);
    // A newcomer goes last, so that no Approve button moves under the pointer.
    const order = [...known.keys(), ...found.map(({ task_id }) => task_id)];
    tasks = found.sort((one, other) => order.indexOf(one.task_id) - order.indexOf(other.task_id));
    [known, next] = [new Map(tasks.map((task) => [task.task_id, task])), page.next];
  }

  const entry = (task) =>
    h("article.stack", { key: task.task_id },
      h("div.line.wrap", h("a", { href: taskHref(task.task_id), "data-row": true }, h("b", title(task))), h("span.quiet", `from ${task.owner}`)),
      approvalsOf(task, screen.refresh));

  function body() {
    if (!may("tasks:approve")) return lacks("Your token can't approve", "tasks:approve");
    if (tasks?.length !== 0) return tasks?.map(entry);
    return empty("Nothing waits for approval", "Give a step ", h("code", "approval: true"), ", and it stops here for a person, with its input.");
  }

  screen.view = () => [pageHead("Approvals"), loaded(screen, body()), pager("approvals", query, next)];
  if (may("tasks:approve")) screen.keep(load, 1.5);
  else screen.draw();
}
