import { compareText, groupBy } from '@fleetmeter/runtime';
import { rankOf, type Entry } from '../entry.js';

/**
 * Of calls that look alike, those that are a better source's call seen again. What remains is as many as the source
 * with the most of them has.
 */
export function copiesAmong(lookAlikes: Entry[]): Entry[] {
  const inOrder = lookAlikes.toSorted(
    (a, b) => rankOf(a.source) - rankOf(b.source) || a.time - b.time || compareText(a.id, b.id),
  );
  let known = 0;
  return [...groupBy(inOrder, (entry) => entry.source).values()].flatMap((calls) => {
    const copies = calls.slice(0, known);
    known = Math.max(known, calls.length);
    return copies;
  });
}
