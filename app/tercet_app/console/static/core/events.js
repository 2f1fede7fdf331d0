// Follows a task's server-sent events. EventSource can't send a token.
import { request, taskPath } from "./api.js";
import { pause } from "./pause.js";

/** A hidden tab lets go of its stream, since a browser has only six connections to a server. */
export async function follow(id, signal, onevent) {
  let last = "";
  let isOver = false;
  while (!signal.aborted && !isOver) {
    const hidden = new AbortController();
    document.addEventListener("visibilitychange", () => hidden.abort(), { signal: hidden.signal });
    try {
      const options = { signal: AbortSignal.any([signal, hidden.signal]), headers: { "Last-Event-ID": last } };
      if (!document.hidden) {
        for await (const event of read(await request(`${taskPath(id)}/events`, options))) {
          last = event.id;
          isOver ||= event.type === "task" && ["succeeded", "failed", "cancelled"].includes(event.data.status);
          onevent(event);
        }
      }
    } catch (cause) {
      if (cause.retryable === false) return; // an approver may see a task, but not its events
    } finally {
      hidden.abort();
    }
    await pause(1000);
  }
}

async function* read(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (let chunk; !(chunk = await reader.read()).done; ) {
    const blocks = (rest + chunk.value).split("\n\n");
    rest = blocks.pop();
    for (const block of blocks) {
      const [, id, type, data] = block.match(/^id: (.*)\nevent: (.*)\ndata: ([^]*)$/) ?? [];
      if (id) yield { id, type, data: JSON.parse(data) };
    }
  }
}
