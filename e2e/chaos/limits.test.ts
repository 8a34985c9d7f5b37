import { once } from 'node:events';
import http2 from 'node:http2';
import { connect } from 'node:net';
import { text } from 'node:stream/consumers';
import { encodeLogs, LIMITS } from '@fleetmeter/otlp';
import { withClient } from '@fleetmeter/testing';
import { afterAll, beforeAll, expect, test, vi } from 'vitest';
import { startFleetmeter } from '../support/index.js';

// Ingest's own tests send it what is past the limits. These are within them, and so reach every later stage.

const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));
const nested = (levels) => (levels === 0 ? 'x' : [nested(levels - 1)]);
const call = (index, attributes, time = Date.now()) => ({
  time,
  attributes: {
    'event.name': 'api_request',
    'session.id': 's',
    request_id: `req_${index}`,
    input_tokens: 7,
    ...attributes,
  },
});
const group = (records, resource) => ({ resource: { 'service.name': 'claude-code', ...resource }, scope: '', records });

/** Each request, and how many calls it holds. */
const REQUESTS = {
  'the most records, each as small as can be': () => [
    [group([...times(LIMITS.recordsPerRequest - 1, () => ({})), call(0)], { 'session.id': 's' })],
    1,
  ],
  'many calls under a large resource': () => {
    const names =
      'model query_source prompt.id team.id error_name speed effort stop_reason status type from_mode to_mode';
    const resource = Object.fromEntries(names.split(' ').map((name) => [name, 'y '.repeat(2000)]));
    return [[group(times(12_000, call), resource)], 12_000];
  },
  'the most attributes, the deepest value and the longest strings': () => [
    [
      group([
        call(0, Object.fromEntries(times(LIMITS.attributesPerRecord - 4, (index) => [`name.${index}`, index]))),
        call(1, { effort: nested(LIMITS.valueNesting) }),
        call(2, { model: 'm'.repeat(2 ** 22), 'session.id': 's'.repeat(2 ** 22), 'team.id': 't'.repeat(2 ** 22) }),
      ]),
    ],
    3,
  ],
  'a session, a model and a team for each call': () => [
    times(2500, (index) =>
      group([call(index, { model: `m${index}`, 'session.id': `s${index}` })], { 'team.id': `t${index}` }),
    ),
    2500,
  ],
  'clocks in 1970 and 2099': () => [[group([call(0, {}, 1), call(1, {}, Date.UTC(2099, 0))])], 2],
};

let fleetmeter, answerToSlowHeaders;
beforeAll(async () => {
  const env = { NODE_OPTIONS: '--max-old-space-size=256', FLEETMETER_INGEST_HOLD_MS: '60000' };
  fleetmeter = await startFleetmeter({ mode: 'kafka', layout: [[]], env });
  // Begun here, so that its ten seconds pass during the other tests.
  const socket = connect(Number(fleetmeter.env.FLEETMETER_HTTP_PORT), '127.0.0.1');
  socket.write('POST /v1/logs HTTP/1.1\r\nHost: ');
  answerToSlowHeaders = text(socket);
});
afterAll(() => fleetmeter?.stop());

const sql = (query) => withClient(fleetmeter.env.DATABASE_URL, async (client) => (await client.query(query)).rows);

test.each(Object.keys(REQUESTS))(
  'with all services in a heap of 256 MB, no spend is lost of %s',
  async (name) => {
    const [groups, calls] = REQUESTS[name]();
    const tenant = await fleetmeter.newTenant();
    const response = await fetch(`${fleetmeter.httpUrl}/v1/logs`, {
      method: 'POST',
      headers: { authorization: `Bearer ${tenant.ingestKey}`, 'content-type': 'application/x-protobuf' },
      body: encodeLogs(groups),
    });
    expect(response.status).toBe(200);
    await vi.waitUntil(
      async () => {
        expect(fleetmeter.processes[0].isRunning, fleetmeter.logs().slice(-3000)).toBe(true);
        const answer = await fleetmeter.api('GET', `/api/tenants/${tenant.name}/usage`).catch(() => undefined);
        return answer?.body.rows[0]?.input_tokens === 7 * calls;
      },
      { timeout: 170_000, interval: 300 },
    );
    expect(await sql('SELECT FROM fm.dead_letters')).toEqual([]);
    expect(await sql("SELECT FROM pg_tables WHERE tablename ~ '^events_(19|209)'")).toEqual([]);
  },
  180_000,
);

test('a sender that never finishes its headers is cut off', async () => {
  expect(await answerToSlowHeaders).toMatch(/^HTTP\/1.1 408 /);
});

test('a gRPC client is told how many calls it may make at once', async () => {
  const session = http2.connect(fleetmeter.grpcUrl);
  const [settings] = await once(session, 'remoteSettings');
  session.close();
  expect(settings.maxConcurrentStreams).toBe(128);
});
