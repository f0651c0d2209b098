import { AsOf, fillControls, filterBar } from './controls.js';
import { el, href, redraw } from './dom.js';
import { Finder } from './finder.js';
import { revisionThrough } from './revisions.js';
import { TableRows } from './table_rows.js';

/**
 * @param {URLSearchParams} place
 * @returns {View}
 */
export function tableView(place) {
  const sidebar = el('nav', 'sidebar');
  const heading = el('div', 'heading');
  const finder = new Finder();
  const asOf = new AsOf();
  const form = filterBar(finder.order, ...asOf.controls, finder.node);

  /**
   * @param {string[]} names
   * @param {string} name
   * @param {string | null} at
   */
  function showNames(names, name, at) {
    redraw(sidebar, [names, name, at], () => names.map((each) => el('a', {
      className: each === name ? 'current' : '', href: href('table', { name: each, at }),
    }, each)));
    redraw(heading, name, () => [el('h1', '', name),
      el('a', { href: href('timeline', { table: name }) }, 'Changes to this table')]);
  }

  /**
   * @param {URLSearchParams} params
   * @returns {Content}
   */
  function content(params) {
    const at = params.get('at');
    const node = el('div', '', el('div', 'more', 'Loading…'));
    /** @type {Schema | undefined} */
    let present;
    /** @type {TableRows | undefined} */
    let rows;
    return {
      node,
      async update(source) {
        const { status, get } = source;
        present = present || /** @type {Schema} */ (await get(['schema']));
        const names = present.tables.map((each) => each.name);
        const name = params.get('name') || names[0];
        showNames(names, name, at);

        const revision = await revisionThrough(source, at);
        asOf.show(status, name, rows && rows.hasChanged ? rows.revision : revision);
        if (!rows) {
          /** @type {Schema} */
          const schema = revision === present.revision
            ? present
            : await get(['schema'], { at: revision });
          const table = schema.tables.find((each) => each.name === name);
          if (!table) throw new Error(`There is no table "${name}" at revision ${revision}.`);
          finder.show(table, params);
          rows = new TableRows(table, params, revision);
          node.replaceChildren(rows.node);
        }
        finder.show(rows.table, params);
        await rows.load(source);
        if (!await rows.changesBy(source, revision)) return undefined;
        return `This table has changed since revision ${rows.revision}.`;
      },
    };
  }

  const outlet = el('div', '');
  return {
    title: place.get('name') || 'Tables',
    node: el('div', 'with-sidebar', sidebar, el('div', '', heading, form, outlet)),
    outlet,
    fill(params) {
      fillControls(form, params);
      finder.fill(params);
    },
    content,
  };
}
