import { el, redraw } from './dom.js';
import { floorOf } from './revisions.js';
import { timeText } from './times.js';

/**
 * @param {string} name
 * @param {string} placeholder
 */
export function textBox(name, placeholder) {
  return el('input', {
    name, placeholder, spellcheck: false, autocomplete: 'off', autocapitalize: 'off',
  });
}

/**
 * A box with a button for the browser's picker, which fills it in.
 * @param {HTMLInputElement} box
 */
export function withPicker(box) {
  const picker = el('input', { className: 'picker', type: 'datetime-local', step: '1' });
  const button = el('button', { type: 'button', title: 'Pick a time in UTC' });
  button.onclick = () => picker.showPicker();
  picker.onchange = () => {
    box.value = picker.value && timeText(picker.value);
  };
  return el('span', 'time-box', box, picker, button);
}

/**
 * @param {string} label
 * @param {HTMLInputElement} box
 */
export function momentControl(label, box) {
  return el('label', 'moment', `${label} (revision, or time in UTC)`, withPicker(box));
}

/**
 * Gives a list its choices. What is chosen stays chosen, even if it is not among them.
 * @param {HTMLSelectElement} select Its first option, which stands for no choice, stays too.
 * @param {string[]} choices
 */
export function offer(select, choices) {
  const { value } = select;
  redraw(select, choices, () =>
    [select.options[0], ...choices.map((each) => el('option', { value: each }, each))]);
  setValue(select, value);
}

/**
 * @param {string} name
 * @param {string} none What to call the absence of a choice.
 */
export function choiceBox(name, none) {
  return el('select', { name }, el('option', { value: '' }, none));
}

/** A box for any text, which suggests some. */
export class SuggestingBox {
  /**
   * @param {string} name
   * @param {string} placeholder
   */
  constructor(name, placeholder) {
    const box = textBox(name, placeholder);
    this.list = el('datalist', { id: `suggested-${name}` });
    box.setAttribute('list', this.list.id);
    this.node = el('span', '', box, this.list);
  }

  /** @param {string[]} values */
  suggest(values) {
    redraw(this.list, values, () => values.map((value) => el('option', { value })));
  }
}

/**
 * @param {HTMLInputElement | HTMLSelectElement} control
 * @param {string} value
 */
function setValue(control, value) {
  if (control.value === value) return;
  control.value = value;
  if (control instanceof HTMLSelectElement && control.value !== value) {
    control.append(el('option', { value, selected: true }, value));
  }
}

/** @param {HTMLElement} node */
export function controlsIn(node) {
  return /** @type {(HTMLInputElement | HTMLSelectElement)[]} */ (
    [...node.querySelectorAll('[name]')]);
}

/**
 * @param {HTMLElement} node
 * @param {URLSearchParams} params
 */
export function fillControls(node, params) {
  for (const control of controlsIn(node)) setValue(control, params.get(control.name) || '');
}

/**
 * Controls that keep their values in the page's address, so that it can be shared. A change sends
 * the event "filter", whose detail is a FilterChange.
 * @param {...HTMLElement} controls
 */
export function filterBar(...controls) {
  // Enter submits a form of several boxes only if it has such a button.
  const form = el('form', 'filters', ...controls, el('input', { type: 'submit', hidden: true }));
  /** @type {EventTarget | null} */
  let previous = null;
  form.onchange = form.onsubmit = (/** @type {Event} */ event) => {
    event.preventDefault();
    const { target } = event;
    const isGradual = target instanceof HTMLInputElement && target.type !== 'text';
    /** @type {FilterChange} */
    const detail = {
      values: controlsIn(form).map(({ name, value, disabled }) => [name, disabled ? '' : value]),
      amends: isGradual && target === previous,
    };
    previous = target;
    form.dispatchEvent(new CustomEvent('filter', { bubbles: true, detail }));
  };
  return form;
}

/** A box for the parameter `at`, and a slider over a table's history that fills it in. */
export class AsOf {
  constructor() {
    const box = textBox('at', 'Now');
    this.slider = el('input', { id: 'slider', type: 'range' });
    this.range = el('span', '', 'Revisions');
    this.controls = [momentControl('As of', box), el('label', 'wide', this.range, this.slider)];
    this.slider.oninput = () => {
      box.value = this.slider.value;
    };
  }

  /**
   * @param {Status} status
   * @param {string} table
   * @param {number} revision The one that is shown.
   */
  show(status, table, revision) {
    if (this.slider.matches(':active')) return;
    const floor = floorOf(status, table);
    this.range.textContent = `Revisions ${floor} to ${status.revision}`;
    Object.assign(this.slider, { min: floor, max: status.revision, value: revision });
  }
}
