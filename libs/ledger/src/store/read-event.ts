import {
  blankReport,
  toNanoUsd,
  type Action,
  type Cost,
  type Facts,
  type NanoUsd,
  type Source,
  type Tokens,
} from '@fleetmeter/events';
import { amountsOf } from '../counting/series.js';
import type { Entry } from '../entry.js';
import { categoryOfEntry, type LedgerEvent } from '../event.js';
import { INTEGER_FACTS, packQuantities, RESULTS, TEXT_FACTS, unpackQuantities } from '../facts.js';
import { storableJson } from '../storable.js';
import { iso } from '../time.js';
import type { Stream } from './streams.js';

const BUCKETS = [
  ['input', 'input'],
  ['cacheRead', 'cache_read'],
  ['cacheWrite', 'cache_write'],
  ['output', 'output'],
  ['reasoning', 'reasoning'],
] as const;

type NumberColumn =
  | `${(typeof BUCKETS)[number][1]}_${'tokens' | 'cost_usd'}`
  | (typeof INTEGER_FACTS)[number][1]
  | `${'cost' | 'reported_cost' | 'computed_cost' | 'cost_upper_bound' | 'cache_savings'}_usd`
  | 'context_utilization';

type TextColumn =
  (typeof TEXT_FACTS)[number][1] | ('ranks' | 'sibling_key' | 'people_team' | 'given' | 'base' | 'price_table_version');

export interface EventRow extends Record<NumberColumn, number | null>, Record<TextColumn, string | null> {
  stream_id: number;
  time: Date;
  id: string;
  tenant_id: number;
  revision: number;
  day: string;
  key_id: number;
  sources: number;
  counted: boolean;
  matchable: boolean;
  inferred: boolean;
  yields_to: string | null;
  source: Source;
  agent: string;
  action: Action;
  labels: Facts['labels'] | null;
  is_estimate: boolean | null;
  notional: boolean | null;
  attributes: Entry['attributes'] | null;
}

const columnsOf = (facts: readonly (readonly [string, string])[], suffix = '') =>
  facts.map(([, column]) => column + suffix).join();

/** In the order in which `rowOf` writes them. */
export const EVENT_COLUMNS = `stream_id, time, id, tenant_id, revision, day, key_id, sources,
  counted, matchable, inferred, yields_to, source, ranks, sibling_key, agent, action, category,
  people_team, labels, context_utilization, given, base, attributes,
  ${columnsOf(TEXT_FACTS)}, ${columnsOf(INTEGER_FACTS)}, ${columnsOf(RESULTS)},
  ${columnsOf(BUCKETS, '_tokens')}, ${columnsOf(BUCKETS, '_cost_usd')}, cache_write_1h_tokens,
  cost_usd, reported_cost_usd, computed_cost_usd, cost_upper_bound_usd, cache_savings_usd,
  is_estimate, notional, price_table_version`;

const NULL = '\\N';
const SPECIAL = /[\\\t\n\r]/;
const ALL_SPECIAL = new RegExp(SPECIAL, 'g');
const ESCAPES: Record<string, string> = { '\\': '\\\\', '\t': '\\t', '\n': '\\n', '\r': '\\r' };

function text(value: string | undefined): string {
  if (value === undefined) return NULL;
  return SPECIAL.test(value) ? value.replace(ALL_SPECIAL, (special) => ESCAPES[special] ?? special) : value;
}
const json = (value: object | undefined) => (value ? text(storableJson(value)) : NULL);
const flag = (value: boolean) => (value ? 't' : 'f');

/** As a `numeric` literal, with no rounding on the way. */
export const usdLiteral = (nano: NanoUsd): string => (nano === 0 ? '0' : `${nano}e-9`);
const usd = (nano: NanoUsd | undefined) => (nano === undefined ? NULL : usdLiteral(nano));

const NO_USAGE = new Array<string>(2 * BUCKETS.length + 9).fill(NULL).join('\t');

