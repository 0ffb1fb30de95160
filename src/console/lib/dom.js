// Builds and updates elements. Strings only ever become text nodes or attribute values.

/** @typedef {Record<string, string | number | boolean | null | undefined | ((event: any) => unknown)>} Attributes */

/** @param {Content} content @returns {Node[]} */
function nodes(content) {
  if (Array.isArray(content)) return content.flatMap(nodes);
  if (!content) return [];
  return [typeof content === "string" ? document.createTextNode(content) : content];
}

/** @template {Element} E @param {E} element @param {Attributes} attributes @param {Content} content */
function fill(element, attributes, content) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") Reflect.set(element, name, value);
    else if (value === true) element.setAttribute(name, "");
    else if (value !== false && value != null) element.setAttribute(name, String(value));
  }
  for (const node of nodes(content)) element.append(node);
  return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag @param {Attributes} [attributes] @param {Content[]} content
 */
export function h(tag, attributes = {}, ...content) {
  return fill(document.createElement(tag), attributes, content);
}

/**
 * @template {keyof SVGElementTagNameMap} Tag
 * @param {Tag} tag @param {Attributes} [attributes] @param {Content[]} content
 */
export function svg(tag, attributes = {}, ...content) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, content);
}

export function focusHeading() {
  document.querySelector("h1")?.focus({ preventScroll: true });
}

/**
 * Gives `parent` this content, changing only what differs, so that focus and selection outlast a
 * live update. An element is kept only for one with the same tag and `data-key`. Of its handlers,
 * `onclick` is carried over, so form controls belong outside what is patched.
 * @param {Element} parent @param {Content[]} content
 */
export function patch(parent, ...content) {
  const hadFocus = parent.contains(document.activeElement);
  patchChildren(parent, nodes(content));
  if (hadFocus && document.activeElement === document.body) focusHeading();
}

/** @param {Node} node */
const identity = (node) => `${node.nodeName} ${node instanceof Element ? node.getAttribute("data-key") : ""}`;

/** @param {Element} parent @param {Node[]} wanted */
function patchChildren(parent, wanted) {
  const kept = new Set(wanted.map(identity));
  for (const child of [...parent.childNodes]) if (!kept.has(identity(child))) child.remove();
  let current = parent.firstChild;
  for (const node of wanted) {
    if (current && identity(current) === identity(node)) {
      if (current !== node) patchNode(current, node);
      current = current.nextSibling;
    } else {
      parent.insertBefore(node, current);
    }
  }
  while (current) {
    const extra = current;
    current = current.nextSibling;
    extra.remove();
  }
}

/** @param {Node} old @param {Node} fresh */
function patchNode(old, fresh) {
  if (!(old instanceof Element && fresh instanceof Element)) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
    return;
  }
  for (const name of old.getAttributeNames()) if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  for (const { name, value } of fresh.attributes) if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  if (old instanceof HTMLElement && fresh instanceof HTMLElement) old.onclick = fresh.onclick;
  patchChildren(old, [...fresh.childNodes]);
}
