// The chosen step, or one of its items, in full.
import { get, taskPath } from "../core/api.js";
import { h } from "../core/dom.js";
import { count, took } from "../core/format.js";
import { brief } from "../core/json.js";
import { facts } from "../parts/blocks.js";
import { files, valueAndFiles } from "../parts/files.js";
import { taskLink } from "../parts/labels.js";
import { problemBox } from "../parts/problems.js";
import { badge } from "../parts/status.js";
import { log, value } from "../parts/values.js";
import { Items } from "./items.js";
import { attempts } from "./story.js";
import { waitsFor } from "./waiting.js";

// A command's log starts with its argv, on one line and quoted as for a shell.
const LOG = /^(?:\$ ([^\n]*)\n?)?([^]*)/;

export class Panel {
  #step;
  #opened = new Set();

  /** In the latest round, unless one is given. */
  constructor(screen, taskId, id, round) {
    Object.assign(this, { screen, id, round });
    this.items = new Items(screen, (query) => get(taskPath(taskId, id), { ...query, round }));
  }

  async load() {
    this.#step = await this.items.page();
  }

  view(story, tools) {
    const step = this.#step;
    const { approval, undo, progress } = step;
    const told = story.of(step.id, this.round);
    return h("section.card.panel", { key: `panel ${step.id}`, "aria-label": `Step ${step.id}` },
      h("div.line", h("h2.grow", step.id), badge(step.status)),
      facts(
        ["Tool", step.tool],
        ["Took", took(step)],
        ["Attempts", !progress && step.attempts],
        ["Items", progress && `${count(progress.done)} of ${count(progress.total)}`],
        ["Failed", progress?.failed && count(progress.failed)],
        ["Result", step.kept && "kept from an earlier run"],
        ["Progress", !step.ended_at && told.progress !== undefined && brief(told.progress)],
        [approval?.approved ? "Approved by" : "Denied by", approval && [approval.by, approval.comment && `: ${approval.comment}`]],
        ["Undo", undo?.status]),
      problemBox(undo?.error),
      this.#body(step, tools),
      progress ? this.items.view(step, (item) => this.#body(item, tools)) : this.#fold(step, "Attempts", attempts(told.turns), step.attempts > 1));
  }

  #body(run, tools) {
    const [, argv, written] = run.log.match(LOG);
    const hasInput = run.input !== null && !run.progress;
    return h("div.stack",
      run.waiting_on && h("p", "It ", waitsFor(run, tools)),
      run.subtask && !run.waiting_on && h("p", "Its sub-task is ", taskLink(run.subtask), "."),
      problemBox(run.error),
      this.#fold(run, "Command", argv && value(argv, `${run.id}-command`), true),
      this.#fold(run, "Files", files(run.files), true),
      this.#fold(run, "Output", run.output !== null && value(run.output, `${run.id}-output`), true),
      this.#fold(run, "Log", written && log(written), true),
      this.#fold(run, "Input", hasInput && valueAndFiles(run.input, `${run.id}-input`), run.output === null));
  }

  /** What is folded away isn't drawn, so it costs no request. */
  #fold(run, name, content, startsOpen) {
    const key = `${name} ${run.index}`;
    const ontoggle = ({ target }) => target.open && !this.#opened.has(key) && (this.#opened.add(key), this.screen.draw());
    const open = startsOpen || this.#opened.has(key);
    return content ? h("details", { key, open, ontoggle, "aria-label": name }, h("summary", name), open && h("div.stack", content)) : null;
  }
}
