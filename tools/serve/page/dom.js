import { queryText } from './api.js';

/** @typedef {Node | string | false | null | undefined} Child */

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

/** @param {string} time As the server gives it. */
export function timeLabel(time) {
  return el('time', { dateTime: time, title: time }, `${time.slice(0, 19).replace('T', ' ')} UTC`);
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
 * A button that adds the following pages of a list, for as long as there are any.
 * @param {string} label
 * @param {string | null} next
 * @param {(cursor: string) => Promise<string | null>} addPage Returns the next cursor.
 */
export function moreButton(label, next, addPage) {
  const button = el('button', { type: 'button' }, label);
  const node = el('div', { className: 'more', hidden: !next }, button);
  let cursor = next;
  button.onclick = async () => {
    button.disabled = true;
    try {
      if (cursor) cursor = await addPage(cursor);
      node.replaceChildren(button);
      node.hidden = !cursor;
    } catch (error) {
      node.replaceChildren(problem(error), button);
    }
    button.disabled = false;
  };
  return node;
}
