import { consumersView } from './consumers_view.js';
import { el } from './dom.js';
import { rowView } from './row_view.js';
import { tableView } from './table_view.js';
import { timelineView } from './timeline_view.js';
import { transactionView } from './transaction_view.js';
import { Visit } from './visit.js';

/**
 * @typedef {object} Route
 * @property {string} section
 * @property {string[]} subject The parameters that say what the view is of. Others are filters.
 * @property {(params: URLSearchParams) => View} build
 */

/** @type {Map<string, Route>} */
const routes = new Map([
  ['timeline', { section: 'timeline', subject: [], build: timelineView }],
  ['transaction', { section: 'timeline', subject: ['revision'], build: transactionView }],
  ['table', { section: 'table', subject: ['name'], build: tableView }],
  ['row', { section: 'table', subject: ['table', 'key'], build: rowView }],
  ['consumers', { section: 'consumers', subject: [], build: consumersView }],
]);

/** @type {Route} */
const nowhere = {
  section: '',
  subject: [],
  build() {
    const node = el('div', '');
    const update = () => Promise.reject(new Error('There is no such page.'));
    return { title: 'Error', node, outlet: node, content: () => ({ node: el('div', ''), update }) };
  },
};

// Back and Forward find this many entries as they were left.
const mostVisits = 10;

function readAddress() {
  const [, name, query] = /^#?\/?([^?]*)(.*)$/.exec(location.hash) || [];
  return { name: name || 'timeline', params: new URLSearchParams(query) };
}

/** Shows what the address names. */
export class Router {
  /** @param {HTMLElement} main */
  constructor(main) {
    this.main = main;
    /** @type {Map<number, {subject: string, visit: Visit}>} By the state of the history's entry. */
    this.visits = new Map();
    /** @type {{subject: string, visit: Visit} | undefined} */
    this.current = undefined;
    history.scrollRestoration = 'manual';
  }

  get visit() {
    return this.current && this.current.visit;
  }

  /** @param {boolean} fillsForm False if the form gave the address: someone may still be typing. */
  open(fillsForm = true) {
    const { name, params } = readAddress();
    const route = routes.get(name) || nowhere;
    const subject = JSON.stringify([name, ...route.subject.map((each) => params.getAll(each))]);
    const last = this.current;
    if (last) last.visit.leave();
    if (history.state === null) history.replaceState(Math.random(), '');
    this.current = this.visits.get(history.state) || {
      subject,
      visit: new Visit(
        last && last.subject === subject ? last.visit.view : route.build(params), params),
    };
    this.visits.delete(history.state);
    this.visits.set(history.state, this.current);
    if (this.visits.size > mostVisits) this.visits.delete(this.visits.keys().next().value);

    const { view } = this.current.visit;
    if (view.node.parentNode !== this.main) this.main.replaceChildren(view.node);
    if (fillsForm && view.fill) view.fill(params);
    this.current.visit.enter();
    document.title = `${view.title} · wakedb`;
    for (const link of document.querySelectorAll('[data-section]')) {
      link.classList.toggle('current', link.getAttribute('data-section') === route.section);
    }
  }

  /** @param {FilterChange} change */
  filter({ values, amends }) {
    const { name, params } = readAddress();
    const before = params.toString();
    for (const [parameter, value] of values) {
      if (value) params.set(parameter, value);
      else params.delete(parameter);
    }
    const query = params.toString();
    if (query === before) return;
    history[amends ? 'replaceState' : 'pushState'](null, '', `#/${name}${query && '?'}${query}`);
    this.open(false);
  }

  /** Drops all that was loaded, here and in the entries for Back and Forward. */
  restart() {
    this.visits.clear();
    if (!this.current) return;
    this.visits.set(history.state, this.current);
    this.current.visit.restart();
  }

  /** Drops the view too, until the next open(). */
  close() {
    if (this.current) this.current.visit.stop();
    this.visits.clear();
    this.current = undefined;
  }
}
