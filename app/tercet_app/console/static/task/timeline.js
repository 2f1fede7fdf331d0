// When each step ran, on the task's own clock.
import { h } from "../core/dom.js";
import { between, duration } from "../core/format.js";
import { icon, tone } from "../parts/status.js";

export function timeline(task, chosen, choose) {
  const instant = (time) => (time ? Date.parse(time) : Date.now());
  const start = instant(task.created_at);
  const span = Math.max(2, instant(task.ended_at) - start);
  const share = (time) => Math.min(100, Math.max(0, ((instant(time) - start) / span) * 100));
  const bar = (kind, from, to) =>
    h("i", { class: kind, style: { left: `${share(from)}%`, width: `${share(to) - share(from)}%` } });
  function row({ id, status, started_at, ended_at, waiting_on, kept }) {
    const [ran, end] = [started_at && !kept, ended_at ?? task.ended_at];
    const held = status !== "pending" && waiting_on;
    return h("button.lane", { key: id, "data-row": true, "aria-pressed": String(id === chosen), onclick: () => choose(id) },
      icon(status),
      h("span.clip", id),
      h("span.track", ran && bar(tone(status), started_at, held ? held.since : end), held && bar("held", held.since, end)),
      h("span.quiet.number", kept ? "kept" : held ? held.reason : ran && tone(status) !== "idle" ? between(started_at, end) : status));
  }
  const ticks = [0, 0.5, 1].map((part) => h("span", part ? duration((span * part) / 1000) : "0"));
  return h("div.timeline", h("div.lane", { "aria-hidden": "true" }, h("span.ticks", ticks)), task.steps.map(row));
}
