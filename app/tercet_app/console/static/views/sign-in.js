// Asks for a token.
import { problem } from "../core/api.js";
import { h } from "../core/dom.js";
import * as session from "../core/session.js";
import { pageHead } from "../parts/blocks.js";
import { field } from "../parts/fields.js";
import { form } from "../parts/forms.js";
import { problemBox } from "../parts/problems.js";

export function signIn(screen) {
  function send({ token }) {
    const given = token.value.trim().replace(/^Bearer\s+/i, "");
    if (!/^[!-~]+$/.test(given)) throw problem("UNAUTHENTICATED", "That isn't a token", "Paste just the one line.");
    session.signIn(given);
  }
  const token = field("Token", h("input", { name: "token", type: "password", required: true, autocomplete: "off" }));
  screen.view = () =>
    h("section.card.door",
      pageHead("Sign in"),
      problemBox(session.refusal && { ...session.refusal, errors: [] }), // its advice is about a header
      h("p", "Run ", h("code", "tercet console"), " in your project to open this page signed in. Or paste what ", h("code", "tercet token"), " prints."),
      form("token", token, h("button.primary", "Sign in"), send));
  screen.draw();
}
