import { copyOf, type Entry } from '../entry.js';
import { packQuantities, QUANTITIES, type Quantities } from '../facts.js';

/** What an entry adds: for a point of a cumulative series, its growth over the points before it. */
export function amountsOf({ facts, base }: Entry): Quantities {
  if (!base) return facts;
  const growth: Quantities = {};
  for (const name of QUANTITIES) {
    const total = facts[name];
    if (total !== undefined) growth[name] = Math.max(0, total - (base[name] ?? 0));
  }
  return growth;
}

/** A point that only repeats where its series stood. */
export const isIdle = (entry: Entry): boolean =>
  entry.base !== undefined && !Object.values(amountsOf(entry)).some(Boolean);

function reachedAt({ facts, base = {} }: Entry): Quantities {
  const reached = { ...base };
  for (const name of QUANTITIES) {
    const total = facts[name];
    if (total !== undefined) reached[name] = Math.max(total, base[name] ?? 0);
  }
  return reached;
}

/**
 * Consecutive points of one series, each based on the one before it. The earliest keeps its base, which outlives the
 * points that retention has dropped. A point whose base is right is returned as it is.
 */
export function rebase(points: Entry[]): Entry[] {
  let previous: Entry | undefined;
  return points
    .toSorted((a, b) => a.time - b.time)
    .map((point) => {
      const base = previous && reachedAt(previous);
      const isStale = base && packQuantities(base) !== packQuantities(point.base ?? {});
      return (previous = isStale ? Object.assign(copyOf(point), { base }) : point);
    });
}
