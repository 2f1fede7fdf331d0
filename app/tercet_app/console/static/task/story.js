// What only a task's events tell: each step's attempts and progress, in each round.
import { h } from "../core/dom.js";
import { marked } from "../parts/status.js";

const MOST = 50; // turns of a step, since an `until` may repeat for days
const WAITS = {
  approval: "waited for approval",
  breaker: "waited for a breaker to close",
  retry: "failed, to be tried again",
  subtask: "waited for its sub-task",
  timer: "slept",
  until: "ended, to be repeated",
};

export class Story {
  #rounds = [];

  note({ type, data }) {
    if (type === "plan") this.#rounds[data.round] = new Map(data.steps.map(({ id }) => [id, { turns: [] }]));
    const step = this.#rounds.at(-1)?.get(data.step);
    if (step && type === "step") step.turns = [...step.turns.slice(1 - MOST), data];
    if (step && type === "progress") step.progress = data.progress;
  }

  /** A step's `turns` and `progress`, in the latest round unless one is given. */
  of(id, round) {
    return this.#rounds.at(round ?? -1)?.get(id) ?? { turns: [] };
  }
}

/** An attempt's start and its ending make one line. */
export function attempts(turns) {
  const isStart = (turn) => turn?.status === "running";
  function lines(turn, index) {
    const { status, reason, error } = turn;
    if (isStart(turn) && turns[index + 1] && !isStart(turns[index + 1])) return [];
    const start = [turn, turns[index - 1]].find(isStart);
    const what = isStart(turn) ? "started" : WAITS[reason] ?? (["succeeded", "failed"].includes(status) ? status : `was ${status}`);
    const look = isStart(turn) ? "pending" : reason === "retry" ? "failed" : status;
    return [[look, start ? `Attempt ${start.attempt ?? 1}` : "It", ` ${what}`, error && h("div.aside", `${error.code}: ${error.detail}`)]];
  }
  return turns.length > 0 && marked(turns.flatMap(lines));
}
