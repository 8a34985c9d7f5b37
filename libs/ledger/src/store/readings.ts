import type { Sql } from '@fleetmeter/database';
import { compareText, groupBy } from '@fleetmeter/runtime';
import { packQuantities, unpackQuantities, type Quantities } from '../facts.js';
import { iso, utcDay } from '../time.js';
import { ColumnArrays } from './column-arrays.js';

export interface HourlyReading {
  tenantId: number;
  series: string;
  hour: number;
  /** The event that has this hour's rise. */
  eventId: string;
  /** The highest that the series had come to by the hour's end. */
  reached: Quantities;
}

interface Span {
  tenantId: number;
  series: string;
  first: number;
  last: number;
}

const SPANS = new ColumnArrays<Span>([
  { name: 'id', type: 'uuid', of: (span) => span.series },
  { name: 'tenant_id', type: 'integer', of: (span) => span.tenantId },
  { name: 'last_day', type: 'date', of: (span) => utcDay(span.last) },
  { name: 'since', type: 'timestamptz', of: (span) => iso(span.first) },
]);

function spansOf(readings: HourlyReading[]): Span[] {
  const spans = new Map<string, Span>();
  for (const { tenantId, series, hour } of readings) {
    const { first = hour, last = hour } = spans.get(series) ?? {};
    spans.set(series, { tenantId, series, first: Math.min(first, hour), last: Math.max(last, hour) });
  }
  return [...spans.values()].sort((a, b) => compareText(a.series, b.series));
}

/** Locks the series of these readings. Gives each one's stored readings in order, from the last before these on. */
export async function lockSeries(sql: Sql, readings: HourlyReading[]): Promise<Map<string, HourlyReading[]>> {
  const spans = SPANS.values(spansOf(readings));
  // A conflict locks its row even where it updates nothing. Only the next statement sees what it waited for.
  await sql.query(
    `INSERT INTO fm.metric_series AS s SELECT id, tenant_id, last_day FROM ${SPANS.table('wanted')}
     ON CONFLICT (id) DO UPDATE SET last_day = excluded.last_day WHERE s.last_day < excluded.last_day`,
    spans,
  );
  const rows = await sql.query<Omit<HourlyReading, 'hour' | 'reached'> & { hour: Date; reached: string }>(
    `SELECT wanted.tenant_id AS "tenantId", r.* FROM ${SPANS.table('wanted')}, LATERAL (
       SELECT series, hour, event_id AS "eventId", reached FROM fm.readings
       WHERE series = wanted.id AND hour >= coalesce(
         (SELECT max(hour) FROM fm.readings WHERE series = wanted.id AND hour < since), since)
       OFFSET 0) r
     ORDER BY hour`,
    spans,
  );
  const stored = rows.map((row) => ({ ...row, hour: row.hour.getTime(), reached: unpackQuantities(row.reached) }));
  return groupBy(stored, (reading) => reading.series);
}

const READINGS = new ColumnArrays<HourlyReading>([
  { name: 'hour', type: 'timestamptz', of: (reading) => iso(reading.hour) },
  { name: 'series', type: 'uuid', of: (reading) => reading.series },
  { name: 'event_id', type: 'uuid', of: (reading) => reading.eventId },
  { name: 'reached', type: 'text', of: (reading) => packQuantities(reading.reached) },
]);

export async function saveReadings(sql: Sql, readings: HourlyReading[]): Promise<void> {
  if (readings.length === 0) return;
  await sql.query(
    `INSERT INTO fm.readings (${READINGS.names}) SELECT * FROM ${READINGS.table('readings')}
     ON CONFLICT (series, hour) DO UPDATE SET reached = excluded.reached`,
    READINGS.values(readings),
  );
}
