// What the token says of its holder. Only to choose what to offer: the server decides.
import { token } from "./session.js";

/** A static key has none. */
export function claims() {
  try {
    const bytes = atob(token().split(".")[1].replaceAll("-", "+").replaceAll("_", "/"));
    return JSON.parse(new TextDecoder().decode(Uint8Array.from(bytes, (byte) => byte.charCodeAt(0))));
  } catch {
    return {};
  }
}

export function may(scope) {
  const held = claims().scope;
  const covers = (glob) => glob === scope || (/[*?[]/.test(glob) && scope.startsWith(glob.split(/[*?[]/)[0]));
  return typeof held !== "string" || held.split(" ").some(covers);
}
