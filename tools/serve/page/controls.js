import { el, href } from './dom.js';

/**
 * @param {string} label
 * @param {string} name
 * @param {URLSearchParams} params
 * @param {string} placeholder
 */
export function textControl(label, name, params, placeholder) {
  const value = params.get(name) || '';
  return el('label', '', label, el('input', { name, value, placeholder, spellcheck: false }));
}

/**
 * @param {string} label
 * @param {string} name
 * @param {URLSearchParams} params
 * @param {string} none What to call the absence of a choice.
 * @param {string[]} choices
 */
export function choiceControl(label, name, params, none, choices) {
  const options = choices.map((value) =>
    el('option', { value, selected: value === params.get(name) }, value));
  return el('label', '', label,
    el('select', { name }, el('option', { value: '' }, none), ...options));
}

/**
 * Controls that keep their values in the page's address, so that it can be shared.
 * @param {string} view
 * @param {Query} fixed
 * @param {...HTMLElement} controls
 */
export function filterBar(view, fixed, ...controls) {
  const form = el('form', 'filters', ...controls);
  form.onchange = form.onsubmit = (/** @type {Event} */ event) => {
    event.preventDefault();
    const query = { ...fixed };
    new FormData(form).forEach((value, name) => {
      query[name] = String(value);
    });
    location.hash = href(view, query);
  };
  return form;
}

/**
 * A box for the parameter `at`, and a slider over the table's history that fills it in.
 * @param {URLSearchParams} params
 * @param {Status} status
 * @param {string} table
 * @param {number} shown The revision that `at` stands for.
 */
export function revisionControls(params, status, table, shown) {
  const { floor } = status.table_floors.find((each) => each.table === table) || status;
  const box = textControl('As of', 'at', params, 'now, a revision or a time');
  const slider = el('input', {
    id: 'slider', type: 'range', min: String(floor), max: String(status.revision),
  });
  slider.value = String(shown);
  slider.oninput = () => {
    /** @type {HTMLInputElement} */ (box.control).value = slider.value;
  };
  return [box, el('label', 'wide', `Revisions ${floor} to ${status.revision}`, slider)];
}
