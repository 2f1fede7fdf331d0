// A form in a dialog, for what should not happen on one click.
import { h, render } from "../core/dom.js";
import { form } from "./forms.js";

export function ask(heading, body, button, send) {
  const dialog = document.body.appendChild(document.createElement("dialog"));
  const close = () => dialog.close();
  dialog.ariaLabel = heading;
  dialog.onclose = () => dialog.remove();
  addEventListener("hashchange", close, { once: true });
  const buttons = [button, h("button", { type: "button", onclick: close }, "Back")];
  render(dialog, [h("h2", heading), form(heading, body, buttons, (fields) => send(fields).then(close))]);
  queueMicrotask(() => dialog.showModal()); // once the form is there to take the focus
}
