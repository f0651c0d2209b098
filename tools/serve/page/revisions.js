import { isRefusal } from './api.js';
import { exactTime } from './times.js';

/**
 * The revision through which a table's history is gone, or the whole log's if there is no table.
 * @param {Floors} floors
 * @param {string | null} table
 */
export function floorOf(floors, table) {
  return (floors.table_floors.find((each) => each.table === table) || floors).floor;
}

/**
 * The revision that a typed revision or time stands for just now. That changes while the time is
 * yet to come. A time includes its whole second, because cards hide the fraction.
 * @param {Source} source
 * @param {string} text
 * @param {boolean} wholeDay
 * @returns {Promise<number>}
 */
async function resolve({ status, get }, text, wholeDay) {
  if (/^\d+$/.test(text)) return Number(text);
  const to = exactTime(text, { day: wholeDay, second: true });
  // The log tells where even an empty range ends.
  const { revision } = await get(['log'], { after: 'now', to, limit: 1 });
  return Math.min(revision, status.revision);
}

/**
 * The last revision that "As of" or "Through" includes.
 * @param {Source} source
 * @param {string | null} text
 */
export async function revisionThrough(source, text) {
  return text ? resolve(source, text, true) : source.status.revision;
}

/**
 * The last revision that "After" leaves out, or 0 if it leaves out nothing that is kept.
 * @param {Source} source
 * @param {string | null} text
 */
export async function revisionAfter(source, text) {
  try {
    return text ? await resolve(source, text, false) : 0;
  } catch (error) {
    if (isRefusal(error, 410)) return 0;
    throw error;
  }
}

/**
 * Warns that a past state may lack rows that it once had. Empty if no erasure has come since.
 * @param {Status} status
 * @param {number} revision
 */
export function erasureWarning({ last_erasure: erasure }, revision) {
  return erasure > revision
    ? `Rows whose past was erased, most recently in revision ${erasure}, are left out.`
    : '';
}
