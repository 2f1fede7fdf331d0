// Calls the REST API. Every failure is thrown in the API's own shape: `code`, `detail` and `errors`.
import { parse } from "./json.js";
import * as session from "./session.js";

const unanswered = new Map(); // the idempotency keys of submissions that may have arrived

export const problem = (code, detail, suggestion, retryable = false) =>
  ({ code, detail, retryable, errors: [{ suggestion }] });

export function search(query = {}) {
  const text = String(new URLSearchParams(Object.entries(query).filter(([, value]) => value)));
  return text && `?${text}`;
}

export const taskPath = (id, step) =>
  `tasks/${encodeURIComponent(id)}${step ? `/steps/${encodeURIComponent(step)}` : ""}`;

function unreachable() {
  throw problem("AGENT_UNAVAILABLE", "The server doesn't answer", "Check that `tercet serve` or `tercet console` is still running.", true);
}

export async function request(path, { headers, ...options } = {}) {
  const token = session.token();
  const response = await fetch(path, {
    ...options,
    cache: "no-store",
    headers: { Authorization: `Bearer ${token}`, ...headers },
  }).catch(unreachable);
  if (response.ok) return response;
  const refusal = await response.json().catch(unreachable);
  // An agent's own routes also refuse a good token that is meant for another agent.
  if (response.status === 401 && !path.startsWith("agents/") && token === session.token()) session.forget(refusal);
  throw refusal;
}

export const call = async (path, options) => parse(await (await request(path, options)).text().catch(unreachable));
export const get = (path, query) => call(path + search(query));
export const post = (path, body, headers) => call(path, { method: "POST", body: JSON.stringify(body), headers });
export const catalog = async () => (await get("agents/executor/tools")).tools;

/** Start a task, and go to it. Sending the same again after a lost answer starts no second one. */
export async function submit(path, body) {
  const same = path + JSON.stringify(body);
  if (!unanswered.has(same)) unanswered.set(same, crypto.getRandomValues(new Uint32Array(4)).join("-"));
  const { task_id } = await post(path, body, { "X-Idempotency-Key": unanswered.get(same) });
  unanswered.delete(same);
  location.hash = `/${taskPath(task_id)}`;
}
