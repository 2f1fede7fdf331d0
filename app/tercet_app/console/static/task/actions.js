// Cancelling a task, and running it again.
import { call, submit, taskPath } from "../core/api.js";
import { h } from "../core/dom.js";
import { pretty } from "../core/json.js";
import { may } from "../core/rights.js";
import { ask } from "../parts/dialog.js";
import { jsonField, typed } from "../parts/fields.js";

export function actions(task, refresh) {
  if (task.ended_at) return may("tasks:write") && h("button", { onclick: () => rerun(task) }, "Rerun…");
  return may("tasks:cancel") && h("button", { onclick: () => cancel(task, refresh) }, "Cancel…");
}

function cancel(task, refresh) {
  const body = h("p", "Its running steps are stopped, and finished steps that have an undo are undone.");
  const send = () => call(taskPath(task.task_id), { method: "DELETE" }).then(refresh);
  ask("Cancel this task?", body, h("button.bad", "Cancel the task"), send);
}

function rerun(task) {
  const body = [
    h("p", "A new task starts from this one's results, with today's playbook and tools."),
    jsonField("Input", task.input),
    h("label.line", h("input", { type: "checkbox", name: "force" }), "Also repeat unsafe steps that may have acted"),
  ];
  async function send({ input, force }) {
    const edited = input.value === pretty(task.input) ? undefined : typed(input.value, "input");
    await submit(`${taskPath(task.task_id)}/rerun`, { input: edited, force: force.checked });
  }
  ask("Rerun this task", body, h("button.primary", "Rerun"), send);
}
