import assert from 'node:assert';
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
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
