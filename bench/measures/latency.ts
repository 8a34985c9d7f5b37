import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Store } from '@fleetmeter/database';
import { jsonToProtobuf } from '@fleetmeter/otlp';
import type { Request } from '../load/fleet.js';
import { openConnection } from '../load/send.js';
import type { Deployment } from '../rig/deployment.js';

const PROBE_EVERY_MS = 40;
const LOOK_EVERY_MS = 50;
const LOST_AFTER_MS = 60_000;

/** One prompt in a new session of the busiest tenant, whose records wait longest. */
function probeIn(session: string): Request {
  const attributes = (given: Record<string, string>) =>
    Object.entries(given).map(([key, stringValue]) => ({ key, value: { stringValue } }));
  const logRecords = [{ attributes: attributes({ 'event.name': 'user_prompt', 'session.id': session }) }];
  const resource = { attributes: attributes({ 'service.name': 'claude-code' }) };
  const json = JSON.stringify({ resourceLogs: [{ resource, scopeLogs: [{ logRecords }] }] });
  return { tenant: 0, signal: 'logs', records: 1, body: jsonToProtobuf('logs', Buffer.from(json)) };
}

/** Milliseconds from each probe's acknowledgement until a query first sees it, for as long as the load lasts. */
export async function latenciesDuring(ours: Deployment, { owner }: Store, load: Promise<void>): Promise<number[]> {
  const waiting = new Map<string, number>();
  const latencies: number[] = [];
  const over = new AbortController();

  async function probe(): Promise<void> {
    const connection = openConnection(ours.receiver, 'http');
    while (!over.signal.aborted) {
      const session = randomUUID();
      await connection.send(probeIn(session));
      waiting.set(session, performance.now());
      ours.expect({ records: 1, kept: 1, tokens: [] });
      await sleep(PROBE_EVERY_MS);
    }
    connection.close();
  }

  async function look(): Promise<void> {
    while (!over.signal.aborted || waiting.size > 0) {
      await sleep(LOOK_EVERY_MS);
      const seen = await owner.query<{ name: string }>(
        'SELECT name FROM fm.streams WHERE tenant_id = (SELECT id FROM fm.tenants WHERE name = $1) AND name = ANY ($2)',
        [ours.tenants[0]?.name, [...waiting.keys()]],
      );
      for (const { name } of seen) {
        latencies.push(performance.now() - (waiting.get(name) ?? NaN));
        waiting.delete(name);
      }
      const [oldest = Infinity] = waiting.values();
      if (performance.now() - oldest > LOST_AFTER_MS) throw new Error('an acknowledged record did not become visible');
    }
  }

  await Promise.all([load.finally(() => over.abort()), probe(), look()]);
  return latencies;
}
