// Shows a value or a log as text, a long one in part.
import { h } from "../core/dom.js";
import { count } from "../core/format.js";
import { pretty } from "../core/json.js";
import { save } from "../core/saving.js";

const LONGEST = 20_000; // characters
const KEY = /(?<=\n +)("(?:[^"\\\n]|\\.)*")(?=: )/;
const COLUMNS = /\S {3,}\S/; // such a text is a table, which wrapping would break

const withKeys = (json) =>
  json.length > LONGEST ? json : json.split(KEY).map((piece, index) => (index % 2 ? h("span.key", piece) : piece));

/** `name` is what it is saved as. */
export function value(data, name) {
  const isText = typeof data === "string" && data !== "";
  const text = isText ? data : pretty(data);
  const isCut = text.length > LONGEST;
  const start = isCut ? text.slice(0, LONGEST / 4) : text;
  const saveAll = () => save(new Blob([text]), `${name}.${isText ? "txt" : "json"}`);
  return [
    h("pre.value", { tabindex: 0, class: isText && COLUMNS.test(start) && "aligned" }, isText ? start : withKeys(start)),
    isCut && h("p.quiet", `The start of ${count(text.length)} characters. `, h("button.link", { onclick: saveAll }, "Save it all")),
  ];
}

/** As JSON, with nothing held back or scrolled out of sight. */
export const wholeValue = (data) => h("pre.value.whole", withKeys(pretty(data)));

/** The style sheet keeps it scrolled to its end as it grows. */
export const log = (text) =>
  h("div.value.log", { tabindex: 0 }, h("pre", text.replace(/\x1b\[[\d;?]*[A-Za-z]/g, "").trimEnd()));
