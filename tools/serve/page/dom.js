import { queryText } from './api.js';

/** @typedef {Node | string | false | null | undefined} Child */

/** @type {WeakMap<HTMLElement, string>} What redraw() last drew in each element. */
const subjects = new WeakMap();

/**
 * Makes an element. All that the page shows goes through here, and a string is only ever text.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string | Partial<HTMLElementTagNameMap[Tag]>} properties Or just its classes.
 * @param {...Child} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function el(tag, properties, ...children) {
  const node = document.createElement(tag);
  Object.assign(node, typeof properties === 'string' ? { className: properties } : properties);
  for (const child of children) if (child) node.append(child);
  return node;
}

/**
 * @param {string} view
 * @param {Query} query
 */
export function href(view, query) {
  return `#/${view}${queryText(query)}`;
}

/**
 * @param {number} revision
 * @param {string} [text]
 */
export function revisionLink(revision, text = String(revision)) {
  return el('a', { className: 'revision', href: href('transaction', { revision }) }, text);
}

/**
 * @param {number} count
 * @param {string} noun
 */
export function counted(count, noun) {
  return `${count.toLocaleString('en')} ${noun}${count === 1 ? '' : 's'}`;
}

/** @param {unknown} error */
export function problem(error) {
  const node = el('p', 'problem', error instanceof Error ? error.message : String(error));
  node.setAttribute('role', 'alert');
  return node;
}

/**
 * @param {string[]} titles
 * @param {HTMLElement} body
 */
export function grid(titles, body) {
  const head = el('tr', '', ...titles.map((title) => el('th', '', title)));
  return el('div', 'scroller', el('table', 'grid', el('thead', '', head), body));
}

/**
 * Gives an element new children only if what they stand for has changed. Replacing them needlessly
 * would take away a selection, the focus or a click.
 * @param {HTMLElement} node
 * @param {unknown} subject Compared as JSON.
 * @param {() => Child[]} build
 */
export function redraw(node, subject, build) {
  const text = JSON.stringify(subject);
  if (subjects.get(node) === text) return;
  const children = build();
  subjects.set(node, text);
  node.replaceChildren();
  for (const child of children) if (child) node.append(child);
}

/**
 * Asks for the content around `node` to be updated now, rather than within a second.
 * @param {HTMLElement} node
 */
export function askForUpdate(node) {
  node.dispatchEvent(new Event('outdated', { bubbles: true }));
}
