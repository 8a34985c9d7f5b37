import type { Addends, Quantity, Reading, Report } from '@fleetmeter/events';
import type { TelemetryRecord } from '@fleetmeter/otlp';
import { groupBy } from '@fleetmeter/runtime';
import { POINT_ATTRIBUTE } from './common.js';
import { SUMMED_FACTS } from './facts.js';
import { toText } from './fields.js';

/** One number of a data point. */
export interface Amount {
  fact: Quantity;
  value: number;
  point: TelemetryRecord;
}

const SUMMED = new Set<string>(SUMMED_FACTS);
const HASH = /^[0-9a-f]{16}$/;

/** A point's report has one as a rule. */
export function amountsOf(report: Report, point: TelemetryRecord): Amount[] {
  const amounts: Amount[] = [];
  for (const name in report) {
    const value = report[name as keyof Report];
    if (typeof value === 'number' && SUMMED.has(name)) amounts.push({ fact: name as Quantity, value, point });
  }
  return amounts;
}

/** It is stored, and an archive can give any text for it. */
function markOf(point: TelemetryRecord): string {
  const mark = toText(point.attributes[POINT_ATTRIBUTE]) ?? '';
  return HASH.test(mark) ? mark : '';
}

export function addendsOf(amounts: Amount[]): Addends {
  const addends: Addends = {};
  for (const { fact, value, point } of amounts) (addends[fact] ??= []).push([value, markOf(point)]);
  return addends;
}

/** A running total's series is named by its own start. A delta is a series of one reading. */
function seriesOf({ fact, point }: Amount): string {
  const mark = markOf(point);
  return point.temporality === 'cumulative'
    ? `${Math.floor(point.startTime)} ${mark}`
    : `${point.exactTime} ${fact} ${mark}`;
}

export function readingsOf(amounts: Amount[]): Reading[] {
  return [...groupBy(amounts, seriesOf)].map(([series, own]) => {
    const totals: Reading['totals'] = {};
    for (const { fact, value } of own) totals[fact] = (totals[fact] ?? 0) + value;
    // Two machines can export in the same millisecond: the number tells them apart.
    const isDelta = own[0]?.point.temporality !== 'cumulative';
    return { series: isDelta ? `${series} ${Object.values(totals).join()}` : series, totals };
  });
}