function usageOf({ tokens, cost, amounts, reported }: LedgerEvent): string {
  if (!tokens || !cost) return NO_USAGE;
  return [
    ...BUCKETS.map(([bucket]) => tokens[bucket]),
    ...BUCKETS.map(([bucket]) => usd(cost.parts?.[bucket])),
    amounts.cacheWrite1h ?? NULL,
    ...[cost.figure, reported, cost.computed, cost.upperBound, cost.cacheSavings].map(usd),
    flag(cost.isEstimate),
    flag(cost.notional),
    text(cost.priceTableVersion),
  ].join('\t');
}

/** One line of COPY's text format, without its end. Joined, since adding strings up would keep every part alive. */
export function rowOf(event: LedgerEvent): string {
  const { entry, amounts } = event;
  const { facts, base } = entry;
  const fields = [
    event.stream.id,
    iso(entry.time),
    entry.id,
    entry.tenantId,
    event.revision,
    event.day,
    entry.keyId,
    entry.sources,
    flag(event.counted),
    flag(entry.matchable),
    flag(entry.inferred),
    text(entry.yieldsTo),
    entry.source,
    entry.ranks || NULL,
    entry.siblingKey ?? NULL,
    text(entry.agent),
    text(entry.action),
    text(categoryOfEntry(entry)),
    text(event.peopleTeam),
    json(facts.labels),
    event.utilization ?? NULL,
    packQuantities(facts) || NULL,
    base ? packQuantities(base) : NULL,
    json(entry.attributes),
  ];
  for (const [name] of TEXT_FACTS) fields.push(text(facts[name]));
  for (const [name] of INTEGER_FACTS) fields.push(facts[name] ?? NULL);
  for (const [name] of RESULTS) fields.push(amounts[name] ?? NULL);
  fields.push(usageOf(event));
  return fields.join('\t');
}

const nano = (value: number | null) => (value === null ? undefined : toNanoUsd(value));

function bucketsOf(valueOf: (column: (typeof BUCKETS)[number][1]) => number | null | undefined): Tokens | undefined {
  if (typeof valueOf('input') !== 'number') return undefined;
  const buckets = { input: 0, cacheRead: 0, cacheWrite: 0, output: 0, reasoning: 0 };
  for (const [bucket, column] of BUCKETS) buckets[bucket] = valueOf(column) ?? 0;
  return buckets;
}

function costOf(row: EventRow): Cost | undefined {
  if (row.is_estimate === null) return undefined;
  return {
    figure: nano(row.cost_usd),
    computed: nano(row.computed_cost_usd),
    upperBound: nano(row.cost_upper_bound_usd),
    parts: bucketsOf((bucket) => nano(row[`${bucket}_cost_usd`])),
    cacheSavings: nano(row.cache_savings_usd),
    isEstimate: row.is_estimate,
    notional: row.notional ?? false,
    priceTableVersion: row.price_table_version ?? undefined,
  };
}

function factsOf(row: EventRow): Facts {
  const facts: Record<string, unknown> = Object.assign(blankReport(), unpackQuantities(row.given ?? ''));
  for (const [name, column] of TEXT_FACTS) facts[name] = row[column] ?? undefined;
  for (const [name, column] of INTEGER_FACTS) facts[name] = row[column] ?? undefined;
  facts.labels = row.labels ?? undefined;
  return facts;
}

export function eventOf(row: EventRow, stream: Stream): LedgerEvent {
  const entry: Entry = {
    id: row.id,
    tenantId: row.tenant_id,
    stream: stream.name,
    time: row.time.getTime(),
    keyId: row.key_id,
    agent: row.agent,
    action: row.action,
    inferred: row.inferred,
    source: row.source,
    sources: row.sources,
    ranks: row.ranks ?? '',
    matchable: row.matchable,
    yieldsTo: row.yields_to ?? undefined,
    coversTrace: undefined,
    siblingKey: row.sibling_key ?? undefined,
    base: row.base === null ? undefined : unpackQuantities(row.base),
    facts: factsOf(row),
    attributes: row.attributes ?? undefined,
  };
  return {
    entry,
    stream,
    revision: row.revision,
    counted: row.counted,
    day: row.day,
    peopleTeam: row.people_team ?? undefined,
    utilization: row.context_utilization ?? undefined,
    amounts: amountsOf(entry),
    tokens: bucketsOf((bucket) => row[`${bucket}_tokens`]),
    reported: nano(row.reported_cost_usd),
    cost: costOf(row),
  };
}
