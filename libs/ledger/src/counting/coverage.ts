import type { Sql } from '@fleetmeter/database';
import { LRUCache } from 'lru-cache';
import { isUsage, type Entry } from '../entry.js';
import type { EventAddress } from '../store/event-queries.js';
import { lockCoverage } from '../store/locks.js';
import { hourOf, iso } from '../time.js';

// Metrics repeat the other sources. One that names no session cannot be held against its own, so it counts only where
// its tenant has no better source for that agent within a day of it.

interface CoveredHour {
  tenant_id: number;
  agent: string;
  hour: string;
}

const HOURS = 'json_to_recordset($1::text::json) AS h (tenant_id integer, agent text, hour timestamptz)';

const keyOf = ({ tenantId, agent, time }: Pick<Entry, 'tenantId' | 'agent' | 'time'>) =>
  `${tenantId} ${hourOf(time)} ${agent}`;

function hoursOf(entries: Entry[]): Map<string, CoveredHour> {
  const hours = new Map<string, CoveredHour>();
  for (const entry of entries) {
    hours.set(keyOf(entry), { tenant_id: entry.tenantId, agent: entry.agent, hour: iso(hourOf(entry.time)) });
  }
  return hours;
}

export interface Extension {
  /** Counted metrics that the new hours displace. */
  displaced: EventAddress[];
  /** To be called once the transaction has committed. */
  remember(): void;
}

export class Coverage {
  private readonly stored = new LRUCache<string, true>({ max: 20_000 });

  /** Stores the hours that these reports cover, under a lock that keeps loose metrics from being judged meanwhile. */
  async extend(sql: Sql, reported: Entry[]): Promise<Extension> {
    const covering = reported.filter(
      (entry) => entry.source !== 'metric' && isUsage(entry.action, entry.facts) && !this.stored.has(keyOf(entry)),
    );
    const tenantsOf = (entries: Entry[]) => entries.map((entry) => entry.tenantId);
    await lockCoverage(sql, tenantsOf(reported.filter((entry) => entry.loose)), tenantsOf(covering));
    const hours = hoursOf(covering);
    const remember = () => hours.forEach((_, key) => this.stored.set(key, true));
    if (hours.size === 0) return { displaced: [], remember };
    const displaced = await sql.query<EventAddress>(
      `WITH added AS (INSERT INTO fm.covered_hours SELECT * FROM ${HOURS} ON CONFLICT DO NOTHING RETURNING *)
       SELECT DISTINCT s.tenant_id AS "tenantId", s.name AS stream, e.id
       FROM added, LATERAL (
         SELECT stream_id, id FROM fm.events
         WHERE loose AND counted AND (tenant_id, agent) = (added.tenant_id, added.agent)
           AND time >= added.hour - interval '24 hours' AND time < added.hour + interval '25 hours'
         OFFSET 0) e
       JOIN fm.streams s ON s.id = e.stream_id`,
      [JSON.stringify([...hours.values()])],
    );
    return { displaced, remember };
  }
}

/** Those of the loose metrics that have a better source near them. */
export async function coveredAmong(sql: Sql, loose: Entry[]): Promise<Entry[]> {
  if (loose.length === 0) return [];
  const covered = await sql.query<{ tenant_id: number; agent: string; hour: Date }>(
    `SELECT * FROM ${HOURS} WHERE EXISTS (
       SELECT FROM fm.covered_hours c
       WHERE (c.tenant_id, c.agent) = (h.tenant_id, h.agent)
         AND c.hour BETWEEN h.hour - interval '24 hours' AND h.hour + interval '24 hours')`,
    [JSON.stringify([...hoursOf(loose).values()])],
  );
  const keys = new Set(
    covered.map(({ tenant_id, agent, hour }) => keyOf({ tenantId: tenant_id, agent, time: hour.getTime() })),
  );
  return loose.filter((entry) => keys.has(keyOf(entry)));
}
