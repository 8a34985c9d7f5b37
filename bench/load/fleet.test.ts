import { brotliCompressSync, constants } from 'node:zlib';
import { toReports } from '@fleetmeter/agents';
import { checkRequest } from '@fleetmeter/otlp';
import { cleanRecords, payloadOf, PLAIN_SENDER, testSanitizer } from '@fleetmeter/testing';
import { expect, test } from 'vitest';
import { CLAUDE_CODE_WEIGHT, Fleet } from './fleet.js';
import { recordedTurns } from './recorded-turns.js';
import { batched } from './shapes.js';

const recordings = recordedTurns();
const now = Date.UTC(2030, 0, 1);
const load = new Fleet(recordings).load(60_000, { now });
const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);

/** Plain bytes over compressed bytes, each request by itself. */
function compressibility(requests) {
  const params = { [constants.BROTLI_PARAM_QUALITY]: 0 };
  const sizeOf = (pack) => sum(requests.map(({ body }) => pack(body).length));
  return sizeOf((body) => body) / sizeOf((body) => brotliCompressSync(body, { params }));
}

test('both shapes hold every record, at the stated sizes', () => {
  const large = batched(load.requests);
  for (const requests of [load.requests, large]) {
    expect(sum(requests.map(({ signal, body }) => checkRequest(signal, body)))).toBe(load.records);
  }
  expect(Math.abs(load.records / load.requests.length - 10)).toBeLessThan(3);
  expect(Math.max(...large.map(({ records }) => records))).toBeLessThanOrEqual(512);
});

const sanitizer = testSanitizer({}, 1000);
const records = load.requests.flatMap((request) =>
  cleanRecords(sanitizer.sanitize({ ...PLAIN_SENDER, kind: 'otlp', ...request })),
);
const reports = toReports(records, { labels: [], notify() {} });

test('a replay has new ids and times, and keeps what the recording kept', () => {
  expect(records).toHaveLength(load.kept);
  const calls = reports.filter((report) => report.source === 'log' && report.action === 'api_call' && report.requestId);
  expect(new Set(calls.map((call) => call.requestId)).size).toBe(calls.length);
  expect(reports.filter((report) => Math.abs(report.time - now) > 600_000)).toEqual([]);
});

test('each person has one team and one project, however many turns they take', () => {
  const distinct = (keyOf) => new Set(reports.map(keyOf)).size;
  const people = distinct(({ user }) => user);
  expect(people).toBeGreaterThan(200);
  expect(people).toBeLessThanOrEqual(distinct(({ sessionId, user }) => sessionId ?? user));
  expect(distinct(({ user, team, project }) => `${user} ${team} ${project}`)).toBe(people);
  expect(distinct(({ team }) => team)).toBeLessThan(30);
  expect(distinct(({ project }) => project)).toBeLessThan(205);
});

test('the load compresses no better than the same mix of recordings', () => {
  const recordedBy = (agent) =>
    recordings
      .filter(({ scenario }) => scenario.agent === agent)
      .flatMap(({ scenario }) => scenario.requests.map(payloadOf))
      .map((payload) => ({ ...payload, tenant: 0, records: checkRequest(payload.signal, payload.body) }));
  const agents = [...new Set(recordings.map(({ scenario }) => scenario.agent))];
  const mix = [...agents, ...Array(CLAUDE_CODE_WEIGHT - 1).fill('claude-code')].map(recordedBy);
  expect(compressibility(load.requests)).toBeLessThan(compressibility(mix.flat()));
  expect(compressibility(batched(load.requests))).toBeLessThan(compressibility(mix.flatMap(batched)));
});
