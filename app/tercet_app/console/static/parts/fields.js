// A form's labelled fields, and the JSON that is typed into them.
import { problem } from "../core/api.js";
import { h } from "../core/dom.js";
import { parse, pretty } from "../core/json.js";

export const field = (name, control, hint) => h("label.field", h("b", name), control, hint && h("small", hint));

export const jsonField = (label, data, hint) =>
  field(label, h("textarea.mono.tall", { name: "input", rows: 4, spellcheck: "false" }, data === undefined ? "" : pretty(data)), hint);

export function typed(text, name, kind = "JSON") {
  try {
    return parse(text);
  } catch (cause) {
    throw problem("INVALID_INPUT", `'${name}' isn't ${kind}`, kind === "JSON" ? cause.message : "Write it like 12 or 0.5.");
  }
}
