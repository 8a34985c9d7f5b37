import type { Addends, Quantity } from '@fleetmeter/events';
import { copyOf, type Entry } from '../entry.js';
import { limited, limitOf, QUANTITIES, type Quantities } from '../facts.js';

// Points of one instant that differ only in attributes that are not read are one event. They may come in separate
// requests, and again, so the event keeps their values: a value counts as often as any one request had it.

const valuesOf = ({ addends, facts }: Entry, name: Quantity): number[] => addends?.[name] ?? [facts[name] ?? 0];

function lacking(known: Entry, other: Entry, name: Quantity): number[] {
  const spare = new Map<number, number>();
  for (const value of valuesOf(known, name)) spare.set(value, (spare.get(value) ?? 0) + 1);
  return valuesOf(other, name).filter((value) => {
    const left = spare.get(value) ?? 0;
    spare.set(value, left - 1);
    return value > 0 && left <= 0;
  });
}

export const bringsAddends = (known: Entry, other: Entry): boolean =>
  QUANTITIES.some((name) => lacking(known, other, name).length > 0);

/** The entry, with each quantity as the sum of the points of both accounts. */
export function withAddends(entry: Entry, known = entry, other = known): Entry {
  let addends: Addends | undefined;
  const sums: Quantities = {};
  for (const name of QUANTITIES) {
    const values = [...valuesOf(known, name), ...lacking(known, other, name)].filter(
      (value) => value > 0 && value <= limitOf(name),
    );
    if (values.length < 2) continue;
    // Sorted, so that a sum of fractions does not depend on their order.
    (addends ??= {})[name] = values.sort((a, b) => a - b);
    sums[name] = values.reduce((sum, value) => sum + value);
  }
  return Object.assign(copyOf(entry), { addends, facts: { ...entry.facts, ...limited(sums) } });
}
