// @ts-check
// Shows one call: what it takes, what it answers, and an example of each.

import { field, fields, resolve } from "./schema.js";
import { element, folded, prose } from "./text.js";

/** @typedef {import("./schema.js").Schema} Schema */
/** @typedef {import("./schema.js").Schemas} Schemas */
/** @typedef {Record<string, {schema: Schema, example?: unknown}>} Content */
/** @typedef {{name: string, in: string, required: boolean, description?: string, schema: Schema, example?: string}} Parameter */
/** @typedef {{description: string, content?: Content}} Answer */
/**
 * @typedef {object} Operation
 * @property {string} operationId
 * @property {string} summary
 * @property {string} description
 * @property {string[]} tags
 * @property {Record<string, string[]>[]} [security]
 * @property {Parameter[]} [parameters]
 * @property {{content: Content}} [requestBody]
 * @property {Record<string, Answer>} responses
 */
/** @typedef {Operation & {method: string, path: string}} Call */

/** @type {(text: string) => string} */
const quoted = (text) => `'${text.replaceAll("'", "'\\''")}'`;

/** @type {(value: unknown) => string} */
const shown = (value) => (typeof value === "string" ? value : JSON.stringify(value, null, 2));

/** @type {(title: string, text: string) => HTMLElement} */
const sample = (title, text) =>
  element("figure", {}, element("figcaption", {}, title), element("pre", { tabindex: "0" }, text));

/** @type {(call: Call) => string} */
function curl({ method, path, security = [], parameters = [], requestBody }) {
  const filled = path.replace(
    /\{(\w+)\}/g,
    (whole, name) => parameters.find((one) => one.name === name)?.example ?? whole,
  );
  const parts = [`curl${method === "GET" ? "" : ` -X ${method}`} ${new URL(`.${filled}`, location.href)}`];
  if (security[0]) parts.push(`-H "Authorization: Bearer ${"apiKey" in security[0] ? "$KEY" : "$TOKEN"}"`);
  for (const { name, in: place, required, example } of parameters) {
    if (place === "header" && required) parts.push(`-H ${quoted(`${name}: ${example}`)}`);
  }
  const body = Object.values(requestBody?.content ?? {})[0]?.example;
  if (body !== undefined) parts.push(`${typeof body === "string" ? "--data-binary" : "-d"} ${quoted(shown(body))}`);
  return parts.join(" \\\n  ");
}

/** @type {(call: Call, schemas: Schemas) => HTMLElement} */
function details(call, schemas) {
  const facts = element("div", {}, ...prose(call.description));
  const samples = element("div", { class: "samples" }, sample("Request", curl(call)));
  const heading = (/** @type {string} */ text) => element("h3", {}, text);

  for (const [place, title] of Object.entries({ path: "Path", query: "Query", header: "Headers" })) {
    const rows = (call.parameters ?? [])
      .filter((parameter) => parameter.in === place)
      .map(({ name, required, schema, description }) => field(name, required, { ...schema, description }, schemas));
    if (rows.length) facts.append(heading(title), element("ul", { class: "fields" }, ...rows));
  }
  for (const { schema } of Object.values(call.requestBody?.content ?? {})) {
    const rows = fields(schema, schemas);
    if (rows.childElementCount) facts.append(heading("Body"), rows);
  }

  const outcomes = element("dl", {});
  for (const [status, { description, content = {} }] of Object.entries(call.responses)) {
    const isError = Number(status) >= 400;
    const about = element("dd", {}, ...prose(description));
    outcomes.append(element("dt", { class: isError ? "error" : "success" }, status), about);
    const [mediaType, answer] = Object.entries(content)[0] ?? [];
    if (isError || !answer) continue;
    const { properties, examples } = resolve(answer.schema, schemas);
    about.append(
      properties ? folded({}, ["Its fields"], () => fields(answer.schema, schemas)) : element("code", {}, mediaType),
    );
    const example = answer.example ?? examples?.[0];
    if (example !== undefined && samples.childElementCount === 1)
      samples.append(sample(`Answer ${status}`, shown(example)));
  }
  facts.append(heading("Answers"), outcomes);
  return element("div", { class: "details" }, facts, samples);
}

/** @type {(call: Call, schemas: Schemas) => HTMLDetailsElement} */
export function operation(call, schemas) {
  const summary = [
    element("span", { class: `method ${call.method.toLowerCase()}` }, call.method),
    element("code", {}, call.path),
    element("span", { class: "purpose" }, call.summary),
  ];
  return folded({ class: "call", id: call.operationId }, summary, () => details(call, schemas));
}
