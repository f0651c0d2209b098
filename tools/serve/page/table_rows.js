import { rowLink } from './changes.js';
import { el, grid, revisionLink } from './dom.js';
import { boundsOf } from './finder.js';
import { plain } from './json.js';
import { Pager } from './pager.js';
import { erasureWarning, floorOf } from './revisions.js';
import { Summary } from './summary.js';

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

/** The rows of a table at one revision. They never change under the reader. */
export class TableRows {
  /**
   * @param {Table} table
   * @param {URLSearchParams} params
   * @param {number} revision
   */
  constructor(table, params, revision) {
    const bounds = boundsOf(table, params);
    this.table = table;
    this.at = params.get('at');
    this.revision = revision;
    this.unchangedThrough = revision;
    this.hasChanged = false;
    this.path = ['tables', table.name, 'rows'];
    this.query = { at: revision, index: params.get('index'), ...bounds };
    this.fields = table.fields.filter(({ name }) => !table.key.includes(name));

    const titles = [table.key.join(' / '), 'Changed in', ...this.fields.map(({ name }) => name)];
    const isSearch = Object.values(bounds).flat().length > 0;
    this.summary = new Summary();
    this.body = el('tbody', '');
    this.card = el('div', { className: 'card', hidden: true }, grid(titles, this.body));
    this.empty = el('p', 'empty', isSearch ? 'Nothing matches.' : 'There are no rows.');
    this.pager = new Pager('More rows');
    this.warning = el('p', { className: 'warning', hidden: true });
    this.node = el('div', '', this.summary.node, this.warning, this.card, this.pager.node);
  }

  /** @param {Source} source */
  async load({ status, get }) {
    this.warning.textContent = erasureWarning(status, this.revision);
    this.warning.hidden = !this.warning.textContent;
    await this.pager.advance(async (cursor) => {
      /** @type {RowsPage} */
      const { rows, next } = await get(this.path, { ...this.query, times: true, cursor });
      this.body.append(...rows.map(({ key, row, modified }) => el('tr', '',
        el('td', '', rowLink(this.table.name, key, this.at)),
        el('td', '', revisionLink(modified)),
        ...this.fields.map((field) => cell(field, row)))));
      return { count: rows.length, next };
    });
    this.card.hidden = this.body.childElementCount === 0;
    if (this.card.hidden && !this.empty.parentNode) this.card.after(this.empty);
    this.summary.show(`As of revision ${this.revision}`, this.path, this.query);
  }

  /**
   * Whether the table may be different at a later revision.
   * @param {Source} source
   * @param {number} revision
   */
  async changesBy({ status, get }, revision) {
    const table = this.table.name;
    const after = this.unchangedThrough;
    if (this.hasChanged || revision <= after) return this.hasChanged;
    let changed = after < floorOf(status, table);
    let cursor = null;
    while (!changed) {
      /** @type {LogPage} */
      const page = await get(['log'], { table, after, to: revision, limit: 1, changes: 1, cursor });
      changed = page.transactions.length > 0;
      cursor = page.next;
      if (!cursor) break;
    }
    this.hasChanged = changed;
    this.unchangedThrough = revision;
    return changed;
  }
}
