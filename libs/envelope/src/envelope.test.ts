import { randomBytes } from 'node:crypto';
import { brotliDecompressSync } from 'node:zlib';
import { MAX_MESSAGE_BYTES } from '@fleetmeter/bus';
import { decodeRecords, encodeLogs, jsonToProtobuf } from '@fleetmeter/otlp';
import { packagePath } from '@fleetmeter/runtime';
import { Keyring } from '@fleetmeter/secrets';
import protobuf from 'protobufjs';
import { expect, test } from 'vitest';
import { halveEnvelope, openEnvelope, sealEnvelope } from './index.js';

const keyring = new Keyring('current');
const sender = { tenantId: 1, keyId: 2, receivedAt: 1_790_000_000_000, team: 'CANARY-team', user: null };
const logs = (...bodies) => encodeLogs([{ resource: {}, scope: '', records: bodies.map((body) => ({ body })) }]);
const otlp = { ...sender, kind: 'otlp', signal: 'logs', body: logs('CANARY', 'b') };
const archive = { ...otlp, kind: 'archive', user: 'abc', archivedAt: 1_780_000_000_000 };
const hook = { ...sender, kind: 'hook', agent: 'codex', body: Buffer.from('{"prompt":"CANARY"}') };

test.each([otlp, archive, hook])('an envelope of kind $kind is unreadable, and opens as it was', (envelope) => {
  const [message] = sealEnvelope(keyring, envelope);
  expect(message.value.toString() + JSON.stringify(message.headers)).not.toContain('CANARY');
  expect(openEnvelope(new Keyring('next', ['current']), message)).toEqual(envelope);
  expect(() => openEnvelope(new Keyring('other'), message)).toThrow(/not given/);
});

test.each(Object.entries({ tenant: '9', key: '9', received: '9', kind: 'archive', signal: 'traces' }))(
  'a message whose %s was changed does not open',
  (header, value) => {
    const [message] = sealEnvelope(keyring, otlp);
    const changed = { ...message, headers: { ...message.headers, [header]: value } };
    expect(() => openEnvelope(keyring, changed)).toThrow(/altered/);
  },
);

test.each([1, 5000])('a message is what proto/topics.proto says, with its body %i times over', (times) => {
  const body = Buffer.concat(Array(times).fill(archive.body));
  const [{ value }] = sealEnvelope(keyring, { ...archive, body });
  const type = protobuf.loadSync(packagePath('proto/topics.proto')).lookupType('RawContent');
  const content = type.toObject(type.decode(keyring.open(value, 'raw 1 2 1790000000000 archive logs')), {
    longs: Number,
  });
  expect(content).toMatchObject({
    team: sender.team,
    user: 'abc',
    archivedAt: archive.archivedAt,
  });
  expect(content.bodySize).toBe(times > 1 ? body.length : undefined);
  expect(body.equals(times > 1 ? brotliDecompressSync(content.body) : content.body)).toBe(true);
});

test('bytes that do not compress still fit their messages', () => {
  const logRecords = Array.from({ length: 3000 }, () => ({
    body: { bytesValue: randomBytes(1000).toString('base64') },
  }));
  const body = jsonToProtobuf('logs', { resourceLogs: [{ scopeLogs: [{ logRecords }] }] });
  const messages = sealEnvelope(keyring, { ...otlp, body });
  expect(Math.max(...messages.map(({ value }) => value.length))).toBeLessThanOrEqual(MAX_MESSAGE_BYTES);
  expect(messages.flatMap((message) => decodeRecords('logs', openEnvelope(keyring, message).body))).toHaveLength(3000);
});

test('halves keep the sender, and a single record or a hook has none', () => {
  const halves = halveEnvelope(keyring, sealEnvelope(keyring, archive)[0]);
  expect(halves.map((half) => openEnvelope(keyring, half))).toEqual([
    { ...archive, body: logs('CANARY') },
    { ...archive, body: logs('b') },
  ]);
  expect(halveEnvelope(keyring, halves[0])).toEqual([]);
  expect(halveEnvelope(keyring, sealEnvelope(keyring, hook)[0])).toEqual([]);
});
