// Who asked for a task, when, and what it has used.
import { h } from "../core/dom.js";
import { between, count, duration } from "../core/format.js";
import { facts } from "../parts/blocks.js";
import { taskLink, when } from "../parts/labels.js";

export function summary({ usage, ...task }) {
  return facts(
    ["Task", h("span.mono.id", task.task_id)],
    ["Playbook", task.playbook],
    ["Owner", task.owner],
    ["Started", when(task.created_at)],
    [task.ended_at ? "Took" : "So far", between(task.created_at, task.ended_at)],
    ["Steps run", usage.steps && count(usage.steps)],
    ["CPU", usage.cpu_seconds > 0 && duration(usage.cpu_seconds)],
    ["Tokens", usage.tokens && count(usage.tokens)],
    ["Cost", usage.cost > 0 && usage.cost.toPrecision(3)],
    ["Stopped", task.status === "cancelled" && task.error?.detail],
    ["Part of", taskLink(task.parent)],
    ["Rerun of", taskLink(task.reruns)],
    ["Follows", taskLink(task.follows)]);
}
