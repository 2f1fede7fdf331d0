// One task, live.
import { catalog, get, taskPath } from "../core/api.js";
import { h } from "../core/dom.js";
import { follow } from "../core/events.js";
import { card, empty, pageHead } from "../parts/blocks.js";
import { valueAndFiles } from "../parts/files.js";
import { taskHref, title } from "../parts/labels.js";
import { loaded, problemBox } from "../parts/problems.js";
import { badge } from "../parts/status.js";
import { actions } from "../task/actions.js";
import { approvalsOf } from "../task/approval.js";
import { Panel } from "../task/panel.js";
import { earlierRound, roundTabs } from "../task/rounds.js";
import { mostTelling, noPlan, steps } from "../task/steps.js";
import { Story } from "../task/story.js";
import { summary } from "../task/summary.js";
import { verdict } from "../task/verdict.js";
import { holdUps, isQueuedLong } from "../task/waiting.js";

const MOST_APPROVALS = 10;

export function task(screen, query, id) {
  const story = new Story();
  const asked = Number.parseInt(query.get("round"));
  let chosen = query.get("step");
  let task, earlier, shown, values, panel, tools;

  async function load() {
    if (!task?.ended_at) task = await get(taskPath(id));
    if (asked > 0 && asked < task.round) earlier ??= await earlierRound(id, asked);
    // While a further round is planned, the API still gives the steps of the one before.
    const round = earlier ?? (task.status === "planning" ? { ...task, plan: null, steps: [], verdict: null, output: null } : task);
    const step = round.steps.find((step) => step.id === chosen) ?? mostTelling(round.steps);
    const next = step && (panel?.id === step.id && round.round === shown.round ? panel : new Panel(screen, id, step.id, earlier?.round));
    await next?.load();
    if (round !== shown) values = valuesOf(round); // not at each draw, as they may be large
    [shown, panel] = [round, next];
    if (task.steps.some(isQueuedLong)) tools = await catalog().catch(() => null);
  }

  function choose(step) {
    chosen = step;
    history.replaceState(null, "", taskHref(id, { round: earlier?.round, step }));
    screen.refresh();
    if (matchMedia("(max-width: 900px)").matches) document.querySelector(".panel")?.scrollIntoView();
  }

  function body() {
    const main = shown.plan ? panel && steps(shown, panel.id, choose) : noPlan(shown);
    return [
      holdUps(task, tools),
      h("div.stack.wide", approvalsOf(task, screen.refresh).slice(0, MOST_APPROVALS)),
      roundTabs(task, shown.round),
      (earlier || task.status !== "cancelled") && failure(shown),
      h("div.columns", { key: `round ${shown.round}` }, h("div.stack.wide", main, verdict(shown), values), panel?.view(story, tools)),
    ];
  }

  screen.view = () => {
    if (!shown) return [pageHead("Task"), loaded(screen, undefined, h("a", { href: "#/tasks" }, "See all tasks"))];
    if (screen.problem?.errors?.[0]?.field === "task_id") {
      return [pageHead(title(task)), empty("This task is no longer yours to see", "An approver sees it only while it waits for approval.")];
    }
    return [
      pageHead(title(task), h("span.grow", { role: "status" }, badge(task.status)), actions(task, screen.refresh)),
      summary(task),
      loaded(screen, body()),
    ];
  };

  let isDrawing = false;
  follow(id, screen.signal, (event) => {
    story.note(event);
    if (!task?.ended_at) screen.refresh();
    else if (!isDrawing) isDrawing = setTimeout(() => ((isDrawing = false), screen.draw()), 50);
  });
  screen.keep(load, 1, () => !task.ended_at);
}

/** The verdict lists the failed checks better than the error does. */
const failure = ({ error, verdict }) => problemBox(error?.code === "CHECKS_FAILED" && verdict ? { ...error, errors: [] } : error);

const valuesOf = ({ input, output }) => [
  output !== null && card("Output", valueAndFiles(output, "output")),
  !["null", "{}"].includes(JSON.stringify(input)) && card("Input", valueAndFiles(input, "input")),
];
