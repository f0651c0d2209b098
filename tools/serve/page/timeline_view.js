import { get } from './api.js';
import { choiceControl, filterBar, textControl } from './controls.js';
import { el, problem } from './dom.js';
import { LiveLog } from './live_log.js';

/**
 * @param {URLSearchParams} params
 * @param {Schema} schema
 */
function filters(params, schema) {
  return filterBar('timeline', {},
    choiceControl('Table', 'table', params, 'All tables', schema.tables.map(({ name }) => name)),
    schema.types.length > 0
      ? choiceControl('Type', 'type', params, 'All types', schema.types)
      : textControl('Type', 'type', params, 'Any type'),
    textControl('Actor', 'actor', params, 'Anyone'),
    textControl('After', 'after', params, 'Revision or time'),
    textControl('Through', 'to', params, 'Revision or time'));
}

/**
 * @param {URLSearchParams} params
 * @returns {Promise<View>}
 */
export async function timelineView(params) {
  const bar = filters(params, await get(['schema']));
  /** @type {Query} */
  const filter = { changes: 10 };
  for (const name of ['table', 'type', 'actor', 'after', 'to']) filter[name] = params.get(name);
  const log = new LiveLog(['log'], filter);
  try {
    await log.load();
  } catch (error) {
    return { title: 'Timeline', node: el('div', 'column', bar, problem(error)) };
  }

  let live = !filter.to;
  const pause = el('button', { type: 'button', hidden: !live }, 'Pause');
  pause.onclick = () => {
    live = !live;
    pause.textContent = live ? 'Pause' : 'Resume';
  };
  bar.append(pause);
  return {
    title: 'Timeline',
    node: el('div', 'column', bar, log.node),
    refresh: async (status) => (live ? log.refresh(status) : undefined),
  };
}
