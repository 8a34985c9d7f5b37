import { toolStepOf, type Action, type Facts, type Report } from '@fleetmeter/events';
import { DAY_MS } from '@fleetmeter/runtime';
import { isUsage, NO_SESSION, rankOf, type Entry } from './entry.js';
import { INTEGER_FACTS, QUANTITIES, TEXT_FACTS } from './facts.js';
import { lookAlikeKey, ownId, placeOf, sharedId, uuidOf } from './identity.js';
import { RECEIVED_TIME_RANKS } from './merge.js';
import { storableText } from './storable.js';
import { hourOf } from './time.js';

/** The reports of one request, with what ingest knew of it. The ledger takes them over, and may alter them. */
export interface Delivery {
  tenantId: number;
  keyId: number;
  receivedAt: number;
  reports: Report[];
}

const EARLIEST_PLAUSIBLE = Date.UTC(2020, 0, 1);
const MAX_INTEGER = 2 ** 31 - 1;
/** Far above any real running total, and low enough that sums stay exact. */
const MAX_QUANTITY = 1e13;
const MAX_COST_USD = 1e6;

const asInteger = (value: number) => (Math.abs(value) <= MAX_INTEGER ? Math.round(value) : undefined);
const asQuantity = (value: number) => (value >= 0 && value <= MAX_QUANTITY ? Math.round(value) : undefined);
const asCost = (value: number) => (value >= 0 && value <= MAX_COST_USD ? value : undefined);

const TEXTS = new Set<string>(TEXT_FACTS.map(([name]) => name));
const NUMBERS = new Map<string, (value: number) => number | undefined>([
  ...INTEGER_FACTS.map(([name]) => [name, asInteger] as const),
  ...QUANTITIES.map((name) => [name, name === 'reportedCostUsd' ? asCost : asQuantity] as const),
]);

/** Leaves out or trims what its column could not hold, so that one odd field never costs the event. */
function makeStorable(facts: Facts): void {
  const values = facts as Record<string, unknown>;
  // Most facts are absent, and this loop passes those over many times faster than one that asks for each by name.
  for (const name in values) {
    const value = values[name];
    if (value === undefined) continue;
    let stored: unknown = value;
    if (typeof value === 'string') stored = TEXTS.has(name) ? storableText(value) || undefined : value;
    else if (typeof value === 'number') stored = (NUMBERS.get(name) ?? Number)(value);
    if (stored !== value) values[name] = stored;
  }
  if (facts.labels && isEmpty(facts.labels)) facts.labels = undefined;
}

function isEmpty(object: object): boolean {
  for (const key in object) if (Object.hasOwn(object, key)) return false;
  return true;
}

const actionOf = ({ action, exitCode }: Report): Action =>
  exitCode && toolStepOf(action) === 'result' ? 'tool.failed' : (storableText(action) as Action);

export function entryOf(report: Report, { tenantId, keyId, receivedAt }: Delivery): Entry {
  const { source, cumulative, attributes, time: ownTime = 0 } = report;
  const isPlausible = ownTime >= EARLIEST_PLAUSIBLE && ownTime <= receivedAt + DAY_MS;
  const time = Math.floor(isPlausible ? ownTime : receivedAt);
  const place = placeOf(report);
  const shared = cumulative ? undefined : sharedId(tenantId, place, report);
  const id = shared ?? ownId(tenantId, place, report);
  const stream = place || NO_SESSION + id;
  const agent = storableText(report.agent);
  makeStorable(report);
  const pairKey = report.pairsByCounts && lookAlikeKey({ tenantId, stream, agent }, report);
  const isLooseMetric = source === 'metric' && !place && isUsage(report.action, report);
  const trace = report.competesInTrace && report.traceId ? uuidOf(`${agent}\0${report.traceId}`) : undefined;
  return {
    // A series has an event for each hour, so that its growth falls on the right days.
    id: cumulative ? uuidOf(`${id}\0${hourOf(time)}`) : id,
    tenantId,
    stream,
    time,
    keyId,
    agent,
    action: actionOf(report),
    inferred: report.fidelity === 'inferred',
    source,
    sources: 1 << rankOf(source),
    ranks: isPlausible ? '' : RECEIVED_TIME_RANKS,
    matchable: shared !== undefined || pairKey !== undefined,
    yieldsTo: isLooseMetric ? agent : source === 'total' ? trace : undefined,
    coversTrace: source === 'total' ? undefined : trace,
    siblingKey: cumulative ? id : pairKey,
    base: cumulative ? {} : undefined,
    facts: report,
    attributes: attributes && !isEmpty(attributes) ? attributes : undefined,
  };
}
