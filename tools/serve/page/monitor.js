import { isRefusal, reader } from './api.js';

const intervalMs = 1000;
// After the first the server counts as silent, and after the second the request is made anew.
const silenceMs = 3000;
const patienceMs = 30000;

/**
 * @typedef {object} Listener
 * @property {(status: Status, loss: Loss) => void} onStatus
 * @property {(error: unknown) => void} onFailure
 */

/**
 * Why all that was read before is void, if it is: the server now has another history, or one that
 * is trimmed too far to compare, or values were erased, or the schema has changed.
 * @typedef {'' | 'history' | 'trim' | 'erasure' | 'schema'} Loss
 */

/**
 * Asks for the server's status each second, however long a view takes to load. That holds no
 * stream open, and also finds transactions that make no event.
 */
export class Monitor {
  /** @param {Listener} listener */
  constructor(listener) {
    this.listener = listener;
    /** @type {Status | undefined} */
    this.status = undefined;
    this.requests = new AbortController();
    this.timer = 0;
    document.addEventListener('visibilitychange', () => this.check());
  }

  /** Asks now, in place of any question that is still open. */
  async check() {
    clearTimeout(this.timer);
    this.requests.abort();
    const requests = this.requests = new AbortController();
    const isLatest = () => requests === this.requests;
    const silence = setTimeout(() => {
      if (isLatest()) this.listener.onFailure(new Error('The server does not answer.'));
    }, silenceMs);
    const patience = setTimeout(() => requests.abort(), patienceMs);
    try {
      const { status, loss } = await this.read(reader(requests.signal));
      this.status = status;
      this.listener.onStatus(status, loss);
    } catch (error) {
      if (isLatest()) this.listener.onFailure(error);
    }
    clearTimeout(silence);
    clearTimeout(patience);
    if (isLatest() && !document.hidden) this.timer = setTimeout(() => this.check(), intervalMs);
  }

  /**
   * @param {Get} get
   * @returns {Promise<{status: Status, loss: Loss}>}
   */
  async read(get) {
    const last = this.status;
    /** @type {Status} */
    let status;
    try {
      status = await get(['status'], { position: last && last.position });
    } catch (error) {
      if (!isRefusal(error, 409) && !isRefusal(error, 410)) throw error;
      return { status: await get(['status']), loss: isRefusal(error, 409) ? 'history' : 'trim' };
    }
    if (!last) return { status, loss: '' };
    if (last.revision < status.floor) return { status, loss: 'trim' };
    if (last.last_finished_erasure !== status.last_finished_erasure) {
      return { status, loss: 'erasure' };
    }
    return { status, loss: last.schema_revision === status.schema_revision ? '' : 'schema' };
  }
}
