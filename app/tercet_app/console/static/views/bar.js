// The bar across the top.
import { get } from "../core/api.js";
import { h } from "../core/dom.js";
import { claims, may } from "../core/rights.js";
import { signOut, token } from "../core/session.js";
import { switchTheme } from "../core/theme.js";

const PLACES = { tasks: "Tasks", approvals: "Approvals", tools: "Tools", run: "Run" };
const MOST = 20;
let waiting = 0; // kept from view to view, so that it doesn't blink

export function bar(screen, current) {
  const approves = token() && may("tasks:approve");
  const link = ([place, name]) =>
    h("a", { href: `#/${place}`, "aria-current": place === current && "page" },
      name, place === "approvals" && approves && waiting > 0 && h("span.count", waiting > MOST ? `${MOST}+` : waiting));
  const halfMoon = h("svg.icon", { viewBox: "0 0 16 16" }, h("path.mark", { d: "M8 2a6 6 0 0 0 0 12A6 6 0 0 0 8 2" }), h("path", { d: "M8 2a6 6 0 0 1 0 12", fill: "currentColor" }));
  screen.view = () => [
    h("a.brand", { href: "#/tasks", "aria-label": "Tercet" }, h("img", { src: "console/icon.svg", alt: "" }), h("span", { class: token() && "spare" }, "Tercet")),
    h("nav.grow", { "aria-label": "Main" }, token() && Object.entries(PLACES).map(link)),
    h("span.quiet.spare", claims().sub),
    h("button.link.quiet", { onclick: switchTheme, "aria-label": "Switch between light and dark" }, halfMoon),
    token() && h("button.link.quiet", { onclick: signOut }, "Sign out"),
  ];
  if (approves) screen.keep(async () => void (waiting = (await get("approvals", { limit: MOST + 1 })).tasks.length), 3);
  else screen.draw();
}
