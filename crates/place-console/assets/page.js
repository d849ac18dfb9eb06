// DOM helpers for the other scripts.

/**
 * Returns the element that matches `selector`, and throws if there is none of the given `type`.
 * @template {Element} T
 * @param {string} selector
 * @param {new () => T} type
 * @param {ParentNode} parent
 * @returns {T}
 */
export function getRequiredElement(selector, type, parent = document) {
  const element = parent.querySelector(selector);
  if (!(element instanceof type)) throw new Error(`no ${type.name} matches the selector ${selector}`);
  return element;
}

/** @param {string} html */
export function parseHtml(html) {
  return new DOMParser().parseFromString(html, "text/html");
}

/**
 * Returns the alert text of an error `page`, or else its title.
 * @param {Document} page
 */
export function getErrorMessage(page) {
  return page.querySelector("[role=alert]")?.textContent ?? page.title;
}
