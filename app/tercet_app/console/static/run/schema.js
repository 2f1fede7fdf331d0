// The fields for an input schema, and the input that they hold. The server does the validating.
import { call, search } from "../core/api.js";
import { h } from "../core/dom.js";
import { field, jsonField, typed } from "../parts/fields.js";
import { tar } from "./tar.js";

/** Gives `fields` to show, and `read(elements)`. A field that is left empty is left out, so its default applies. */
export function inputForm(schema) {
  const properties = Object.entries(schema.properties ?? {});
  if (!properties.length) {
    const fields = schema.additionalProperties !== false && jsonField(labelOf("Input", false), undefined, "A JSON object.");
    return { fields, read: async ({ input }) => (input?.value.trim() ? typed(input.value, "input") : {}) };
  }
  const controls = properties.map(([name, own], index) => control(name, own, `field${index}`, schema.required?.includes(name)));
  const read = async (elements) =>
    Object.fromEntries(await Promise.all(controls.map(async ({ name, read }) => [name, await read(elements)])));
  return { fields: h("div.fields", controls.map(({ view }) => view)), read };
}

const labelOf = (name, isRequired) => [name, !isRequired && h("span.quiet", " optional")];
const asText = (data) => (typeof data === "string" ? data : JSON.stringify(data));

function range({ minimum, maximum }) {
  if (minimum === undefined) return maximum === undefined ? "" : `At most ${maximum}.`;
  return maximum === undefined ? `At least ${minimum}.` : `From ${minimum} to ${maximum}.`;
}

function control(name, schema, id, isRequired) {
  const label = labelOf(schema.title ?? name, isRequired);
  const placeholder = asText(schema.default) ?? "";
  const props = { name: id, placeholder, required: isRequired && schema.default === undefined };
  const made = (view, convert, note) => ({
    name,
    view: field(label, view, [schema.description, note].filter(Boolean).join(" ")),
    read: (elements) => (elements[id].value === "" ? undefined : convert(elements[id].value)),
  });
  const types = [schema.type].flat().filter((type) => type !== "null");
  const type = types.length === 1 && types[0];
  const choices = schema.enum ?? (type === "boolean" && [true, false]);
  if (choices) {
    const option = (choice, value) => h("option", { value }, asText(choice));
    const unset = h("option", { value: "" }, placeholder && `${placeholder} (default)`);
    return made(h("select", props, unset, choices.map(option)), (index) => choices[index]);
  }
  if (["file", "directory"].includes(schema.format)) return { name, ...chooser(label, schema, id) };
  if (type === "string") return made(h("textarea", { ...props, rows: 1 }), String);
  if (type === "integer" || type === "number") return made(h("input", props), (text) => typed(text, name, "a number"), range(schema));
  return made(h("textarea.mono", { ...props, rows: 1 }), (text) => typed(text, name), `JSON${type ? ` ${type}` : ""}.`);
}

function chooser(label, { format: kind, description }, id) {
  const isFolder = kind === "directory";
  const view = h("div.fields",
    field(label, h("input", { type: "file", name: id, webkitdirectory: isFolder }), description),
    field(h("span.quiet", "or its URI"), h("input.mono", { name: `${id}uri`, placeholder: "tercet://roots/NAME/PATH" })));
  async function read(elements) {
    const chosen = [...elements[id].files];
    if (!chosen.length) return elements[`${id}uri`].value.trim() || undefined;
    const [name, body] = isFolder ? [chosen[0].webkitRelativePath.split("/")[0], tar(chosen)] : [chosen[0].name, chosen[0]];
    return (await call(`files${search({ name, kind })}`, { method: "POST", body })).uri;
  }
  return { view, read };
}
