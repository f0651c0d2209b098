import {
  choiceBox, fillControls, filterBar, momentControl, offer, SuggestingBox, textBox,
} from './controls.js';
import { askForUpdate, el } from './dom.js';
import { LiveLog } from './live_log.js';

/** @returns {View} */
export function timelineView() {
  const tables = choiceBox('table', 'All tables');
  const fields = new SuggestingBox('field', 'Any field');
  const types = new SuggestingBox('type', 'Any type');
  const pause = el('button', { type: 'button', className: 'pause' }, 'Pause');
  let paused = false;
  pause.onclick = () => {
    paused = !paused;
    pause.textContent = paused ? 'Resume' : 'Pause';
    askForUpdate(pause);
  };
  const form = filterBar(
    el('label', '', 'Table', tables),
    el('label', '', 'Field', fields.node),
    el('label', '', 'Type', types.node),
    el('label', '', 'Actor', textBox('actor', 'Anyone')),
    momentControl('After', textBox('after', 'The start')),
    el('div', 'with-button', momentControl('Through', textBox('to', 'Now')), pause));

  /**
   * @param {URLSearchParams} params
   * @returns {Content}
   */
  function content(params) {
    const [table, field, type, actor, after, to] =
      ['table', 'field', 'type', 'actor', 'after', 'to'].map((name) => params.get(name));
    const isSearch = table || field || type || actor || after || to;
    const log = new LiveLog({
      path: ['log'], filter: { table, field, type, actor }, table, after, to, changes: 10,
      empty: isSearch ? 'Nothing matches.' : 'No transaction is kept.',
      isPaused: () => paused,
    });
    /** @type {Schema | undefined} */
    let schema;
    return {
      node: log.node,
      async update(source) {
        schema = schema || /** @type {Schema} */ (await source.get(['schema']));
        offer(tables, schema.tables.map(({ name }) => name));
        const tablesShown = schema.tables.filter(({ name }) => name === (table || name));
        const names = tablesShown.flatMap((each) => each.fields.map(({ name }) => name));
        fields.suggest([...new Set(names)]);
        types.suggest(schema.types);
        return log.update(source);
      },
    };
  }

  const outlet = el('div', '');
  return {
    title: 'Timeline',
    node: el('div', 'column', form, outlet),
    outlet,
    fill: (params) => fillControls(form, params),
    content,
  };
}
