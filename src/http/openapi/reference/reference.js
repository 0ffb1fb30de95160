// @ts-check
// Lays out the page from /openapi.json: a section for each tag, and a search over the calls.

import { operation } from "./operation.js";
import { fields } from "./schema.js";
import { element, folded, prose } from "./text.js";

/**
 * @typedef {object} Api
 * @property {{title: string, version: string, description: string}} info
 * @property {{name: string, description: string}[]} tags
 * @property {Record<string, Record<string, import("./operation.js").Operation>>} paths
 * @property {{schemas: import("./schema.js").Schemas, securitySchemes: Record<string, {description: string}>}} components
 */

const main = /** @type {HTMLElement} */ (document.querySelector("main"));
const nav = /** @type {HTMLElement} */ (document.querySelector("nav"));
const search = /** @type {HTMLInputElement} */ (document.querySelector("input"));

/** @type {(api: Api) => HTMLElement} */
function introduction({ info, components }) {
  const credentials = Object.values(components.securitySchemes).map((scheme) => `- ${scheme.description}`);
  return element(
    "section",
    {},
    element("h1", {}, `${info.title} API `, element("small", {}, info.version)),
    ...prose(info.description),
    folded({}, ["The fields of an error"], () => fields({ $ref: "#/components/schemas/Problem" }, components.schemas)),
    ...prose(`Send one of these as \`Authorization: Bearer …\`:\n\n${credentials.join("\n")}`),
  );
}

/** @type {(api: Api) => void} */
function show(api) {
  const calls = Object.entries(api.paths).flatMap(([path, methods]) =>
    Object.entries(methods).map(([method, about]) => {
      const call = { ...about, path, method: method.toUpperCase() };
      const errors = Object.values(call.responses).map((answer) => answer.description);
      const words = [method, path, call.operationId, call.summary, call.description, ...errors].join(" ").toLowerCase();
      return { tag: call.tags[0] ?? "Other", words, view: operation(call, api.components.schemas) };
    }),
  );
  const tags = new Set([...api.tags.map((tag) => tag.name), ...calls.map((call) => call.tag)]);
  const sections = [...tags].map((name) => {
    const id = name.replaceAll(" ", "-");
    const views = calls.filter((call) => call.tag === name).map((call) => call.view);
    const about = prose(api.tags.find((tag) => tag.name === name)?.description);
    const section = element(
      "section",
      { id },
      element("h2", {}, name),
      ...about,
      element("div", { class: "calls" }, ...views),
    );
    return { section, views, link: element("a", { href: `#${id}` }, name) };
  });
  const top = introduction(api);
  const nothing = element("p", { role: "status" });
  main.replaceChildren(top, ...sections.map(({ section }) => section), nothing);
  nav.replaceChildren(...sections.map(({ link }) => link));

  const filter = () => {
    const wanted = search.value.toLowerCase().split(/\s+/).filter(Boolean);
    for (const { words, view } of calls) view.hidden = !wanted.every((word) => words.includes(word));
    for (const { section, views, link } of sections) section.hidden = link.hidden = views.every((view) => view.hidden);
    top.hidden = wanted.length > 0;
    nothing.textContent = calls.every(({ view }) => view.hidden) ? "No call matches that." : "";
  };
  search.addEventListener("input", filter);
  filter();

  // The address names the call opened last, so that it can be shared.
  for (const { view } of calls)
    view.addEventListener("toggle", () => view.open && history.replaceState(null, "", `#${view.id}`));
  addEventListener("hashchange", reveal);
  reveal();
}

/** @type {() => void} */
function reveal() {
  const target = document.getElementById(location.hash.slice(1));
  if (target instanceof HTMLDetailsElement) target.open = true;
  target?.scrollIntoView();
}

fetch("openapi.json")
  .then((response) => response.json())
  .then(show)
  .catch((error) => main.replaceChildren(element("p", { role: "alert" }, `Cannot show openapi.json: ${error}`)));
