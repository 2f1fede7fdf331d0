// The plan as a graph, with each step's state.
import { h } from "../core/dom.js";
import { count } from "../core/format.js";
import { icon, tone } from "../parts/status.js";
import { layOut } from "./layers.js";

const [WIDTH, HEIGHT, ACROSS, DOWN] = [164, 46, 200, 58];
const NARROWEST = 0.62; // of its width, to which the graph gives way before it scrolls

const items = ({ done, total, failed }) => `${count(done)}/${count(total)}${failed ? `, ${count(failed)} failed` : ""}`;

function edge(from, to) {
  const [x1, y1] = [from.column * ACROSS + WIDTH, from.row * DOWN + HEIGHT / 2];
  const [x2, y2] = [to.column * ACROSS, to.row * DOWN + HEIGHT / 2];
  const bend = (ACROSS - WIDTH) / 2;
  if (to.column - from.column < 2) return `M${x1} ${y1}C${x1 + bend} ${y1} ${x2 - bend} ${y2} ${x2} ${y2}`;
  const lane = y1 + DOWN / 2; // between two rows, so that it doesn't seem to join the steps that it passes
  return `M${x1} ${y1}c${bend} 0 ${bend} ${lane - y1} ${2 * bend} ${lane - y1}H${x2 - 2 * bend}C${x2 - bend} ${lane} ${x2 - bend} ${y2} ${x2} ${y2}`;
}

export function graph(task, chosen, choose) {
  const { nodes, rows, columns } = layOut(task.plan.steps);
  const [width, height] = [(columns - 1) * ACROSS + WIDTH, (rows - 1) * DOWN + HEIGHT];
  const share = (size) => `${(100 * size) / width}%`;
  const edges = [...nodes.values()].flatMap((to) => to.needs.map((from) => [from, to]));
  const path = (some) => some.map((ends) => edge(...ends)).join("");
  function box({ id, tool, status, progress }) {
    const { column, row } = nodes.get(id);
    const style = { left: share(column * ACROSS), width: share(WIDTH), top: `${row * DOWN}px`, height: `${HEIGHT}px` };
    return h("button.node", { key: id, class: tone(status), style, title: `${id}: ${status}`, "aria-pressed": String(id === chosen), onclick: () => choose(id) },
      icon(status),
      h("span", h("b", id), h("small", progress ? items(progress) : tool)));
  }
  return h("div.graph", h("div", { style: { minWidth: `${width * NARROWEST}px`, maxWidth: `${width}px`, height: `${height}px` } },
    h("svg.edges", { viewBox: `0 0 ${width} ${height}`, preserveAspectRatio: "none", "aria-hidden": "true" },
      h("path", { d: path(edges) }),
      h("path.near", { d: path(edges.filter((ends) => ends.some(({ id }) => id === chosen))) })),
    task.steps.map(box)));
}
