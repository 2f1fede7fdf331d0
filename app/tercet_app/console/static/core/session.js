// Who is signed in. The token is kept for as long as its tab; a new tab asks the open ones for it.
import { pause } from "./pause.js";

const KEY = "tercet.1.token";
const tabs = new BroadcastChannel(KEY);
let changed;
/** Why the server turned the last token away. */
export let refusal = null;

export const token = () => sessionStorage.getItem(KEY);

export function takeFromAddress() {
  const given = new URLSearchParams(location.hash.slice(1)).get("token");
  if (given === null) return;
  history.replaceState(null, "", "#/tasks");
  sessionStorage.setItem(KEY, given);
}

export async function resume(onchange) {
  takeFromAddress();
  let isAsking = !token();
  tabs.onmessage = ({ data }) => {
    if (data.ask && token()) tabs.postMessage({ token: token() });
    else if (data.token && isAsking && !token()) signIn(data.token);
    else if (data.out) forget(null);
  };
  if (isAsking) {
    tabs.postMessage({ ask: true });
    await pause(100); // so that the sign-in form doesn't flash
    setTimeout(() => (isAsking = false), 2000);
  }
  changed = onchange;
}

export function signIn(given) {
  sessionStorage.setItem(KEY, given);
  refusal = null;
  changed?.();
}

export function signOut() {
  tabs.postMessage({ out: true });
  forget(null);
}

export function forget(problem) {
  sessionStorage.removeItem(KEY);
  refusal = problem;
  changed?.();
}
