// Asks a person about one step, and shows all of the input that the answer binds.
import { get, post, taskPath } from "../core/api.js";
import { h, part } from "../core/dom.js";
import { plural } from "../core/format.js";
import { claims, may } from "../core/rights.js";
import { loading } from "../parts/blocks.js";
import { files } from "../parts/files.js";
import { form } from "../parts/forms.js";
import { when } from "../parts/labels.js";
import { problemBox } from "../parts/problems.js";
import { wholeValue } from "../parts/values.js";

const asks = (step) => step.waiting_on?.reason === "approval";

export const approvalsOf = (task, answered) => task.steps.filter(asks).map(({ id }) => approval(task, id, answered));

const approval = (task, id, answered) =>
  part(`approval ${task.task_id} ${task.round} ${id}`, (draw) => {
    const path = taskPath(task.task_id, id);
    let step, failure, inputs = [];
    async function load(cursor) {
      try {
        [step, failure] = [await get(path, { cursor }), null];
        inputs = [...inputs, ...step.items.map((item) => item.input)];
      } catch (cause) {
        failure = cause;
      }
      draw();
    }
    async function send({ comment }, choice) {
      await post(`${path}/approval`, { approved: choice === "yes", comment: comment.value });
      answered();
    }
    load();
    return () => {
      if (!step) return problemBox(failure, h("button.link", { onclick: () => load() }, "Try again")) ?? loading();
      if (!asks(step)) return null;
      const input = step.progress ? inputs : step.input;
      const { detail, since } = step.waiting_on;
      return h("section.notice.warn.approval",
        h("h2", h("code", id), " needs approval to run ", h("code", step.tool), step.progress && ` ${plural(step.progress.total, "time")}`),
        h("p", detail.replace(/^for someone.* to approve it$/, "It waits $&."), " ", h("span.quiet", "Asked ", when(since), ".")),
        wholeValue(input),
        step.next && h("p", `These are the first ${inputs.length} inputs. `, h("button.link", { onclick: () => load(step.next) }, "Show more")),
        files(input),
        problemBox(failure),
        barred(task, id) ?? form("answer", null, controls(), send));
    };
  });

function barred(task, id) {
  if (!may("tasks:approve")) return h("p.quiet", "Someone with the scope ", h("code", "tasks:approve"), " can answer.");
  const by = task.plan?.steps.find((step) => step.id === id)?.approval?.by;
  return by === "others" && claims().sub === task.owner ? h("p.quiet", "This task is yours, so someone else must answer.") : null;
}

// The second click of a double one could land on the next step's button.
const isFirstClick = (event) => event.detail < 2;

const controls = () => [
  // Enter in the comment must not approve.
  h("input.grow", { name: "comment", maxlength: 2000, placeholder: "Comment (optional)", "aria-label": "Comment", onkeydown: (event) => event.key !== "Enter" }),
  h("button.primary", { value: "yes", onclick: isFirstClick }, "Approve"),
  h("button.bad", { value: "no", onclick: isFirstClick }, "Deny"),
];
