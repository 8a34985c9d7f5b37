import assert from 'node:assert';
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { opsUrlOf } from '../../e2e/support/index.js';
import { counterAt, untilExactly } from './counters.js';
import type { Deployment } from './deployment.js';

/** Has every tenant export its totals and all its events, to a receiver on loopback that discards them. */
export async function exportAll({ fleetmeter, tenants }: Deployment): Promise<void> {
  const receiver = createServer((request, response) => {
    request.resume().on('end', () => response.writeHead(200, { 'content-type': 'application/x-protobuf' }).end());
  });
  await once(receiver.unref().listen(0, '127.0.0.1'), 'listening');
  const destination = {
    mode: 'otlp',
    endpoint: `http://127.0.0.1:${(receiver.address() as AddressInfo).port}`,
    protocol: 'http/protobuf',
    signals: ['metrics', 'events'],
    timeout_ms: 10_000,
  };
  for (const { name } of tenants) {
    const { status, body } = await fleetmeter.api('POST', `/api/tenants/${name}/destinations`, destination);
    assert(status < 300, JSON.stringify(body));
  }
}

/** The most that a message of the `events` topic holds. */
const EVENTS_PER_MESSAGE = 1000;

/** About how many events export has yet to deliver, and exactly 0 once it has delivered all. */
export async function exportBacklog(ours: Deployment): Promise<number> {
  const [first, ...others] = ours.running('export').map(opsUrlOf);
  assert(first);
  const unread = await counterAt(first, /^fleetmeter_consumer_lag/);
  const spooled = await ours.count('export', 'forwarded');
  let sent = 0;
  for (const url of [first, ...others]) {
    sent += await counterAt(url, /^fleetmeter_export_items_total.*signal="events".*outcome="sent"/);
  }
  return unread * EVENTS_PER_MESSAGE + Math.abs(spooled - sent);
}

/** A run in which the destination does not get every change does not count. */
export async function untilExported(ours: Deployment): Promise<void> {
  await ours.untilStored();
  await untilExactly('events not exported', 0, async () => -(await exportBacklog(ours)));
  assert((await ours.count('export', 'forwarded')) > 0, 'nothing was exported');
}
