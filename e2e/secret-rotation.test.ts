import { createTestDatabase, testKafka } from '@fleetmeter/testing';
import { expect, it, onTestFinished } from 'vitest';
import { startFleetmeter } from './support/index.js';

const [OLD, NEW] = ['o'.repeat(32), 'n'.repeat(32)];

it('counts what waited in Kafka across a rotation, under the same pseudonym', { timeout: 240_000 }, async () => {
  const database = await createTestDatabase();
  onTestFinished(database.drop);
  const shared = { DATABASE_URL: database.url, ...testKafka() };
  async function serve(services, secrets) {
    const server = await startFleetmeter({ mode: 'postgres', layout: [services], env: { ...shared, ...secrets } });
    onTestFinished(server.stop);
    return server;
  }

  const before = await serve(['ingest', 'console'], { FLEETMETER_SECRET: OLD });
  const { name, ingestKey } = await before.newTenant();
  const attributes = Object.entries({
    'event.name': 'api_request',
    'session.id': 'session-1',
    'user.email': 'dev1@example.com',
    model: 'claude-sonnet-4-5',
    input_tokens: '120',
  }).map(([key, stringValue]) => ({ key, value: { stringValue } }));
  const resource = { attributes: [{ key: 'service.name', value: { stringValue: 'claude-code' } }] };
  const logRecords = [{ timeUnixNano: `${Date.now()}000000`, attributes }];
  const sent = await fetch(`${before.httpUrl}/v1/logs`, {
    method: 'POST',
    headers: { authorization: `Bearer ${ingestKey}`, 'content-type': 'application/json' },
    body: JSON.stringify({ resourceLogs: [{ resource, scopeLogs: [{ logRecords }] }] }),
  });
  expect(sent.status).toBe(200);
  const found = await before.api('POST', `/api/tenants/${name}/people/lookup`, { person: 'dev1@example.com' });
  await before.stop();

  const after = await serve(['sanitize', 'normalize', 'console'], {
    FLEETMETER_SECRET: NEW,
    FLEETMETER_OTHER_SECRETS: OLD,
  });
  expect((await after.api('POST', '/api/secrets/reseal')).body).toEqual({ hashing_keys: 1, destinations: 0 });
  const events = async () => (await after.api('GET', `/api/tenants/${name}/events`)).body.rows;
  await expect
    .poll(events, { timeout: 90_000, interval: 250 })
    .toMatchObject([{ user_id: found.body.user, input_tokens: 120 }]);
});
