// The items of a `for_each`, a page at a time.
import { h } from "../core/dom.js";
import { count, took } from "../core/format.js";
import { brief } from "../core/json.js";
import { form } from "../parts/forms.js";
import { icon } from "../parts/status.js";

const [PAGE, SCAN] = [20, 500];

export class Items {
  #start = 0;
  #open = null;

  /** `read(query)` gets the step. */
  constructor(screen, read) {
    Object.assign(this, { screen, read });
  }

  page() {
    return this.read({ cursor: this.#start, limit: PAGE });
  }

  #go(index, open = null) {
    [this.#start, this.#open] = [index - (index % PAGE), open];
    this.screen.refresh();
  }

  #nextFailure = async () => {
    let cursor = this.#open === null ? this.#start : this.#open + 1;
    while (cursor !== null && !this.screen.signal.aborted) {
      const { items, next } = await this.read({ cursor, limit: SCAN });
      const found = items.find(({ status }) => status === "failed");
      if (found) return this.#go(found.index, found.index);
      cursor = next;
    }
    return h("p.quiet", "No later item has failed.");
  };

  view({ items, next, progress: { total, done, failed } }, body) {
    if (!total) return h("p.quiet", "Its list was empty, so nothing ran.");
    const row = (item) => {
      const isOpen = item.index === this.#open;
      const onclick = () => ((this.#open = isOpen ? null : item.index), this.screen.draw());
      return h("li", { key: item.index },
        h("button.item", { onclick, "aria-expanded": String(isOpen) },
          icon(item.status),
          h("span.quiet.number", { style: { width: `${String(total - 1).length}ch` } }, item.index),
          h("span.mono.clip.grow", item.input !== null && brief(item.input)),
          h("span.quiet.number", took(item) || item.status)),
        isOpen && body(item));
    };
    const jump = ({ target }) => target.value && target.reportValidity() && this.#go(target.valueAsNumber, target.valueAsNumber);
    return h("div.stack",
      h("progress", { max: total, value: done, "aria-label": "Items that have ended" }),
      failed > 0 && form("failures", null, h("button", "Find the next failed item"), this.#nextFailure),
      h("ul.items", items.map(row)),
      total > PAGE && h("div.line.wrap",
        h("span.quiet.grow.range", `${count(this.#start)}–${count(this.#start + items.length - 1)} of ${count(total)}`),
        h("div.line",
          h("input.short", { type: "number", min: 0, max: total - 1, placeholder: "Go to", "aria-label": "Go to item", onchange: jump }),
          h("button", { disabled: !this.#start, onclick: () => this.#go(this.#start - PAGE) }, "Previous"),
          h("button", { disabled: !next, onclick: () => this.#go(this.#start + PAGE) }, "Next"))));
  }
}
