import type { Addends, Quantity } from '@fleetmeter/events';
import { copyOf, type Entry } from '../entry.js';
import { limited, limitOf, QUANTITIES, type Quantities } from '../facts.js';

// Points of one instant that differ only in attributes that are not read are one event. They may come in separate
// requests, and again, so the event keeps their values: a value counts as often as any one request had it.

/** Many times what an agent's export has. It bounds the row, and the cost of merging. */
const MAX_ADDENDS = 100;

const valuesOf = ({ addends, facts }: Entry, name: Quantity): number[] => addends?.[name] ?? [facts[name] ?? 0];

const sumOf = (values: number[]) => values.reduce((sum, value) => sum + value, 0);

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
  QUANTITIES.some((name) => other.facts[name] !== undefined && lacking(known, other, name).length > 0);

/** Sorted, so that a sum of fractions does not depend on their order. */
const ordered = (values: number[], name: Quantity) =>
  values.filter((value) => value > 0 && value <= limitOf(name)).sort((a, b) => b - a);

function summing(entry: Entry, valuesFor: (name: Quantity) => number[]): Entry {
  let addends: Addends | undefined;
  const sums: Quantities = {};
  for (const name of QUANTITIES) {
    const values = entry.facts[name] === undefined ? [] : valuesFor(name);
    if (values.length < 2) continue;
    (addends ??= {})[name] = values;
    sums[name] = sumOf(values);
  }
  return Object.assign(copyOf(entry), { addends, facts: { ...entry.facts, ...limited(sums) } });
}

/** A newly reported entry as it is stored. The points past the limit become one. */
export const withOwnAddends = (entry: Entry): Entry =>
  summing(entry, (name) => {
    const values = ordered(valuesOf(entry, name), name);
    const rest = values.splice(MAX_ADDENDS - 1);
    return ordered([...values, sumOf(rest)], name);
  });

/** The merged entry, with each quantity as the sum of both accounts' points: the greatest, up to the limit. */
export const withAddendsOf = (merged: Entry, known: Entry, other: Entry): Entry =>
  summing(merged, (name) =>
    ordered([...valuesOf(known, name), ...lacking(known, other, name)], name).slice(0, MAX_ADDENDS),
  );
