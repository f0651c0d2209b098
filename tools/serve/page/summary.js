import { address, hasToken, Outage, request } from './api.js';
import { el, problem } from './dom.js';

/**
 * Saves a file only once all of it has arrived.
 * @param {string} url
 * @param {(bytes: number) => void} onProgress
 */
async function download(url, onProgress) {
  const response = await request(url);
  let bytes = 0;
  const counter = new TransformStream({
    transform(chunk, output) {
      bytes += chunk.length;
      onProgress(bytes);
      output.enqueue(chunk);
    },
  });
  const body = /** @type {ReadableStream} */ (response.body).pipeThrough(counter);
  const file = await new Response(body).blob().catch(() => {
    throw new Outage('The download broke off, so nothing was saved.');
  });
  const [, name] = /filename="?([^";]+)/.exec(response.headers.get('Content-Disposition') || '')
    || ['', 'export'];
  // As plain bytes, so that no browser takes users' text for a page or changes the file's name.
  const href = URL.createObjectURL(file.slice(0, file.size, 'application/octet-stream'));
  el('a', { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60000);
}

/** The line above a list, which says what the list covers and offers all of it as a file. */
export class Summary {
  constructor() {
    this.extent = el('span', 'extent');
    this.progress = el('span', '');
    this.links = ['csv', 'json'].map((format) => {
      const link = el('a', { className: format, download: '' }, format.toUpperCase());
      // The browser streams a plain link straight to disk, but a link cannot carry the token.
      link.onclick = (event) => {
        if (!hasToken()) return;
        event.preventDefault();
        this.save(link.href);
      };
      return link;
    });
    this.node = el('div', { className: 'summary', hidden: true }, this.extent,
      el('span', 'export', this.progress, 'Download all as', ...this.links));
  }

  /**
   * @param {string} extent
   * @param {string[]} path
   * @param {Query} query
   */
  show(extent, path, query) {
    this.node.hidden = false;
    if (this.extent.textContent !== extent) this.extent.textContent = extent;
    for (const link of this.links) link.href = address(path, { ...query, format: link.className });
  }

  /** @param {string} url */
  async save(url) {
    this.progress.textContent = 'Downloading…';
    try {
      await download(url, (bytes) => {
        this.progress.textContent = `Downloading… ${(bytes / 1e6).toFixed(1)} MB`;
      });
      this.progress.replaceChildren();
    } catch (error) {
      this.progress.replaceChildren(problem(error));
    }
  }
}
