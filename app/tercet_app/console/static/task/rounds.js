// A task's rounds, of which the page shows one.
import { get, taskPath } from "../core/api.js";
import { h } from "../core/dom.js";
import { taskHref } from "../parts/labels.js";
import { icon } from "../parts/status.js";

/** The task as a round left it, with its clock stopped at that round's last step. */
export async function earlierRound(id, round) {
  const task = await get(`${taskPath(id)}/rounds/${round}`);
  const times = task.steps.map(({ started_at, ended_at }) => Date.parse(ended_at ?? started_at) || 0);
  return { ...task, ended_at: new Date(Math.max(Date.parse(task.created_at), ...times)).toISOString() };
}

/** Only a round that failed is followed by another. */
export function roundTabs(task, shown) {
  function tab(round) {
    const isLatest = round === task.round;
    const href = taskHref(task.task_id, { round: !isLatest && round });
    return h("a.line", { id: `round${round}`, href, "aria-current": round === shown && "page" },
      icon(isLatest ? task.status : "failed"), `Round ${round}`);
  }
  return task.round > 1 && h("nav.menu.tabs", { "aria-label": "Rounds" }, Array.from({ length: task.round }, (_, index) => tab(index + 1)));
}
