import { setTimeout as sleep } from 'node:timers/promises';
import type { Sql } from '@fleetmeter/database';
import { UserError } from '@fleetmeter/runtime';
import type { LaneSignal } from './spec.js';
import type { StoredDestination } from './stored.js';

const POLL_MS = 100;
/** Two pushes at their longest, and export's time to notice. */
const TEST_WAIT_MS = 25_000;

export interface LaneStatus {
  signal: LaneSignal;
  state: 'new' | 'ok' | 'rejecting' | 'failing' | 'stalled';
  waiting: number;
  lag_seconds: number;
  sent: number;
  rejected: number;
  dropped: number;
  succeeded_at: Date | null;
  last_error: string | null;
  last_error_at: Date | null;
}

/** Without credentials: of the endpoint only what may be shown, and of the headers only their names. */
export type DestinationStatus = StoredDestination['settings'] & { name: string; status: LaneStatus[] };

// A lane is stalled when it has had work for a minute and no replica has taken it up.
const LANES = `
  SELECT d.name, signal,
    CASE
      WHEN (signal = 'metrics' OR waiting > 0) AND greatest(due_at, oldest) < now() - interval '1 minute' THEN 'stalled'
      WHEN failures > 0 THEN 'failing'
      WHEN last_error_at >= coalesce(succeeded_at, '-infinity') THEN 'rejecting'
      WHEN succeeded_at IS NULL THEN 'new'
      ELSE 'ok'
    END AS state,
    waiting,
    coalesce(floor(extract(epoch FROM now() -
      CASE WHEN signal = 'metrics' THEN coalesce(succeeded_at, l.created_at) ELSE oldest END)), 0) AS lag_seconds,
    sent, rejected, dropped, succeeded_at, last_error, last_error_at
  FROM fm.destinations d JOIN fm.lanes l ON l.destination_id = d.id,
    LATERAL (SELECT coalesce(sum(items), 0) AS waiting, min(queued_at) AS oldest FROM fm.spool WHERE lane_id = l.id) s
  WHERE d.tenant_id = $1 AND signal <> 'test' ORDER BY signal DESC`;

export async function listDestinations(sql: Sql, tenantId: number): Promise<DestinationStatus[]> {
  const destinations = await sql.query<Pick<StoredDestination, 'name' | 'settings'>>(
    'SELECT name, settings FROM fm.destinations WHERE tenant_id = $1 ORDER BY name',
    [tenantId],
  );
  const lanes = await sql.query<LaneStatus & { name: string }>(LANES, [tenantId]);
  return destinations.map(({ name, settings }) => ({
    ...settings,
    name,
    status: lanes.flatMap(({ name: owner, ...status }) => (owner === name ? status : [])),
  }));
}

export interface TestResult {
  ok: boolean;
  error: string | null;
}

/** Asks export to try the destination, and waits. Only there are the network, disk and guards those of real exports. */
export async function testDestination(
  sql: Sql,
  tenantId: number,
  name: string,
  waitMs = TEST_WAIT_MS,
): Promise<TestResult> {
  const [destination] = await sql.query<{ id: number; mode: string }>(
    `SELECT id, settings->>'mode' AS mode FROM fm.destinations WHERE tenant_id = $1 AND name = $2`,
    [tenantId, name],
  );
  if (!destination) throw new UserError(`there is no destination named ${name}`, 'not_found');
  if (destination.mode === 'off') throw new UserError(`the destination ${name} is off`);
  await sql.query(
    `INSERT INTO fm.lanes (destination_id, signal) VALUES ($1, 'test')
     ON CONFLICT (destination_id, signal) DO UPDATE SET due_at = now(), last_error = NULL, failures = 0, worker = NULL
     WHERE lanes.due_at = 'infinity'`,
    [destination.id],
  );
  const lane = `destination_id = $1 AND signal = 'test'`;
  for (const deadline = Date.now() + waitMs; Date.now() < deadline; await sleep(POLL_MS)) {
    const [test] = await sql.query<{ done: boolean; error: string | null }>(
      `SELECT due_at = 'infinity' AS done, last_error AS error FROM fm.lanes WHERE ${lane}`,
      [destination.id],
    );
    if (!test) return { ok: false, error: 'the destination was changed during the test' };
    if (test.done) return { ok: test.error === null, error: test.error };
  }
  await sql.query(`DELETE FROM fm.lanes WHERE ${lane}`, [destination.id]);
  return { ok: false, error: 'no export service took up the test: is one running?' };
}
