import { askForUpdate, counted, el } from './dom.js';

/** The end of a list: it reads the first page, and a further one whenever its button is clicked. */
export class Pager {
  /** @param {string} label */
  constructor(label) {
    /** @type {string | null} */
    this.cursor = null;
    this.wanted = true;
    this.emptyPages = 0;
    this.button = el('button', { type: 'button', hidden: true }, label);
    this.progress = el('div', 'searching', 'Loading…');
    this.node = el('div', 'more', this.button, this.progress);
    this.button.onclick = () => {
      this.wanted = true;
      this.progress.textContent = 'Loading…';
      askForUpdate(this.node);
    };
  }

  /** Whether the list is complete. Only then does an empty one mean that nothing matches. */
  get ended() {
    return !this.wanted && !this.cursor;
  }

  /**
   * If a page is wanted, reads on until one has items or there is no other.
   * @param {(cursor: string | null) => Promise<Paged & {count: number}>} addPage
   */
  async advance(addPage) {
    while (this.wanted) {
      const { count, next } = await addPage(this.cursor);
      this.cursor = next;
      this.wanted = count === 0 && next !== null;
      this.emptyPages = this.wanted ? this.emptyPages + 1 : 0;
      this.progress.textContent =
        this.wanted ? `Searching… no match in ${counted(this.emptyPages, 'page')} so far.` : '';
      this.button.hidden = this.wanted || !next;
    }
  }
}
