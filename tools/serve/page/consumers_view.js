import { get } from './api.js';
import { counted, el, grid, moreButton, revisionLink, timeLabel } from './dom.js';

/** @param {Failure} failure */
function failureLine(failure) {
  return el('tr', '',
    el('td', '', failure.key),
    el('td', 'error', failure.error),
    el('td', '', String(failure.attempts)),
    el('td', '', failure.since > 0 ? revisionLink(failure.since) : 'its start'),
    el('td', '', failure.next_retry ? timeLabel(failure.next_retry) : 'never'));
}

/**
 * @param {Consumer & Paged} consumer
 * @param {() => void} onMore
 */
function failures(consumer, onMore) {
  const body = el('tbody', '', ...consumer.failures.map(failureLine));
  return el('div', '',
    grid(['Key', 'Last error', 'Attempts', 'Since', 'Next retry'], body),
    moreButton('More failures', consumer.next, async (cursor) => {
      onMore();
      const page = await get(['consumers', consumer.name], { cursor });
      body.append(...page.failures.map(failureLine));
      return page.next;
    }));
}

/**
 * @param {Consumer & Paged} consumer
 * @param {() => void} onMore
 */
function consumerCard(consumer, onMore) {
  const { revision, lag, failure_count: failing } = consumer;
  return el('article', 'card consumer',
    el('header', '',
      el('strong', '', consumer.name),
      el('span', 'faint', consumer.kind),
      consumer.active ? el('span', 'badge insert', 'active') : el('span', 'badge', 'stopped'),
      consumer.in_snapshot && el('span', 'badge update', 'in its snapshot'),
      consumer.trimmed && el('span', 'badge delete', 'trimmed'),
      failing > 0 && el('span', 'badge delete', counted(failing, 'failing key'))),
    el('div', 'position',
      el('span', '', `At revision ${revision}`),
      el('progress', lag > 0 ? { max: revision + lag, value: revision } : { value: 1 }),
      el('span', lag > 0 ? 'lag' : 'faint',
        lag > 0 ? `${counted(lag, 'revision')} behind` : 'up to date')),
    failing > 0 && failures(consumer, onMore));
}

/** @returns {Promise<View>} */
export async function consumersView() {
  const list = el('div', '');
  let shown = '';
  // Refreshing would take away the further pages that someone has asked for.
  let expanded = false;
  const onMore = () => {
    expanded = true;
  };
  const cardsOf = (/** @type {{consumers: (Consumer & Paged)[]}} */ page) =>
    page.consumers.map((consumer) => consumerCard(consumer, onMore));

  const refresh = async () => {
    if (expanded) return;
    const page = await get(['consumers']);
    const latest = JSON.stringify(page);
    if (expanded || latest === shown) return;
    shown = latest;
    const cards = el('div', '', ...cardsOf(page));
    list.replaceChildren(cards, el('p', 'empty', 'No consumer has stored a position.'),
      moreButton('More consumers', page.next, async (cursor) => {
        onMore();
        const further = await get(['consumers'], { cursor });
        cards.append(...cardsOf(further));
        return further.next;
      }));
  };
  await refresh();
  const heading = el('div', 'heading', el('h1', '', 'Consumers'));
  return { title: 'Consumers', node: el('div', 'column', heading, list), refresh };
}
