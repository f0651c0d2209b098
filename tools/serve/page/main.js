import { get, keepToken, Refusal } from './api.js';
import { consumersView } from './consumers_view.js';
import { el, problem } from './dom.js';
import { rowView } from './row_view.js';
import { tableView } from './table_view.js';
import { timelineView } from './timeline_view.js';
import { transactionView } from './transaction_view.js';

/** @typedef {(params: URLSearchParams, status: Status) => Promise<View>} Builder */

/** @type {Map<string, {section: string, build: Builder}>} */
const views = new Map([
  ['timeline', { section: 'timeline', build: timelineView }],
  ['transaction', { section: 'timeline', build: transactionView }],
  ['table', { section: 'table', build: tableView }],
  ['row', { section: 'table', build: rowView }],
  ['consumers', { section: 'consumers', build: consumersView }],
]);

const main = /** @type {HTMLElement} */ (document.getElementById('view'));
const statusLabel = /** @type {HTMLElement} */ (document.getElementById('status'));
/** @type {View | undefined} */
let current;
let navigations = 0;

/** @returns {View} */
function tokenView() {
  const input = el('input', {
    type: 'password', id: 'token', required: true, pattern: ' *[!-~]+ *',
  });
  const form = el('form', 'card sign-in',
    el('h1', '', 'This server needs its token'),
    el('label', '', 'The content of its token file', input),
    el('button', '', 'Continue'));
  form.onsubmit = (event) => {
    event.preventDefault();
    keepToken(input.value.trim());
    navigate(true);
  };
  return { title: 'Token', node: form };
}

async function fetchStatus() {
  /** @type {Status} */
  const status = await get(['status']);
  statusLabel.className = 'status live';
  statusLabel.textContent = `revision ${status.revision}`;
  return status;
}

/** @param {unknown} error */
function needsToken(error) {
  return error instanceof Refusal && error.status === 401;
}

/** @param {View} view */
function show(view) {
  const focused = /** @type {HTMLInputElement} */ (document.activeElement);
  const control = focused && (focused.name || focused.id);
  current = view;
  document.title = `${view.title} · wakedb`;
  main.replaceChildren(view.node);
  window.scrollTo(0, 0);
  // The control that caused this was replaced with the rest.
  const form = main.querySelector('form');
  const successor = form && control && form.elements.namedItem(control);
  if (successor instanceof HTMLElement) successor.focus();
}

/** @param {boolean} withNewToken */
async function navigate(withNewToken) {
  const navigation = ++navigations;
  const [, name, query] = /^#?\/?([^?]*)(.*)$/.exec(location.hash) || [];
  const target = views.get(name || 'timeline');
  const section = target && target.section;
  for (const link of document.querySelectorAll('[data-section]')) {
    link.classList.toggle('current', link.getAttribute('data-section') === section);
  }
  let view;
  try {
    if (!target) throw new Error('There is no such page.');
    view = await target.build(new URLSearchParams(query), await fetchStatus());
  } catch (error) {
    view = needsToken(error) ? tokenView() : { title: 'Error', node: problem(error) };
    if (withNewToken && needsToken(error)) view.node.append(problem('That is not the token.'));
  }
  if (navigation === navigations) show(view);
}

// Asking each second holds no stream open, and also finds transactions that make no event.
async function poll() {
  try {
    if (!document.hidden) {
      const status = await fetchStatus();
      if (current && current.refresh) await current.refresh(status);
    }
  } catch (error) {
    statusLabel.className = 'status lost';
    statusLabel.textContent = needsToken(error) ? 'needs the token' : 'not updating';
  }
  setTimeout(poll, 1000);
}

window.onhashchange = () => navigate(false);
navigate(false).then(poll);
