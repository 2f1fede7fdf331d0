// A form that sends one request at a time and shows what went wrong.
import { h, part } from "../core/dom.js";
import { problemBox } from "./problems.js";

/** `send(fields, choice)` gets the form's elements and the pressed button's value. What it returns is shown. */
export const form = (key, body, buttons, send) =>
  part(key, (draw) => {
    let isBusy, failure, result;
    async function onsubmit(event) {
      event.preventDefault();
      if (isBusy) return;
      [isBusy, failure, result] = [true, null, null];
      draw();
      try {
        result = await send(event.target.elements, event.submitter?.value);
      } catch (cause) {
        failure = cause;
      }
      isBusy = false;
      draw();
    }
    return () =>
      h("form", { onsubmit, "aria-busy": String(Boolean(isBusy)) }, body, problemBox(failure), h("div.line.wrap", buttons), result);
  });
