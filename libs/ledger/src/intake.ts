import { toolStepOf, type Action, type Facts, type Report } from '@fleetmeter/events';
import { isUsage, NO_SESSION, rankOf, type Entry } from './entry.js';
import { INTEGER_FACTS, QUANTITIES, TEXT_FACTS } from './facts.js';
import { lookAlikeKey, ownId, placeOf, sharedId, uuidOf } from './identity.js';
import { RECEIVED_TIME_RANKS } from './merge.js';
import { storableText } from './storable.js';
import { DAY_MS, hourOf } from './time.js';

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

/** Leaves out or trims what its column could not hold, so that one odd field never costs the event. */
function makeStorable(facts: Facts): void {
  const texts: Partial<Record<(typeof TEXT_FACTS)[number][0], string>> = facts;
  for (const [name] of TEXT_FACTS) {
    const text = texts[name];
    if (text !== undefined) texts[name] = storableText(text) || undefined;
  }
  for (const [name] of INTEGER_FACTS) {
    const value = facts[name];
    if (value !== undefined) facts[name] = Math.abs(value) <= MAX_INTEGER ? Math.round(value) : undefined;
  }
  for (const name of QUANTITIES) {
    const value = facts[name];
    if (value === undefined) continue;
    if (name === 'reportedCostUsd') facts[name] = value >= 0 && value <= MAX_COST_USD ? value : undefined;
    else facts[name] = value >= 0 && value <= MAX_QUANTITY ? Math.round(value) : undefined;
  }
  if (facts.labels && isEmpty(facts.labels)) facts.labels = undefined;
}

const isEmpty = (object: object) => Object.keys(object).length === 0;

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
    attributes: attributes && !isEmpty(attributes) ? { [source]: attributes } : undefined,
  };
}
