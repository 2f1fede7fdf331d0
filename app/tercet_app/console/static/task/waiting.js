// Why a step, or a whole task, isn't moving.
import { h } from "../core/dom.js";
import { between, moment, plural } from "../core/format.js";
import { taskLink } from "../parts/labels.js";

const PATIENCE = 3000; // milliseconds in a queue before that is worth a word
const MOST = 5;

const isLongAgo = (time) => Date.now() - Date.parse(time) > PATIENCE;
const soFar = (time) => [" ", h("span.quiet.number", `· ${between(time)} so far`)];

export const isQueuedLong = ({ status, waiting_on }) => status === "queued" && waiting_on && isLongAgo(waiting_on.since);

/** `tools` is the catalog, if it has been read. */
export function waitsFor(step, tools) {
  const { reason, detail, since } = step.waiting_on;
  const until = () => moment(detail.replace("until ", ""));
  const toTools = h("a", { href: "#/tools" }, "See the tools");
  const words = {
    retry: () => `will try again at ${until()}${step.error ? `, after: ${step.error.detail}` : ""}`,
    until: () => `repeats at ${until()}, as its condition isn't true yet`,
    timer: () => `sleeps until ${until()}`,
    approval: () => "waits for approval",
    subtask: () => ["waits for its sub-task ", taskLink(step.subtask)],
    breaker: () => [`waits for a breaker to close: ${detail}. `, toTools],
    queue: () => [`waits ${detail}`, isQueuedLong(step) && tools && [`. ${hindrance(tools.find(({ name }) => name === step.tool))} `, toTools]],
  };
  return [words[reason]?.() ?? `waits ${detail}`, soFar(since)];
}

function hindrance(tool) {
  if (!tool) return "This server doesn't offer you that tool.";
  if (!tool.healthy) return `The tool is unhealthy: ${tool.problem}.`;
  if (tool.breaker.state !== "closed") return `Its breaker is ${tool.breaker.state.replace("_", " ")}.`;
  if (tool.channel === "remote") return "It is a remote tool, and no agent has claimed the step.";
  return tool.served ? "The tool is healthy, so its slots are probably all in use." : "This executor doesn't serve it, and no other has taken it.";
}

export function holdUps(task, tools) {
  const isHeld = (step) => isQueuedLong(step) || (step.status === "waiting" && step.waiting_on && step.waiting_on.reason !== "approval");
  const held = task.steps.filter(isHeld);
  const agent = { accepted: "an agent to take it", planning: "the planner's plan", evaluating: "the evaluator's verdict" }[task.status];
  if (agent && isLongAgo(task.updated_at)) {
    return h("div.notice.warn", h("p", `The task waits for ${agent}`, soFar(task.updated_at)));
  }
  return held.length > 0 && h("div.notice.warn",
    held.slice(0, MOST).map((step) => h("p", h("code", step.id), " ", waitsFor(step, tools))),
    held.length > MOST && h("p.quiet", `And ${plural(held.length - MOST, "more step")}.`));
}
