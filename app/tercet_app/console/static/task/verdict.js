// What the evaluator found, with the values that it observed.
import { h } from "../core/dom.js";
import { card } from "../parts/blocks.js";
import { marked } from "../parts/status.js";

export function verdict({ verdict, plan }) {
  if (!verdict) return null;
  if (!verdict.checked) return card("Verdict", h("p.quiet", "The plan has no checks, so the result was not checked."));
  function row({ name, passed, observed, error }, index) {
    const written = plan.checks[index];
    const rule = written?.name === name && (written.that || written.judge);
    const seen = ([path, value]) => h("div.aside", `${path} = `, h("b", JSON.stringify(value)));
    const wanted = !passed && rule && rule !== name && h("div.aside", `wanted ${rule}`);
    return [passed ? "passed" : "failed", name, wanted, Object.entries(observed).map(seen), error && h("div.ink.bad", error)];
  }
  return card("Verdict", marked(verdict.checks.map(row)));
}
