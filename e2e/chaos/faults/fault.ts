import assert from 'node:assert';
import { withClient } from '@fleetmeter/testing';
import type { FleetmeterProcess } from '../../support/index.js';
import type { Refusal } from '../client.js';
import type { Dice } from '../dice.js';
import type { Install } from '../install.js';
import { until } from '../until.js';

export interface Scene {
  install: Install;
  dice: Dice;
  outageMs: { brokers: number; postgres: number };
  flood: { calls: number; freshMs: number };
  /** Does the work, at a random moment, while the busy tenant sends. Gives the refusals that the tenant met. */
  underLoad: (work: () => Promise<unknown>) => Promise<Refusal[]>;
}

/** Breaks something, asserts what is particular to that, and mends it. It may return a figure for the report. */
export type Fault = (scene: Scene) => Promise<string | undefined>;

export function assertNone(refusals: Refusal[], what: string): void {
  assert(refusals.length === 0, `${refusals.length} requests were ${what}: ${JSON.stringify(refusals.slice(0, 5))}`);
}

export const isPushBack = ({ status, hasRetryHint }: Refusal): boolean =>
  hasRetryHint && ['503', 'UNAVAILABLE'].includes(status);

const LAST_WRITE = { normalize: 'fm.outbox', export: 'fm.spool' };
export type Writer = keyof typeof LAST_WRITE;

/** Holds a replica inside its batch's transaction, by locking the table that it writes last, while `work` is done. */
export function midTransaction<T>(
  { superuserUrl, replicas, sql }: Install,
  service: Writer,
  work: (held: FleetmeterProcess) => Promise<T>,
): Promise<T> {
  const table = LAST_WRITE[service];
  return withClient(superuserUrl, async (locker) => {
    // The work may be to crash Postgres.
    locker.on('error', () => undefined);
    await locker.query(`BEGIN; LOCK ${table} IN SHARE MODE`);
    const held = await until(async () => {
      const [waiter] = await sql<{ name: string }>(
        `SELECT application_name AS name FROM pg_stat_activity
         WHERE wait_event = 'relation' AND query LIKE '%INSERT INTO ' || $1 || '%' AND application_name LIKE '%' || $2`,
        [table, service],
      );
      const replica = replicas.of(service).find(({ env }) => env.PGAPPNAME === waiter?.name);
      assert(replica, `no replica of ${service} came to write ${table}`);
      return replica;
    }, 100);
    return work(held);
  });
}
