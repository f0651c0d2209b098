import { get, Refusal } from './api.js';
import { filterBar, revisionControls } from './controls.js';
import { el, href, problem } from './dom.js';
import { format } from './json.js';
import { LiveLog } from './live_log.js';

/**
 * @param {string} table
 * @param {string[]} key
 * @param {string | null} at
 * @returns {Promise<{node: HTMLElement, revision?: number}>}
 */
async function stateOf(table, key, at) {
  try {
    /** @type {Row & {revision: number}} */
    const { row, revision } = await get(['tables', table, 'row'], { key, at, times: true });
    const lines = Object.entries(row).map(([name, value]) =>
      el('tr', '', el('th', '', name), el('td', '', format(value, ''))));
    return { node: el('div', 'card', el('table', 'state', ...lines)), revision };
  } catch (error) {
    const isAbsent = error instanceof Refusal && error.status === 404;
    return { node: isAbsent ? el('p', 'empty', error.message) : problem(error) };
  }
}

/**
 * @param {URLSearchParams} params
 * @param {Status} status
 * @returns {Promise<View>}
 */
export async function rowView(params, status) {
  const table = params.get('table') || '';
  const key = params.getAll('key');
  const at = params.get('at');
  const history = new LiveLog(['tables', table, 'history'], { key });
  await history.load();
  const first = await stateOf(table, key, at);
  const state = el('div', '', first.node);
  const shown = first.revision || (at && /^\d+$/.test(at) ? Number(at) : status.revision);

  const title = key.join(' / ');
  return {
    title,
    node: el('div', '',
      el('div', 'heading', el('h1', '', title),
        el('a', { href: href('table', { name: table, at }) }, `All of ${table}`)),
      filterBar('row', { table, key }, ...revisionControls(params, status, table, shown)),
      el('div', 'halves',
        el('section', '', el('h2', '', 'History'), history.node),
        el('section', '', el('h2', '', at ? `As of ${at}` : 'Now'), state))),
    refresh: async (now) => {
      const latest = history.list.firstChild;
      await history.refresh(now);
      if (at || latest === history.list.firstChild) return;
      state.replaceChildren((await stateOf(table, key, at)).node);
    },
  };
}
