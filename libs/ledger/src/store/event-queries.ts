import type { Sql, Transaction } from '@fleetmeter/database';
import { groupBy } from '@fleetmeter/runtime';
import type { LedgerEvent } from '../event.js';
import { iso, WEEK_MS, weekOf } from '../time.js';
import { EVENT_COLUMNS, eventOf, rowOf, type EventRow } from './event-row.js';
import { partitionOf } from './partitions.js';
import type { Stream, StreamAddress } from './streams.js';

export interface EventAddress extends StreamAddress {
  id: string;
}

interface Probe {
  stream: Stream;
  value: string;
}

export interface SiblingProbe extends Probe {
  /** Of the siblings before this time, only the last is wanted. */
  since: number;
}

const IN_WEEKS = 'time >= $1::timestamptz AND time < $2::timestamptz';

/**
 * Runs one index search per probe, in only those partitions that its stream's stored events lie in. `OFFSET 0` keeps the
 * planner from trading the searches for a scan.
 */
async function find<P extends Probe>(
  sql: Sql,
  probes: P[],
  condition: string,
  columns: Record<string, [type: string, valueOf: (probe: P) => unknown]>,
): Promise<LedgerEvent[]> {
  const arrays = Object.values(columns).map(([type], index) => `$${index + 4}::${type}[]`);
  const text = `SELECT e.* FROM unnest($3::bigint[], ${arrays.join()}) AS p (stream_id, ${Object.keys(columns).join()}),
    LATERAL (SELECT * FROM fm.events WHERE ${IN_WEEKS} AND ${condition} OFFSET 0) e`;
  const events: LedgerEvent[] = [];
  for (const group of groupBy(probes, ({ stream }) => stream.storedWeeks?.join()).values()) {
    const weeks = group[0]?.stream.storedWeeks;
    if (!weeks) continue;
    const streams = new Map(group.map(({ stream }) => [stream.id, stream]));
    const rows = await sql.query<EventRow>(text, [
      iso(weeks[0]),
      iso(weeks[1] + WEEK_MS),
      group.map(({ stream }) => stream.id),
      ...Object.values(columns).map(([, valueOf]) => group.map(valueOf)),
    ]);
    for (const row of rows) {
      const stream = streams.get(row.stream_id);
      if (stream) events.push(eventOf(row, stream));
    }
  }
  return events;
}

const valueOf = (probe: Probe) => probe.value;

export const findById = (sql: Sql, probes: Probe[]): Promise<LedgerEvent[]> =>
  find(sql, probes, 'stream_id = p.stream_id AND id = p.id', { id: ['uuid', valueOf] });

export const findBySource = (sql: Sql, probes: Probe[]): Promise<LedgerEvent[]> =>
  find(sql, probes, 'stream_id = p.stream_id AND source = p.source', { source: ['text', valueOf] });

export const findSiblings = (sql: Sql, probes: SiblingProbe[]): Promise<LedgerEvent[]> =>
  find(
    sql,
    probes,
    `sibling_key = p.key AND time >= coalesce(
       (SELECT max(time) FROM fm.events WHERE ${IN_WEEKS} AND sibling_key = p.key AND time < p.since::timestamptz),
       p.since::timestamptz)`,
    { key: ['uuid', valueOf], since: ['text', (probe) => iso(probe.since)] },
  );

const byWeek = (events: LedgerEvent[]) => groupBy(events, (event) => weekOf(event.entry.time));

export async function deleteEvents(sql: Sql, events: LedgerEvent[]): Promise<void> {
  for (const [week, doomed] of byWeek(events)) {
    // By position, which is safe within one partition and a locked stream, and leaves the planner no worse way.
    await sql.query(
      `DELETE FROM fm.events WHERE ${IN_WEEKS} AND ctid = ANY (ARRAY(
         SELECT (SELECT ctid FROM fm.events WHERE ${IN_WEEKS} AND stream_id = p.stream_id AND id = p.id)
         FROM unnest($3::bigint[], $4::uuid[]) AS p (stream_id, id)))`,
      [iso(week), iso(week + WEEK_MS), doomed.map((event) => event.stream.id), doomed.map((event) => event.entry.id)],
    );
  }
}

export async function insertEvents(tx: Transaction, events: LedgerEvent[]): Promise<void> {
  for (const [week, added] of byWeek(events)) {
    await tx.copyIn(`${partitionOf(week)} (${EVENT_COLUMNS})`, `${added.map(rowOf).join('\n')}\n`);
  }
}
