import { isRefusal, Outage, reader } from './api.js';
import { el, problem } from './dom.js';

/**
 * One entry of the browser's history: the content of an address, and how its loading stands. All
 * views fail and recover in the same way, which is here.
 */
export class Visit {
  /**
   * @param {View} view
   * @param {URLSearchParams} params
   */
  constructor(view, params) {
    this.view = view;
    this.params = params;
    this.content = view.content(params);
    this.node = el('div', '', this.content.node);
    this.requests = new AbortController();
    this.isBusy = false;
    /** Whether a newer status has come during the update that is running. */
    this.isLate = false;
    this.hasLoaded = false;
    /** The status under which it was refused. It is tried again under any other. */
    this.refusedAt = '';
    /** Why the last update failed, if the next may succeed. */
    this.outage = '';
    /** What newer data the content is holding back. */
    this.news = '';
    /** @type {{node: Element, left: number, top: number}[]} */
    this.scrolls = [];
  }

  get isLoading() {
    return (this.isBusy && this.isLate) || (!this.hasLoaded && !this.refusedAt);
  }

  enter() {
    this.view.outlet.replaceChildren(this.node);
    window.scrollTo(0, 0);
    for (const { node, left, top } of this.scrolls) node.scrollTo(left, top);
  }

  leave() {
    this.stop();
    this.scrolls = [document.documentElement, ...this.node.querySelectorAll('.scroller')]
      .map((node) => ({ node, left: node.scrollLeft, top: node.scrollTop }));
  }

  stop() {
    this.requests.abort();
    this.requests = new AbortController();
    this.isBusy = false;
  }

  /** Drops all that was loaded. */
  restart() {
    this.stop();
    this.content = this.view.content(this.params);
    this.node.replaceChildren(this.content.node);
    this.hasLoaded = false;
    this.refusedAt = this.outage = this.news = '';
  }

  /** @param {Status} status */
  async update(status) {
    const state = JSON.stringify(status);
    this.isLate = this.isBusy;
    if (this.isBusy || state === this.refusedAt) return;
    // A problem stays in view until there is something to replace it with.
    if (this.refusedAt) this.content = this.view.content(this.params);
    const { signal } = this.requests;
    this.isBusy = true;
    try {
      this.news = await this.content.update({ status, get: reader(signal) }) || '';
      if (this.refusedAt) this.node.replaceChildren(this.content.node);
      this.hasLoaded = true;
      this.refusedAt = this.outage = '';
    } catch (error) {
      if (!signal.aborted) this.fail(error, state);
    }
    if (!signal.aborted) this.isBusy = false;
  }

  /**
   * @param {unknown} error
   * @param {string} state
   */
  fail(error, state) {
    if (error instanceof Outage || isRefusal(error, 401)) {
      this.outage = /** @type {Error} */ (error).message;
    } else if (this.hasLoaded) {
      // What it was built on is gone, as after a trim. A fresh start may well succeed.
      this.restart();
    } else {
      this.node.replaceChildren(problem(error));
      this.refusedAt = state;
      this.outage = this.news = '';
    }
  }
}
