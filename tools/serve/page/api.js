import { parse } from './json.js';

/** The server is away, busy or failing, so the same request may succeed in a moment. */
export class Outage extends Error {}

/** Any other answer than 200. */
export class Refusal extends Error {
  /**
   * @param {number} status
   * @param {string} message
   */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/**
 * Leaves out what is empty, except within a list: a part of a key may be.
 * @param {Query} query
 */
export function queryText(query) {
  const params = new URLSearchParams();
  for (const [name, value] of Object.entries(query)) {
    if (Array.isArray(value)) value.forEach((part) => params.append(name, part));
    else if (value || value === 0) params.append(name, String(value));
  }
  const text = params.toString();
  return text && `?${text}`;
}

/**
 * Keeps the token until the tab is closed, and out of every link.
 * @param {string} token
 */
export function keepToken(token) {
  sessionStorage.setItem('token', token);
}

export function hasToken() {
  return sessionStorage.getItem('token') !== null;
}

/**
 * @param {unknown} error
 * @param {number} status
 */
export function isRefusal(error, status) {
  return error instanceof Refusal && error.status === status;
}

/**
 * @param {string[]} path The segments after /v1.
 * @param {Query} query
 */
export function address(path, query) {
  return `v1/${path.map(encodeURIComponent).join('/')}${queryText(query)}`;
}

/** @returns {never} */
function unanswered() {
  throw new Outage('The server does not answer.');
}

/**
 * Returns an answer of 200, whose body is yet to be read. Throws Outage or Refusal.
 * @param {string} url
 * @param {AbortSignal} [signal]
 */
export async function request(url, signal) {
  /** @type {Record<string, string>} */
  const headers = hasToken() ? { Authorization: `Bearer ${sessionStorage.getItem('token')}` } : {};
  const response = await fetch(url, { headers, signal, cache: 'no-store' }).catch(unanswered);
  if (response.ok) return response;
  const isOurs = response.headers.get('Content-Type') === 'application/json';
  const message = isOurs
    ? (await response.json().catch(unanswered)).error
    : `${response.status} ${response.statusText}`;
  if (response.status >= 500) throw new Outage(`The server failed: ${message}.`);
  throw new Refusal(response.status, message);
}

/**
 * Reads JSON routes until `signal` is aborted. From then on, every call throws.
 * @param {AbortSignal} signal
 * @returns {Get}
 */
export function reader(signal) {
  return async (path, query = {}) => {
    const response = await request(address(path, query), signal);
    const text = await response.text().catch(unanswered);
    return signal.aborted ? unanswered() : parse(text);
  };
}
