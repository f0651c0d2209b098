// The Monitor asks for the server's status, and each answer updates the Visit that the Router
// shows. The light and the notices tell how both went, so green means that the view is current.

import { isRefusal, keepToken } from './api.js';
import { el, problem, redraw } from './dom.js';
import { Monitor } from './monitor.js';
import { Router } from './router.js';

const [main, light, notices] = ['view', 'status', 'notices']
  .map((id) => /** @type {HTMLElement} */ (document.getElementById(id)));
const router = new Router(main);
const monitor = new Monitor({ onStatus, onFailure });

const lossNotices = new Map([
  ['history', 'The server now has another history, as after a restore, so the view has started '
    + 'afresh.'],
  ['trim', 'The log was trimmed past all that was shown, so the view has started afresh.'],
  ['erasure', 'Some history was erased, so the view has started afresh.'],
  ['schema', 'The schema has changed, so the view has started afresh.'],
]);

/** Why the server's status is not known. */
let outage = '';
/** Why the view last started afresh, until that is dismissed. */
let restartReason = '';
/** @type {{verdict: HTMLElement, isSent: boolean} | undefined} */
let prompt;

/**
 * @param {string} kind
 * @param {string} text
 * @param {string} label
 * @param {() => void} onclick
 */
function noticeWithButton(kind, text, label, onclick) {
  return el('p', `notice ${kind}`, el('span', '', text), el('button', { onclick }, label));
}

function showNews() {
  if (router.visit) router.visit.restart();
  window.scrollTo(0, 0);
  refresh();
}

function dismiss() {
  restartReason = '';
  showState();
}

function showState() {
  const { visit } = router;
  const trouble = outage || (visit ? visit.outage : '');
  const news = visit && !trouble ? visit.news : '';
  const revision = monitor.status ? `revision ${monitor.status.revision}` : '';
  let [colour, text] = [news ? 'behind' : 'live', revision];
  if (trouble) [colour, text] = ['lost', 'not updating'];
  else if (prompt) [colour, text] = ['lost', 'needs the token'];
  else if (visit && visit.isLoading) colour = 'loading';
  light.className = `status ${colour}`;
  light.textContent = text;
  redraw(notices, [restartReason, trouble, news], () => [
    restartReason && noticeWithButton('restart', restartReason, 'Dismiss', dismiss),
    trouble && el('p', 'notice outage',
      `${trouble} What is shown may be out of date. The page keeps trying.`),
    news && noticeWithButton('news', news, 'Show', showNews),
  ]);
}

function refresh() {
  showState();
  monitor.check();
}

/** Replaces all data with the prompt. */
function askForToken() {
  router.close();
  const input = el('input', {
    type: 'password', id: 'token', required: true, pattern: ' *[!-~]+ *',
  });
  const verdict = el('div', 'verdict');
  const form = el('form', 'card sign-in',
    el('h1', '', 'This server needs its token'),
    el('label', '', 'The content of its token file', input),
    el('button', '', 'Continue'),
    verdict);
  prompt = { verdict, isSent: false };
  form.onsubmit = (event) => {
    event.preventDefault();
    keepToken(input.value.trim());
    form.reset();
    prompt = { verdict, isSent: true };
    refresh();
  };
  document.title = 'Token · wakedb';
  main.replaceChildren(form);
  input.focus();
}

/** @param {unknown} error */
function onFailure(error) {
  outage = isRefusal(error, 401) ? '' : /** @type {Error} */ (error).message;
  if (!outage && !prompt) askForToken();
  else if (!outage && prompt && prompt.isSent) {
    redraw(prompt.verdict, true, () => [problem('That is not the token.')]);
  }
  showState();
}

/**
 * @param {Status} status
 * @param {import('./monitor.js').Loss} loss
 */
async function onStatus(status, loss) {
  outage = '';
  if (loss) {
    restartReason = lossNotices.get(loss) || '';
    router.restart();
  }
  if (prompt) {
    prompt = undefined;
    router.open();
  }
  showState();
  if (router.visit) await router.visit.update(status);
  showState();
}

window.onpopstate = () => {
  if (!prompt) router.open();
  refresh();
};
main.addEventListener('filter', (event) => {
  // A box that is being edited may report a change as its view is taken away.
  if (!router.visit || !router.visit.view.node.contains(/** @type {Node} */ (event.target))) return;
  router.filter(/** @type {CustomEvent<FilterChange>} */ (event).detail);
  refresh();
});
main.addEventListener('outdated', refresh);
router.open();
refresh();
