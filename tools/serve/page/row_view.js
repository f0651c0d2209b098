import { isRefusal } from './api.js';
import { AsOf, fillControls, filterBar, SuggestingBox, textBox } from './controls.js';
import { el, href, problem, redraw } from './dom.js';
import { format, keyText } from './json.js';
import { LiveLog } from './live_log.js';
import { erasureWarning, revisionThrough } from './revisions.js';

/** @param {Fields} row */
function stateCard(row) {
  const lines = Object.entries(row).map(([name, value]) =>
    el('tr', '', el('th', '', name), el('td', '', format(value, ''))));
  return el('div', 'card', el('table', 'state', ...lines));
}

/**
 * Shows a row's fields in `node`, or why there are none. Its history is worth showing either way.
 * @param {HTMLElement} node
 * @param {Promise<Row>} answer
 * @param {string} warning Why the row may be missing although it existed.
 */
async function showState(node, answer, warning) {
  try {
    const { row } = await answer;
    redraw(node, row, () => [stateCard(row)]);
  } catch (error) {
    const isAbsent = isRefusal(error, 404);
    if (!isAbsent && !isRefusal(error, 410)) throw error;
    const { message } = /** @type {Error} */ (error);
    redraw(node, [message, warning], () => isAbsent
      ? [el('p', 'empty', message), warning && el('p', 'warning', warning)]
      : [problem(error)]);
  }
}

/**
 * @param {URLSearchParams} place
 * @returns {View}
 */
export function rowView(place) {
  const table = place.get('table') || '';
  const key = place.getAll('key');
  const fields = new SuggestingBox('field', 'Any field');
  const asOf = new AsOf();
  const form = filterBar(
    el('label', '', 'Changes to', fields.node),
    el('label', '', 'Actor', textBox('actor', 'Anyone')),
    ...asOf.controls);
  const tableLink = el('a', '', `All of ${table}`);

  /**
   * @param {URLSearchParams} params
   * @returns {Content}
   */
  function content(params) {
    const [at, field, actor] = ['at', 'field', 'actor'].map((name) => params.get(name));
    const history = new LiveLog({
      path: ['tables', table, 'history'], filter: { key, field, actor }, table,
      empty: field || actor
        ? 'Nothing matches.'
        : 'No change to this row is kept. It had none, or they were erased, trimmed or expired.',
    });
    const state = el('div', '');
    /** @type {Schema | undefined} */
    let schema;
    /** @type {number | undefined} */
    let shown;
    return {
      node: el('div', 'halves',
        el('section', '', el('h2', '', 'History'), history.node),
        el('section', 'present', el('h2', '', at ? `As of ${at}` : 'Now'), state)),
      async update(source) {
        tableLink.href = href('table', { name: table, at });
        schema = schema || /** @type {Schema} */ (await source.get(['schema']));
        const definition = schema.tables.find(({ name }) => name === table);
        fields.suggest(definition ? definition.fields.map(({ name }) => name) : []);

        const revision = await revisionThrough(source, at);
        asOf.show(source.status, table, revision);
        if (revision !== shown) {
          await showState(state,
            source.get(['tables', table, 'row'], { key, at: revision, times: true }),
            erasureWarning(source.status, revision));
          shown = revision;
        }
        return history.update(source);
      },
    };
  }

  const title = keyText(key);
  const outlet = el('div', '');
  return {
    title,
    node: el('div', '', el('div', 'heading', el('h1', '', title), tableLink), form, outlet),
    outlet,
    fill: (params) => fillControls(form, params),
    content,
  };
}
