// The page shows and reads every time in UTC, so that a link means the same to everyone.

import { el } from './dom.js';

const written =
  /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d)(?::(\d\d)(\.\d+)?)?)? ?(?:UTC|Z|([+-]\d\d):?(\d\d))?$/i;

/** @param {string} time In UTC, as RFC 3339 or as a picker gives it. */
export function timeText(time) {
  return `${time.slice(0, 19).replace('T', ' ')} UTC`;
}

/** @param {string} time As the server gives it. */
export function timeLabel(time) {
  return el('time', { dateTime: time, title: time }, timeText(time));
}

/**
 * Spells out a typed time with its zone, since the server would otherwise assume its own.
 * @param {string} text
 * @param {{day?: boolean, second?: boolean}} endOf Whether a plain date stands for the end of its
 *   day, and a time without a fraction for the end of its second. The default is the start.
 */
export function exactTime(text, endOf = {}) {
  if (/^(-?\d+|now|.* ago)$/.test(text)) return text;
  const match = written.exec(text);
  if (!match) {
    throw new Error(
      `"${text}" is not a time. Try 2026-12-29, 2026-12-29 13:20:59 or 7d ago.`);
  }
  const [, date, minute, second = '00', fraction, zoneHours, zoneMinutes] = match;
  const zone = zoneHours ? `${zoneHours}:${zoneMinutes}` : 'Z';
  if (!minute) return `${date}T${endOf.day ? '23:59:59.999999' : '00:00:00'}${zone}`;
  return `${date}T${minute}:${second}${fraction || (endOf.second ? '.999999' : '')}${zone}`;
}
