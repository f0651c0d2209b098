import { get } from './api.js';
import { transactionItem } from './changes.js';
import { el, moreButton } from './dom.js';

const limit = 25;
// Past this many, new transactions replace the list instead of growing it.
const mostKept = 500;

/** Transactions from the log or from a row's history, newest first. */
export class LiveLog {
  /**
   * @param {string[]} path
   * @param {Query} filter
   */
  constructor(path, filter) {
    this.path = path;
    this.query = { ...filter, reverse: true, diff: true, times: true, limit };
    this.node = el('div', '');
    this.list = el('ol', 'timeline');
    this.notes = el('div', '');
    this.newest = 0;
  }

  async load() {
    /** @type {LogPage} */
    const page = await get(this.path, this.query);
    const list = el('ol', 'timeline', ...page.transactions.map(transactionItem));
    const older = moreButton('Look further back', page.next, async (cursor) => {
      /** @type {LogPage} */
      const earlier = await get(this.path, { ...this.query, cursor });
      list.append(...earlier.transactions.map(transactionItem));
      return earlier.next;
    });
    this.list = list;
    this.newest = page.revision;
    this.node.replaceChildren(list, el('p', 'empty', 'No transactions found.'), older, this.notes);
    this.showFloors(page);
  }

  /** @param {Floors} floors */
  showFloors(floors) {
    const notes = floors.table_floors.map(({ table, floor }) =>
      `The changes to ${table} have expired through revision ${floor}.`);
    if (floors.floor > 0) notes.push(`The log is trimmed through revision ${floors.floor}.`);
    this.notes.replaceChildren(...notes.map((note) => el('p', 'note', note)));
  }

  /**
   * Adds what is new, unless that would move what someone has scrolled to.
   * @param {Status} status
   */
  async refresh(status) {
    if (status.revision === this.newest || window.scrollY > 100) return;
    const floor = Math.max(status.floor, ...status.table_floors.map((each) => each.floor));
    const canAdd = floor <= this.newest && this.newest < status.revision;
    if (!canAdd || this.list.childElementCount > mostKept) return this.load();
    /** @type {LogPage} */
    const page = await get(this.path, { ...this.query, after: this.newest });
    // After an erasure, the list may show values that are gone.
    if (page.next || page.transactions.some(({ forgot }) => forgot)) return this.load();
    const items = page.transactions.map(transactionItem);
    items.forEach((item) => item.classList.add('fresh'));
    this.list.prepend(...items);
    this.newest = page.revision;
    this.showFloors(page);
  }
}
