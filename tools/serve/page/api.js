import { parse } from './json.js';

/** An answer other than 200. */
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

/**
 * @param {string[]} path The segments after /v1.
 * @param {Query} [query]
 * @returns {Promise<any>}
 */
export async function get(path, query = {}) {
  const token = sessionStorage.getItem('token');
  const response = await fetch(`v1/${path.map(encodeURIComponent).join('/')}${queryText(query)}`, {
    headers: token ? { Authorization: `Bearer ${token}` } : {},
  });
  const text = await response.text();
  if (response.ok) return parse(text);
  const isOurs = response.headers.get('Content-Type') === 'application/json';
  throw new Refusal(response.status, isOurs ? JSON.parse(text).error : response.statusText);
}
