import { transactionItem } from './changes.js';
import { el, redraw } from './dom.js';
import { Pager } from './pager.js';
import { floorOf, revisionAfter, revisionThrough } from './revisions.js';
import { Summary } from './summary.js';

const limit = 25;
// Past this many, new transactions replace the list instead of growing it.
const mostKept = 500;
// Past this many pixels of scrolling, someone is reading, and nothing may move.
const topOfPage = 100;
const presentation = { reverse: true, diff: true, times: true, limit };

/**
 * @typedef {object} LogOptions
 * @property {string[]} path
 * @property {Query} filter
 * @property {string | null} table The one table that it is about, if there is one.
 * @property {string} empty What to say if it has no transaction.
 * @property {string | null} [after] As it was typed.
 * @property {string | null} [to] As it was typed.
 * @property {number} [changes] How many to list of each transaction.
 * @property {() => boolean} [isPaused]
 */

/** Transactions from the log or from a row's history, newest first. It is a Content. */
export class LiveLog {
  /** @param {LogOptions} options */
  constructor(options) {
    this.options = options;
    this.summary = new Summary();
    this.list = el('ol', 'timeline');
    this.notes = el('div', '');
    this.pager = new Pager('Look further back');
    this.node = el('div', '', this.summary.node, this.list, this.pager.node, this.notes);
    /**
     * The pager walks down from `first` to `after`, and what is newer is listed through `newest`.
     * @type {{after: number, first: number, newest: number} | undefined}
     */
    this.range = undefined;
    this.hasNews = false;
    /** @type {number | undefined} Where a row's history begins because its past was erased. */
    this.erasedBefore = undefined;
  }

  /** @param {Source} source */
  async update(source) {
    const { status } = source;
    const { path, filter, isPaused } = this.options;
    const to = Math.min(await revisionThrough(source, this.options.to || null), status.revision);
    const after = Math.min(await revisionAfter(source, this.options.after || null), to);

    // A start in the future moves with each commit, and passes over all that is listed.
    if (!this.range || after > this.range.newest) this.restart(after, to);
    const holdsStill = window.scrollY > topOfPage || Boolean(isPaused && isPaused());
    if (!(holdsStill && this.hasNews)) await this.addNewer(source, after, to, holdsStill);
    this.removeExpired(status);
    const range = await this.addOlder(source);

    const start = Math.max(range.after, floorOf(status, this.options.table));
    this.summary.show(
      start < range.newest ? `Revisions ${start + 1} to ${range.newest}` : 'No revisions',
      path, { ...filter, ...this.bounds(status, range.after, range.newest) });
    return this.hasNews ? 'There are newer transactions.' : undefined;
  }

  /**
   * @param {number} after
   * @param {number} to
   */
  restart(after, to) {
    const pager = new Pager('Look further back');
    this.pager.node.replaceWith(pager.node);
    this.pager = pager;
    this.list.replaceChildren();
    redraw(this.notes, [], () => []);
    this.range = { after, first: to, newest: to };
    this.hasNews = false;
  }

  /** @param {Floors} floors */
  removeExpired({ table_floors: tableFloors }) {
    const expired = tableFloors.find(({ table }) => table === this.options.table);
    if (!expired) return;
    for (const item of [...this.list.children]) {
      if (Number(item.getAttribute('data-revision')) <= expired.floor) item.remove();
    }
  }

  /**
   * A start that is no longer kept is left out, so that the server starts with what is.
   * @param {Status} status
   * @param {number} after
   * @param {number} to
   */
  bounds(status, after, to) {
    return { after: after > floorOf(status, this.options.table) ? after : null, to };
  }

  /**
   * @param {Source} source
   * @param {number} after
   * @param {number} to
   * @param {string | null} cursor
   * @returns {Promise<LogPage>}
   */
  read({ status, get }, after, to, cursor) {
    const { path, filter, changes } = this.options;
    return get(path,
      { ...filter, ...this.bounds(status, after, to), ...presentation, changes, cursor });
  }

  /**
   * @param {Source} source
   * @param {number} after
   * @param {number} to
   * @param {boolean} holdsStill
   */
  async addNewer(source, after, to, holdsStill) {
    const { range } = this;
    if (!range || to <= range.newest) return;
    /** @type {Transaction[]} */
    const found = [];
    let cursor = null;
    do {
      /** @type {LogPage} */
      const page = await this.read(source, range.newest, to, cursor);
      found.push(...page.transactions);
      cursor = page.next;
    } while (cursor && found.length < limit);

    this.hasNews = holdsStill && found.length > 0;
    if (this.hasNews) return;
    const isLong = found.length > 0 && this.list.childElementCount > mostKept;
    const hasGap = cursor || floorOf(source.status, this.options.table) > range.newest;
    if (!holdsStill && (isLong || hasGap)) return this.restart(after, to);
    const items = found.map(transactionItem);
    items.forEach((item) => item.classList.add('fresh'));
    this.list.prepend(...items);
    range.newest = to;
  }

  /** @param {Source} source */
  async addOlder(source) {
    const range = /** @type {NonNullable<LiveLog['range']>} */ (this.range);
    /** @type {Floors} */
    let floors = source.status;
    await this.pager.advance(async (cursor) => {
      const page = await this.read(source, range.after, range.first, cursor);
      this.list.append(...page.transactions.map(transactionItem));
      const cut = page.transactions.find(({ changes }) => changes.some(({ erased }) => erased));
      if (cut && this.options.filter.key) this.erasedBefore = cut.revision;
      floors = page;
      return { count: page.transactions.length, next: page.next };
    });
    this.showNotes(floors);
    return range;
  }

  /**
   * Says why the list ends where it does.
   * @param {Floors} floors
   */
  showNotes({ floor, table_floors: tableFloors }) {
    const notes = tableFloors
      .filter(({ table }) => table === (this.options.table || table))
      .map((each) => `The changes to ${each.table} have expired through revision ${each.floor}.`);
    if (floor > 0) notes.push(`The log is trimmed through revision ${floor}.`);
    if (this.erasedBefore) {
      notes.push(`This row's history before revision ${this.erasedBefore} was erased.`);
    }
    const isEmpty = this.pager.ended && this.list.childElementCount === 0;
    redraw(this.notes, [isEmpty, notes], () => [
      isEmpty && el('p', 'empty', this.options.empty),
      ...notes.map((note) => el('p', 'note', note)),
    ]);
  }
}
