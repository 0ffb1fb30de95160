// @ts-check
// Shows JSON Schemas as lists of fields.

import { element, folded, prose } from "./text.js";

/**
 * @typedef {object} Schema
 * @property {string} [$ref]
 * @property {string | string[]} [type]
 * @property {string} [format]
 * @property {string} [description]
 * @property {string[]} [enum]
 * @property {Schema[]} [oneOf]
 * @property {Schema} [items]
 * @property {Record<string, Schema>} [properties]
 * @property {string[]} [required]
 * @property {boolean | Schema} [additionalProperties]
 * @property {unknown[]} [examples]
 * @property {number} [minimum]
 * @property {number} [maximum]
 * @property {number} [minLength]
 * @property {number} [maxLength]
 * @property {number} [minItems]
 * @property {number} [maxItems]
 */
/** @typedef {Record<string, Schema>} Schemas */

/** @type {(schema: Schema) => string | undefined} */
const nameOf = (schema) => schema.$ref?.split("/").pop();

/** @type {(schema: Schema, schemas: Schemas) => Schema} */
export const resolve = (schema, schemas) => ({ ...schema, ...schemas[nameOf(schema) ?? ""] });

/** @type {(schema: Schema, schemas: Schemas) => string} */
function kind(schema, schemas) {
  const { enum: values, oneOf, items, format, type = "any JSON" } = resolve(schema, schemas);
  if (values) return values.join(" | ");
  if (oneOf) return oneOf.map((choice) => kind(choice, schemas)).join(" or ");
  const named = (/** @type {string} */ name) =>
    name === "array" && items
      ? `list of ${kind(items, schemas)}`
      : name === "string" && format === "date-time"
        ? "time"
        : name;
  return nameOf(schema) ?? [type].flat().map(named).join(" or ");
}

/** @type {(schema: Schema) => string} */
function bounds(schema) {
  const most = schema.maximum ?? schema.maxLength ?? schema.maxItems;
  if (most === undefined) return "";
  const least = schema.minimum ?? schema.minLength ?? schema.minItems ?? 0;
  const unit = schema.maxLength ? " characters" : schema.maxItems ? " entries" : "";
  return `, ${least.toLocaleString("en")} to ${most.toLocaleString("en")}${unit}`;
}

/**
 * The object, if any, that a field holds, or holds a list of.
 * @type {(schema: Schema, schemas: Schemas) => Schema | undefined}
 */
function inner(schema, schemas) {
  const { properties, items, oneOf = [] } = resolve(schema, schemas);
  return properties
    ? schema
    : [items ?? [], oneOf]
        .flat()
        .map((part) => inner(part, schemas))
        .find(Boolean);
}

/** @type {(name: string, required: boolean, schema: Schema, schemas: Schemas) => HTMLElement} */
export function field(name, required, schema, schemas) {
  const nested = inner(schema, schemas);
  return element(
    "li",
    {},
    element("code", { class: "name" }, name),
    element("span", { class: "kind" }, kind(schema, schemas) + bounds(schema)),
    required && element("span", { class: "required" }, "required"),
    ...prose(schema.description ?? schema.oneOf?.find((choice) => choice.description)?.description),
    nested && folded({}, ["Its fields"], () => fields(nested, schemas)),
  );
}

/** @type {(schema: Schema, schemas: Schemas) => HTMLElement} */
export function fields(schema, schemas) {
  const { properties = {}, required = [], additionalProperties } = resolve(schema, schemas);
  // Only requests refuse unknown fields. In an answer, "required" would be on nearly every line.
  const isRequest = additionalProperties === false;
  const rows = Object.entries(properties).map(([name, part]) =>
    field(name, isRequest && required.includes(name), part, schemas),
  );
  return element("ul", { class: "fields" }, ...rows);
}
