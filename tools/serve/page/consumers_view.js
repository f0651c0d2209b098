import { askForUpdate, counted, el, grid, redraw, revisionLink } from './dom.js';
import { timeLabel } from './times.js';

/** A list that is read anew at each update, for as many pages as someone has asked to see. */
class Pages {
  /** @param {string} label */
  constructor(label) {
    this.count = 1;
    const button = el('button', { type: 'button' }, label);
    this.node = el('div', { className: 'more', hidden: true }, button);
    button.onclick = () => {
      this.count += 1;
      askForUpdate(button);
    };
  }

  /**
   * @template {Paged} Page
   * @param {Page} first
   * @param {(cursor: string) => Promise<Page>} readPage
   */
  async read(first, readPage) {
    const pages = [first];
    let { next } = first;
    while (next && pages.length < this.count) {
      const page = await readPage(next);
      pages.push(page);
      next = page.next;
    }
    this.node.hidden = !next;
    return pages;
  }
}

/**
 * What to say instead of the time of the next retry, if that would mislead.
 * @param {Failure} failure
 * @param {boolean} isActive
 */
function retryWords({ next_retry: time }, isActive) {
  if (!time) return 'never';
  if (!isActive) return 'once it runs again';
  return Date.parse(time) <= Date.now() ? 'due now' : '';
}

const titles = ['Key', 'Last error', 'Attempts', 'Since', 'Next retry'];

/**
 * @param {Failure} failure
 * @param {string} retry
 */
function failureLine(failure, retry) {
  const cells = [
    el('td', '', failure.key),
    el('td', 'error', failure.error),
    el('td', '', String(failure.attempts)),
    el('td', '', failure.since > 0 ? revisionLink(failure.since) : 'its start'),
    el('td', 'retry', retry || timeLabel(failure.next_retry || '')),
  ];
  // A narrow screen has no row of titles.
  for (const place of [2, 3, 4]) cells[place].dataset.title = titles[place];
  return el('tr', '', ...cells);
}

/** @param {Consumer} consumer */
function badges(consumer) {
  const failing = consumer.failure_count;
  return [
    el('strong', '', consumer.name),
    el('span', 'faint', consumer.kind),
    consumer.active ? el('span', 'badge insert', 'active') : el('span', 'badge', 'stopped'),
    consumer.in_snapshot && el('span', 'badge update', 'in its snapshot'),
    consumer.trimmed && el('span', 'badge delete', 'trimmed'),
    failing > 0 && el('span', 'badge delete', counted(failing, 'failing key')),
  ];
}

/** @param {Consumer} consumer */
function progress({ revision, lag }) {
  return [
    el('span', '', `At revision ${revision}`),
    el('progress', lag > 0 ? { max: revision + lag, value: revision } : { value: 1 }),
    el('span', lag > 0 ? 'lag' : 'faint',
      lag > 0 ? `${counted(lag, 'revision')} behind` : 'up to date'),
  ];
}

/** It outlives updates, and so do its pages of failures and how far they are scrolled. */
class ConsumerCard {
  constructor() {
    this.header = el('header', '');
    this.position = el('div', 'position');
    this.body = el('tbody', '');
    this.pages = new Pages('More failures');
    this.failures = el('div', '', grid(titles, this.body), this.pages.node);
    this.node = el('article', 'card consumer', this.header, this.position, this.failures);
  }

  /**
   * @param {Consumer} consumer
   * @param {Get} get
   */
  async update(consumer, get) {
    const pages =
      await this.pages.read(consumer, (cursor) => get(['consumers', consumer.name], { cursor }));
    const failures = pages.flatMap((page) => page.failures);
    const retries = failures.map((failure) => retryWords(failure, consumer.active));
    const state = { ...consumer, failures: undefined };
    redraw(this.header, state, () => badges(consumer));
    redraw(this.position, state, () => progress(consumer));
    redraw(this.body, [failures, retries],
      () => failures.map((failure, place) => failureLine(failure, retries[place])));
    this.failures.hidden = failures.length === 0;
  }
}

/** @returns {Content} */
function consumersContent() {
  const list = el('div', '', el('div', 'more', 'Loading…'));
  const pages = new Pages('More consumers');
  /** @type {Map<string, ConsumerCard>} */
  const cards = new Map();
  return {
    node: el('div', '', list, pages.node),
    async update({ get }) {
      /** @type {(Paged & {consumers: Consumer[]})[]} */
      const read =
        await pages.read(await get(['consumers']), (cursor) => get(['consumers'], { cursor }));
      const consumers = read.flatMap((page) => page.consumers);
      /** @type {HTMLElement[]} */
      const nodes = [];
      for (const consumer of consumers) {
        const card = cards.get(consumer.name) || new ConsumerCard();
        cards.set(consumer.name, card);
        await card.update(consumer, get);
        nodes.push(card.node);
      }
      redraw(list, consumers.map(({ name }) => name), () =>
        (nodes.length > 0 ? nodes : [el('p', 'empty', 'No consumer has stored a position.')]));
    },
  };
}

/** @returns {View} */
export function consumersView() {
  const outlet = el('div', '');
  return {
    title: 'Consumers',
    node: el('div', 'column', el('div', 'heading', el('h1', '', 'Consumers')), outlet),
    outlet,
    content: consumersContent,
  };
}
