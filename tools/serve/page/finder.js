// Finds rows by the parts of a key or an index. In the address, the first part has the parameters
// `eq`, `prefix`, `from` and `to`, the second has `eq2` and so on.

import { choiceBox, controlsIn, fillControls, offer, textBox, withPicker } from './controls.js';
import { el, redraw } from './dom.js';
import { exactTime } from './times.js';

/** The ways to test a part, and the parameters of each. */
const tests = new Map([['is', ['eq']], ['begins with', ['prefix']], ['in range', ['from', 'to']]]);
const boundNames = ['eq', 'prefix', 'from', 'to'];
const typeNames = new Map([
  ['integer', 'whole number'], ['float', 'number'], ['string', 'text'], ['bytes', 'base64'],
]);
const hints = new Map([['from', 'From'], ['to', 'Below']]);

/**
 * @param {string} bound
 * @param {number} place
 */
function parameter(bound, place) {
  return place === 0 ? bound : `${bound}${place + 1}`;
}

/**
 * @param {Table} table
 * @param {string | null} index
 */
function partsOf(table, index) {
  if (!index) return table.key_parts;
  const found = table.indexes.find(({ name }) => name === index);
  return found ? found.parts : [];
}

/**
 * @param {Part} part
 * @param {string} text In double quotes, it is a JSON string. That is how to give an empty one.
 */
function valueOf(part, text) {
  if (part.time) return exactTime(text.trim());
  if (part.type !== 'string' && part.type !== 'bytes') return text.trim();
  try {
    return /^".*"$/.test(text) ? String(JSON.parse(text)) : text;
  } catch (_) {
    return text;
  }
}

/**
 * The parameters for the route of rows. Throws if no scan can do what the address asks.
 * @param {Table} table
 * @param {URLSearchParams} params
 * @returns {Query}
 */
export function boundsOf(table, params) {
  const parts = partsOf(table, params.get('index'));
  /** @type {Record<string, string[]>} */
  const bounds = { eq: [], prefix: [], from: [], to: [] };
  parts.forEach((part, place) => {
    const fixed = bounds.eq.length;
    for (const bound of boundNames) {
      const text = params.get(parameter(bound, place));
      if (!text) continue;
      if (fixed < place) {
        throw new Error(`To search by ${part.name}, first say what ${parts[fixed].name} is. `
          + `The rows are in the order of ${parts.map(({ name }) => name).join(', ')}.`);
      }
      bounds[bound].push(valueOf(part, text));
    }
  });
  return bounds;
}

/**
 * @param {Part} part
 * @param {string} bound
 * @param {number} place
 */
function boundBox(part, bound, place) {
  const name = parameter(bound, place);
  const hint = hints.get(bound) || 'Any';
  const values = part.type === 'bool' ? ['false', 'true'] : part.values;
  const box = values ? choiceBox(name, hint) : textBox(name, hint);
  box.setAttribute('aria-label', `${part.name} ${hints.get(bound) || ''}`.trim());
  if (box instanceof HTMLSelectElement) offer(box, values || []);
  else if (part.time) return withPicker(box);
  return el('span', '', box);
}

/** The controls for one part: a choice of test, and that test's boxes. */
class PartControl {
  /**
   * @param {Part} part
   * @param {number} place
   */
  constructor(part, place) {
    const isText = part.type === 'string' || part.type === 'bytes';
    const offered = [...tests].filter(([test]) => isText || test !== 'begins with');
    const kind = part.time ? 'time in UTC' : typeNames.get(part.type);
    this.test = el('select', { className: 'test', title: `How to match ${part.name}` },
      ...offered.map(([test]) => el('option', { value: test }, test)));
    this.boxes = offered.flatMap(([test, bounds]) =>
      bounds.map((bound) => ({ test, node: boundBox(part, bound, place) })));
    this.node = el('fieldset', 'part', el('legend', '', part.name, kind && ` (${kind})`),
      this.test, ...this.boxes.map(({ node }) => node));
    // Nobody knows a time to the last digit.
    if (part.time) this.test.value = 'in range';
    this.test.onchange = () => this.showTest();
    this.exact = controlsIn(this.node)[0];
  }

  showTest() {
    for (const { test, node } of this.boxes) {
      node.hidden = controlsIn(node)[0].disabled = test !== this.test.value;
    }
  }

  /** @param {URLSearchParams} params */
  fill(params) {
    fillControls(this.node, params);
    const given = this.boxes.find(({ node }) => controlsIn(node)[0].value);
    if (given) this.test.value = given.test;
    this.showTest();
  }
}

/** A choice of order, and a control for each part of that order. */
export class Finder {
  constructor() {
    /** @type {Table | undefined} */
    this.table = undefined;
    /** @type {PartControl[]} */
    this.parts = [];
    this.params = new URLSearchParams();
    this.index = choiceBox('index', 'Primary key');
    this.order = el('label', '', 'Order', this.index);
    this.node = el('div', 'finder');
    // These run before the form reads its values.
    this.index.onchange = () => this.parts.forEach((part) => part.fill(new URLSearchParams()));
    this.node.onchange = () => this.spreadKey();
  }

  /**
   * Follows the address, once the form has been filled from it or has changed it.
   * @param {URLSearchParams} params
   */
  fill(params) {
    this.params = params;
    this.draw();
    this.parts.forEach((part) => part.fill(params));
  }

  /**
   * @param {Table} table
   * @param {URLSearchParams} params
   */
  show(table, params) {
    this.table = table;
    this.params = params;
    offer(this.index, table.indexes.filter(({ secret }) => !secret).map(({ name }) => name));
    this.draw();
  }

  draw() {
    const parts = this.table ? partsOf(this.table, this.params.get('index')) : [];
    redraw(this.node, parts, () => {
      this.parts = parts.map((part, place) => new PartControl(part, place));
      this.parts.forEach((part) => part.fill(this.params));
      return this.parts.map(({ node }) => node);
    });
  }

  /** Spreads a whole key, typed into the first box as the page prints it, over its parts. */
  spreadKey() {
    const [first, ...others] = this.parts.map(({ exact }) => exact);
    const parts = first.value.matchAll(/("(?:[^"\\]|\\.)*"|.+?)(?: \/ |$)/g);
    const values = [...parts].map((match) => match[1]);
    if (first.disabled || values.length < 2 || values.length > others.length + 1) return;
    const params = new URLSearchParams(values.map((each, place) => [parameter('eq', place), each]));
    this.parts.forEach((part) => part.fill(params));
  }
}
