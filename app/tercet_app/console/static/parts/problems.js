// What went wrong, and what to do about it.
import { h } from "../core/dom.js";
import { brief } from "../core/json.js";
import { loading } from "./blocks.js";

/** The API's advice puts a command in backticks. */
const withCode = (text) => text.split(/`([^`]+)`/).map((piece, index) => (index % 2 ? h("code", piece) : piece));

export function problemBox(problem, ...more) {
  if (!problem) return null;
  const detail = problem.detail ?? String(problem);
  const isSaid = (suggestion) => problem.errors.length === 1 && detail.includes(suggestion);
  const line = ({ field, value = null, suggestion }) =>
    suggestion && !isSaid(suggestion) &&
    h("p.quiet", field && [h("code", field, value !== null && `: ${brief(value)}`), " "], withCode(suggestion));
  return h("div.notice.bad", { role: "alert" },
    h("p", h("b.mono.ink", problem.code ?? "INTERNAL"), " ", detail),
    problem.errors?.map(line),
    more);
}

/** A view's `content`, which is undefined until its first load, under why its last load failed. */
export function loaded({ problem }, content, ...more) {
  const outlook = `This page keeps trying${content ? ", and shows what it last knew" : ""}.`;
  return [problemBox(problem, problem?.retryable ? h("p.quiet", outlook) : more), content ?? (!problem && loading())];
}
