// How a task and a time are named, in every view.
import { search, taskPath } from "../core/api.js";
import { h } from "../core/dom.js";
import { ago, moment } from "../core/format.js";

export const shortId = (id) => id.slice(0, 8);
export const title = ({ goal, playbook, tool, task_id }) => goal ?? playbook ?? tool ?? `Plan ${shortId(task_id)}`;
export const taskHref = (id, query) => `#/${taskPath(id)}${search(query)}`;
export const taskLink = (id) => id && h("a.mono", { href: taskHref(id) }, shortId(id));
export const when = (time) => h("time", { datetime: time, title: moment(time) }, ago(time));
