// The stored files that a value names, each to view or to save.
import { request } from "../core/api.js";
import { h, part } from "../core/dom.js";
import { count } from "../core/format.js";
import { save } from "../core/saving.js";
import { contentOf, isFolder, isImage } from "./contents.js";
import { problemBox } from "./problems.js";
import { value } from "./values.js";

const URI = /^tercet:\/\/files\/[\w-]+(\/(?!(\.|%2e){1,2}(\/|$))[^/\\?#\s\0-\x1f]+)+$/i;
const [PAGE, SHOWN_UNASKED] = [20, 6];

function filesIn(data) {
  if (typeof data === "string") return URI.test(data) ? [data] : [];
  return data && typeof data === "object" ? [...new Set(Object.values(data).flatMap(filesIn))] : [];
}

export const valueAndFiles = (data, name) => [value(data, name), files(data)];

export function files(data) {
  const uris = filesIn(data);
  return uris.length > 0 && part(`files ${uris.length} ${uris[0]}`, (draw) => {
    let most = PAGE;
    const more = () => ((most += 5 * PAGE), draw());
    return () => h("div.files",
      uris.slice(0, most).map((uri, index) => file(uri, index < SHOWN_UNASKED)),
      uris.length > most && h("button.link", { onclick: more }, `${count(uris.length - most)} more`));
  });
}

function nameOf(uri) {
  const last = uri.split("/").at(-1);
  try {
    return decodeURIComponent(last);
  } catch {
    return last; // a folder's member need not be named in UTF-8
  }
}

const file = (uri, isEager) =>
  part(uri, (draw) => {
    const name = nameOf(uri);
    let content, failure;
    const fetched = (then) => async () => {
      failure = await request(uri.replace("tercet://", "")).then(then).catch((cause) => cause);
      draw();
    };
    const download = fetched(async (response) => save(await response.blob(), isFolder(response) ? `${name}.tar` : name));
    const show = fetched(async (response) => void (content = await contentOf(response, name)));
    const hide = () => ((content = null), draw());
    if (isEager && isImage(name)) show();
    return () => h("div.file",
      h("div.line",
        h("span.mono.grow", name),
        h("button.link", { onclick: content ? hide : show }, content ? "Hide" : "View"),
        h("button.link", { onclick: download }, "Download")),
      problemBox(failure),
      content);
  });
