import { counted, el, href, revisionLink } from './dom.js';
import { format, keyText, plain } from './json.js';
import { timeLabel } from './times.js';

// A longer diff stays closed until it is asked for.
const longestOpenDiff = 8;
const mostReverts = 100;

/**
 * @param {string} table
 * @param {unknown[]} key
 * @param {string | number | null} at
 */
export function rowLink(table, key, at) {
  const parts = key.map(plain);
  return el('a', { className: 'key', href: href('row', { table, key: parts, at }) },
    keyText(parts));
}

/** @param {FieldChange} field */
function valuesOf(field) {
  if (field.secret) return [el('span', 'secret', 'secret')];
  if (field.reordered) return [el('span', 'faint', 'the same members in another order')];
  if (!('before' in field || 'after' in field)) {
    return [el('span', 'faint', 'the same value, stored another way')];
  }
  return [
    'before' in field && el('del', '', format(field.before)),
    'before' in field && 'after' in field && el('span', 'arrow', '→'),
    'after' in field && el('ins', '', format(field.after)),
  ];
}

/** @param {Change} change */
function diffTable(change) {
  const unlisted = change.diff_count - change.diff.length;
  const lines = change.diff.map((field) =>
    el('tr', '', el('th', '', field.path), el('td', '', ...valuesOf(field))));
  return el('table', 'diff', ...lines,
    unlisted > 0 && el('tr', '', el('th', '', `and ${counted(unlisted, 'more value')}`)));
}

/**
 * @param {Change} change
 * @param {number} revision
 * @param {boolean} mayOpen
 */
export function changeItem(change, revision, mayOpen) {
  const lastSeen = change.op === 'delete' ? revision - 1 : revision;
  const node = el('details', 'change', el('summary', '',
    el('span', `badge ${change.op}`, change.op),
    el('span', 'table-name', change.table),
    rowLink(change.table, change.key, lastSeen),
    change.erased && el('span', 'erased', 'earlier values erased'),
    el('span', 'fields',
      change.fields ? change.fields.join(', ') : counted(change.diff_count, 'value'))));
  const fill = () => {
    if (node.childElementCount === 1) node.append(diffTable(change));
  };
  node.ontoggle = fill;
  node.open = mayOpen && change.diff_count <= longestOpenDiff;
  if (node.open) fill();
  return node;
}

/**
 * A line for each table that has lost changes to an erasure, and one if any have expired.
 * @param {Transaction} transaction
 */
function losses({ erased = [], expired }) {
  const lines = [...new Set(erased)].map((table) => el('p', 'sentence loss',
    el('span', 'badge', 'erased'),
    el('span', 'table-name', table),
    el('span', 'faint', counted(erased.filter((each) => each === table).length, 'change'))));
  return [...lines, expired && el('p', 'sentence loss',
    el('span', 'badge', 'expired'),
    el('span', 'faint', 'Its changes to tables with a short history are gone.'))];
}

/** @param {Transaction} transaction */
function titleOf({ schema_changes: isMigration, forgot, type }) {
  if (isMigration) return 'New schema';
  return forgot !== undefined ? 'Erasure' : type || 'Transaction';
}

/** @param {Transaction} transaction */
function heading(transaction) {
  const { actor, index } = transaction;
  return el('header', '',
    el('strong', '', titleOf(transaction)),
    actor && el('a', { className: 'actor', href: href('timeline', { actor }) }, actor),
    index !== undefined && el('span', 'faint', `caller's index ${index}`),
    timeLabel(transaction.time));
}

/** @param {number[]} revisions */
function revertsLine(revisions) {
  const links = revisions.slice(0, mostReverts).flatMap((each) => [', ', revisionLink(each)]);
  const unlisted = revisions.length - mostReverts;
  return el('p', 'sentence reverts', `Reverts revision${revisions.length > 1 ? 's' : ''} `,
    ...links.slice(1), unlisted > 0 && ` and ${unlisted} more`);
}

/**
 * A transaction as an entry of a list of the class "timeline".
 * @param {Transaction} transaction
 * @param {...import('./dom.js').Child} content
 */
export function transactionFrame(transaction, ...content) {
  const { forgot } = transaction;
  const sentences = forgot !== undefined
    ? [forgot
      ? `Erased the past of ${counted(forgot, 'row')}.`
      : 'Erased only old failures of reconcilers.']
    : transaction.schema_changes || [];
  return el('li', '', revisionLink(transaction.revision), el('article', 'card',
    heading(transaction),
    transaction.reason && el('p', 'reason', transaction.reason),
    transaction.reverts && revertsLine(transaction.reverts),
    ...sentences.map((sentence) => el('p', 'sentence', sentence)),
    ...content,
    ...losses(transaction)));
}

/**
 * The same, with the changes that came with it and a link to the rest.
 * @param {Transaction} transaction
 */
export function transactionItem(transaction) {
  const { changes, revision } = transaction;
  const unlisted = transaction.change_count - changes.length;
  const item = transactionFrame(transaction,
    ...changes.map((change, place) => changeItem(change, revision, place < 3)),
    unlisted > 0 && el('p', 'sentence', revisionLink(revision, counted(unlisted, 'more change'))));
  item.setAttribute('data-revision', String(revision));
  return item;
}
