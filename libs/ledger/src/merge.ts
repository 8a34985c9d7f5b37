import { blankReport, SOURCES, type Facts } from '@fleetmeter/events';
import { compareText } from '@fleetmeter/runtime';
import { isSession, rankOf, type Entry } from './entry.js';
import { FACT_NAMES, type FactName } from './facts.js';
import { lookAlikeKey } from './identity.js';
import { canonicalJson, storableJson } from './storable.js';

// Each field takes the least of its candidates under a total order, so merging is commutative, associative and
// idempotent. That needs the rank of the source behind each field: `ranks` has a digit for the time, stream, action and
// each fact, and omits those at its end that equal the rank of the entry's own source.
const TIME = 0;
const STREAM = 1;
const ACTION = 2;
const FIRST_FACT = 3;

/** A time of arrival gives way to any time that an agent stated. */
export const RECEIVED_TIME_RANKS = '9';

export const hasOwnTime = (entry: Entry): boolean => !entry.ranks.startsWith(RECEIVED_TIME_RANKS);

const rankAt = (entry: Entry, field: number) => Number(entry.ranks[field] ?? rankOf(entry.source));

export const rankOfFact = (entry: Entry, name: FactName): number =>
  rankAt(entry, FIRST_FACT + FACT_NAMES.indexOf(name));

/** Negative where only the first holds. */
const prefer = (a: boolean, b: boolean) => Number(b) - Number(a);

const isRefusal = ({ action }: Entry) => action === 'tool.failed' || action === 'approval.denied';

/** Within one source the greater number wins: a call's counts only grow while it streams. */
function compareValues(a: unknown, b: unknown): number {
  if (a === b) return 0;
  if (typeof a === 'number' && typeof b === 'number') return b - a;
  return compareText(canonicalJson(a), canonicalJson(b));
}

function compareFact(a: Entry, b: Entry, name: FactName, field: number): number {
  const [first, second] = [a.facts[name], b.facts[name]];
  if (first === undefined || second === undefined) return prefer(first !== undefined, second !== undefined);
  const failure = name === 'exitCode' ? prefer(first !== 0, second !== 0) : 0;
  return failure || rankAt(a, field) - rankAt(b, field) || compareValues(first, second);
}

const asStored = (attributes: object) =>
  Object.entries(JSON.parse(storableJson(attributes)) as Record<string, unknown>);

/** Gives `known` itself where `other` adds nothing. */
function mergeAttributes(known: Entry['attributes'], other: Entry['attributes']): Entry['attributes'] {
  let merged = known;
  for (const source of SOURCES) {
    const offered = other?.[source];
    if (!offered) continue;
    if (!known?.[source]) {
      merged = { ...merged, [source]: offered };
      continue;
    }
    const held = new Map(asStored(known[source]));
    const better = asStored(offered).filter(
      ([key, value]) => !held.has(key) || compareValues(value, held.get(key)) < 0,
    );
    if (better.length > 0) merged = { ...merged, [source]: Object.fromEntries([...held, ...better]) };
  }
  return merged;
}

/** Two accounts of one action as one. Gives `known` itself where `other` adds nothing. */
export function merge(known: Entry, other: Entry): Entry {
  const winners = new Set<Entry>();
  const pick = (order: number) => {
    const winner = order <= 0 ? known : other;
    winners.add(winner);
    return winner;
  };
  const byRank = (field: number) => rankAt(known, field) - rankAt(other, field);

  const best = pick(
    rankOf(known.source) - rankOf(other.source) || known.keyId - other.keyId || compareText(known.agent, other.agent),
  );
  const timed = pick(byRank(TIME) || known.time - other.time);
  const placed = pick(
    prefer(isSession(known.stream), isSession(other.stream)) ||
      byRank(STREAM) ||
      compareText(known.stream, other.stream),
  );
  const named = pick(
    prefer(isRefusal(known), isRefusal(other)) ||
      prefer(!known.inferred, !other.inferred) ||
      byRank(ACTION) ||
      compareText(known.action, other.action),
  );
  const ranks = [rankAt(timed, TIME), rankAt(placed, STREAM), rankAt(named, ACTION)];
  const given: Partial<Record<FactName, unknown>> = blankReport();
  FACT_NAMES.forEach((name, index) => {
    const giver = pick(compareFact(known, other, name, FIRST_FACT + index));
    const value = giver.facts[name];
    if (value !== undefined) given[name] = value;
    ranks.push(value === undefined ? rankOf(best.source) : rankAt(giver, FIRST_FACT + index));
  });
  while (ranks.at(-1) === rankOf(best.source)) ranks.pop();

  const sources = known.sources | other.sources;
  const attributes = mergeAttributes(known.attributes, other.attributes);
  if (!winners.has(other) && sources === known.sources && attributes === known.attributes) return known;

  const facts = given as Facts;
  const entry = {
    ...known,
    stream: placed.stream,
    time: timed.time,
    keyId: best.keyId,
    agent: best.agent,
    action: named.action,
    inferred: named.inferred,
    source: best.source,
    sources,
    ranks: ranks.join(''),
    yieldsTo: best.yieldsTo,
    matchable: known.matchable || other.matchable,
    facts,
    attributes,
  };
  if (!known.base && (known.siblingKey ?? other.siblingKey)) entry.siblingKey = lookAlikeKey(entry, facts);
  return entry;
}
