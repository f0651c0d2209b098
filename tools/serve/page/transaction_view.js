import { get } from './api.js';
import { changeItem, transactionFrame } from './changes.js';
import { counted, el, href, moreButton } from './dom.js';

/**
 * @param {URLSearchParams} params
 * @returns {Promise<View>}
 */
export async function transactionView(params) {
  const path = ['log', params.get('revision') || '0'];
  /** @type {Transaction & Paged} */
  const transaction = await get(path, { diff: true, times: true });
  const { revision } = transaction;
  const itemsOf = (/** @type {Transaction} */ page) =>
    page.changes.map((change) => changeItem(change, revision, true));
  const changes = el('div', '', ...itemsOf(transaction));
  const more = moreButton('More changes', transaction.next, async (cursor) => {
    const page = await get(path, { diff: true, times: true, cursor });
    changes.append(...itemsOf(page));
    return page.next;
  });

  const title = `Revision ${revision}`;
  return {
    title,
    node: el('div', 'column',
      el('div', 'heading', el('h1', '', title),
        el('span', 'faint', counted(transaction.change_count, 'change')),
        el('a', { href: href('timeline', { to: revision }) }, 'Timeline up to here'),
        el('a', { href: href('table', { at: revision }) }, 'Tables as of here')),
      el('ol', 'timeline', transactionFrame(transaction, changes)),
      more),
  };
}
