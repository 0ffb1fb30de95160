// @ts-check
// Makes elements. Text only ever becomes text nodes.

/** @typedef {Node | string | false | undefined} Child */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, string>} attributes
 * @param {Child[]} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function element(tag, attributes, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  for (const child of children) if (child) made.append(child);
  return made;
}

/**
 * A line in which backticks mark code.
 * @param {string} text
 * @returns {Child[]}
 */
export function line(text) {
  return text.split("`").map((part, index) => (index % 2 ? element("code", {}, part) : part));
}

/**
 * The Markdown that descriptions use: paragraphs, lists and code.
 * @param {string} [text]
 * @returns {HTMLElement[]}
 */
export function prose(text = "") {
  const item = (/** @type {string} */ entry) => element("li", {}, ...line(entry));
  return text
    .split("\n\n")
    .filter(Boolean)
    .map((block) =>
      block.startsWith("- ")
        ? element("ul", {}, ...block.slice(2).split("\n- ").map(item))
        : element("p", {}, ...line(block)),
    );
}

/**
 * A disclosure whose content is made when it is first opened.
 * @param {Record<string, string>} attributes
 * @param {Child[]} summary
 * @param {() => Node} content
 * @returns {HTMLDetailsElement}
 */
export function folded(attributes, summary, content) {
  const details = element("details", attributes, element("summary", {}, ...summary));
  details.addEventListener("toggle", () => details.append(content()), { once: true });
  return details;
}
