// One visit to a view: it draws into an element, and keeps itself fresh until it is closed.
import { render } from "./dom.js";
import { pause } from "./pause.js";

const SOONEST = 150; // milliseconds between two loads, however many events come

export class Screen {
  #element;
  #closing = new AbortController();
  #wake = () => {};
  #stale = false;
  /** Why the last load failed, if it did. */
  problem = null;
  view = () => null;

  constructor(element) {
    this.#element = element;
    element.replaceChildren();
    document.addEventListener("visibilitychange", this.refresh, { signal: this.signal });
  }

  get signal() {
    return this.#closing.signal;
  }

  close() {
    this.#closing.abort();
    this.#wake();
  }

  draw = () => {
    if (!this.signal.aborted) render(this.#element, this.view());
  };

  refresh = () => {
    this.#stale = true;
    this.#wake();
  };

  /** Load and draw: now, at each `refresh`, and every so many seconds while the tab is seen and `live()`. */
  async keep(load, seconds, live = () => true) {
    this.draw();
    while (!this.signal.aborted) {
      this.#stale = false;
      this.problem = await load().then(() => null, (problem) => problem);
      this.draw();
      await pause(SOONEST);
      if (this.#stale || this.signal.aborted) continue;
      await new Promise((wake) => {
        this.#wake = wake;
        if (!document.hidden && (this.problem ? this.problem.retryable : live())) setTimeout(wake, seconds * 1000);
      });
    }
  }
}
