import { changeItem, transactionFrame } from './changes.js';
import { counted, el, href } from './dom.js';
import { Pager } from './pager.js';
import { Summary } from './summary.js';

/**
 * @param {string} revision
 * @returns {Content}
 */
function transactionContent(revision) {
  const path = ['log', revision];
  const summary = new Summary();
  const frame = el('ol', 'timeline');
  const changes = el('div', '');
  const pager = new Pager('More changes');
  return {
    node: el('div', '', summary.node, frame, pager.node),
    async update({ status, get }) {
      if (Number(revision) > 0 && Number(revision) <= status.floor) {
        throw new Error(
          `Revision ${revision} was trimmed. The log is trimmed through revision ${status.floor}.`);
      }
      await pager.advance(async (cursor) => {
        /** @type {Transaction & Paged} */
        const page = await get(path, { diff: true, times: true, cursor });
        if (!cursor) frame.append(transactionFrame(page, changes));
        changes.append(...page.changes.map((change) => changeItem(change, page.revision, true)));
        summary.show(counted(page.change_count, 'change'), path, {});
        return { count: page.changes.length, next: page.next };
      });
    },
  };
}

/**
 * @param {URLSearchParams} params
 * @returns {View}
 */
export function transactionView(params) {
  const revision = params.get('revision') || '0';
  const title = `Revision ${revision}`;
  const outlet = el('div', '');
  return {
    title,
    node: el('div', 'column',
      el('div', 'heading', el('h1', '', title),
        el('a', { href: href('timeline', { to: revision }) }, 'Timeline up to here'),
        el('a', { href: href('table', { at: revision }) }, 'Tables as of here')),
      outlet),
    outlet,
    content: () => transactionContent(revision),
  };
}
