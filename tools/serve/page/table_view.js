import { get } from './api.js';
import { rowLink } from './changes.js';
import { choiceControl, filterBar, revisionControls, textControl } from './controls.js';
import { el, grid, href, moreButton, problem, revisionLink } from './dom.js';
import { plain } from './json.js';

const longestCell = 200;

/**
 * @param {Table['fields'][0]} field
 * @param {Fields} row
 */
function cell(field, row) {
  if (field.secret) return el('td', '', el('span', 'secret', 'secret'));
  const value = Object.getOwnPropertyDescriptor(row, field.name);
  const text = value ? plain(value.value).slice(0, longestCell) : '';
  return el('td', { title: text }, text);
}

/**
 * @param {Table} table
 * @param {URLSearchParams} params
 * @param {number} revision
 */
async function rowsOf(table, params, revision) {
  const path = ['tables', table.name, 'rows'];
  const query = {
    at: revision, index: params.get('index'), prefix: params.get('prefix'), times: true,
  };
  const fields = table.fields.filter(({ name }) => !table.key.includes(name));
  const body = el('tbody', '');
  const addPage = async (/** @type {string | null} */ cursor) => {
    /** @type {RowsPage} */
    const page = await get(path, { ...query, cursor });
    body.append(...page.rows.map(({ key, row, modified }) => el('tr', '',
      el('td', '', rowLink(table.name, key, params.get('at'))),
      el('td', '', revisionLink(modified)),
      ...fields.map((field) => cell(field, row)))));
    return page.next;
  };
  const next = await addPage(null);
  if (body.childElementCount === 0) return el('p', 'empty', `No rows at revision ${revision}.`);
  const titles = [table.key.join(' / '), 'Changed in', ...fields.map(({ name }) => name)];
  return el('div', '', el('div', 'card', grid(titles, body)),
    moreButton('More rows', next, addPage));
}

/**
 * @param {URLSearchParams} params
 * @param {Status} status
 * @returns {Promise<View>}
 */
export async function tableView(params, status) {
  /** @type {Schema} */
  const present = await get(['schema']);
  const at = params.get('at');
  const name = params.get('name') || present.tables[0].name;
  let table = present.tables.find((each) => each.name === name);
  let { revision } = present;
  let content;
  try {
    /** @type {Schema} */
    const schema = at ? await get(['schema'], { at }) : present;
    revision = schema.revision;
    table = schema.tables.find((each) => each.name === name);
    content = table
      ? await rowsOf(table, params, revision)
      : el('p', 'empty', `There is no such table at revision ${revision}.`);
  } catch (error) {
    content = problem(error);
  }

  const indexes = table ? table.indexes.filter((index) => !index.secret) : [];
  const links = present.tables.map((each) => el('a', {
    className: each.name === name ? 'current' : '',
    href: href('table', { name: each.name, at }),
  }, each.name));
  return {
    title: name,
    node: el('div', 'with-sidebar', el('nav', 'sidebar', ...links), el('div', '',
      el('div', 'heading', el('h1', '', name), el('span', 'faint', `as of revision ${revision}`),
        el('a', { href: href('timeline', { table: name }) }, 'Changes to this table')),
      filterBar('table', { name },
        choiceControl('Order', 'index', params, 'Primary key', indexes.map((index) => index.name)),
        textControl('Beginning with', 'prefix', params, 'Anything'),
        ...revisionControls(params, status, name, revision)),
      content)),
  };
}
