/** A number that JavaScript's own would round, or write differently. */
export class Exact {
  /** @param {string} text */
  constructor(text) {
    this.text = text;
  }

  toString() {
    return this.text;
  }
}

// A lone surrogate, which no text from the server can hold.
const mark = '\ud800';
const stringOrNumber = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g;

/**
 * JSON.parse, but every number keeps its digits.
 * @param {string} text
 * @returns {unknown}
 */
export function parse(text) {
  const marked = text.replace(stringOrNumber, (token) =>
    token[0] === '"' || String(Number(token)) === token ? token : `"${mark}${token}"`);
  return JSON.parse(marked, (_, value) =>
    typeof value === 'string' && value[0] === mark && /^.[-\d]/.test(value)
      ? new Exact(value.slice(1))
      : value);
}

/**
 * The inverse of parse(), for people. With a margin, what is long is spread over lines.
 * @param {unknown} value
 * @param {string} [margin]
 * @returns {string}
 */
export function format(value, margin) {
  if (value instanceof Exact) return value.text;
  if (value === null || typeof value !== 'object') return JSON.stringify(value);
  const inner = margin === undefined ? undefined : `${margin}  `;
  const isList = Array.isArray(value);
  const parts = Object.entries(value).map(([name, part]) =>
    (isList ? '' : `${JSON.stringify(name)}: `) + format(part, inner));
  const [open, close] = isList ? '[]' : '{}';
  const line = open + parts.join(', ') + close;
  if (inner === undefined || line.length <= 60) return line;
  return `${open}\n${inner}${parts.join(`,\n${inner}`)}\n${margin}${close}`;
}

/**
 * As format(), but a string has no quotes. This is also how a URL gives a part of a key.
 * @param {unknown} value
 */
export function plain(value) {
  return typeof value === 'string' ? value : format(value);
}

/**
 * A key as the page prints it, and as its search takes it. A part that would be misread is quoted.
 * @param {string[]} parts
 */
export function keyText(parts) {
  const isDoubtful = (/** @type {string} */ part) =>
    /^$|^"/.test(part) || (parts.length > 1 && /(^| )\/( |$)/.test(part));
  return parts.map((part) => isDoubtful(part) ? JSON.stringify(part) : part).join(' / ');
}
