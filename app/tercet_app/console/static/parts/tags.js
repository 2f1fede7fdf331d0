import { h } from "../core/dom.js";

/** What to know of a tool, or of a step, before it runs. */
export const toolTags = ({ safe, approval }) => [
  !safe && h("span.tag", { title: "It is never repeated once it may have acted" }, "unsafe"),
  approval && h("span.tag", "needs approval"),
];
