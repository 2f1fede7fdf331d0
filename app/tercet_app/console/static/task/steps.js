// A round's steps, as a graph and on a timeline; or why it has none.
import { h } from "../core/dom.js";
import { empty } from "../parts/blocks.js";
import { graph } from "./graph.js";
import { timeline } from "./timeline.js";

export const steps = (task, chosen, choose) =>
  h("section.card.steps", { key: "steps", mounted: reveal }, h("h2", "Steps"), graph(task, chosen, choose), timeline(task, chosen, choose));

export const noPlan = ({ ended_at }) =>
  ended_at
    ? empty("No step ran", h("a", { href: "#/run" }, "Run another goal"), ", or see what the ", h("a", { href: "#/tools" }, "tools"), " can do.")
    : empty("No plan yet", "Its steps show here as soon as the planner has chosen them.");

/** Scrolls the graph and the timeline, but not the page, to the step that opens first. */
function reveal(card) {
  for (const step of card.querySelectorAll('[aria-pressed="true"]')) {
    const box = step.closest(".graph, .timeline");
    const [inner, outer] = [step.getBoundingClientRect(), box.getBoundingClientRect()];
    const by = (start, end) => (inner[start] < outer[start] || inner[end] > outer[end] ? (inner[start] + inner[end] - outer[start] - outer[end]) / 2 : 0);
    box.scrollBy(by("left", "right"), by("top", "bottom"));
  }
}

/** The step to open until the user chooses one. */
export function mostTelling(steps) {
  const first = (status) => steps.find((step) => step.status === status);
  return ["failed", "running", "waiting", "queued"].map(first).find(Boolean) ?? steps.findLast((step) => step.ended_at) ?? steps[0];
}
