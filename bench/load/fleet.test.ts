import { toReports } from '@fleetmeter/agents';
import { checkRequest } from '@fleetmeter/otlp';
import { cleanRecords, payloadOf, PLAIN_SENDER, testSanitizer } from '@fleetmeter/testing';
import { expect, test } from 'vitest';
import { Fleet } from './fleet.js';
import { recordedTurns } from './recorded-turns.js';
import { batched, compressibility } from './shapes.js';

const recordings = recordedTurns();
const now = Date.UTC(2030, 0, 1);
const load = new Fleet(recordings).load(20_000, { now });
const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);

test('both shapes hold every record, at the stated sizes', () => {
  const large = batched(load.requests);
  for (const requests of [load.requests, large]) {
    expect(sum(requests.map(({ signal, body }) => checkRequest(signal, body)))).toBe(load.records);
  }
  expect(load.records / load.requests.length).toBeCloseTo(10, -0.5);
  expect(Math.max(...large.map(({ records }) => records))).toBeLessThanOrEqual(512);
});

test('a replay has new ids, times and people, and keeps what the recording kept', () => {
  const sanitizer = testSanitizer({}, 1000);
  const records = load.requests.flatMap((request) =>
    cleanRecords(sanitizer.sanitize({ ...PLAIN_SENDER, kind: 'otlp', ...request })),
  );
  expect(records).toHaveLength(load.kept);
  const reports = toReports(records, { labels: [], notify() {} });
  const calls = reports.filter((report) => report.source === 'log' && report.action === 'api_call' && report.requestId);
  expect(new Set(calls.map((call) => call.requestId)).size).toBe(calls.length);
  expect(new Set(reports.map((report) => report.user)).size).toBeGreaterThan(20);
  expect(reports.filter((report) => Math.abs(report.time - now) > 600_000)).toEqual([]);
});

test('the load compresses no better than the recordings', () => {
  const recorded = recordings
    .flatMap(({ scenario }) => scenario.requests.map(payloadOf))
    .map((payload) => ({ ...payload, tenant: 0, records: checkRequest(payload.signal, payload.body) }));
  console.log(compressibility(load.requests),compressibility(recorded),compressibility(batched(load.requests)),compressibility(batched(recorded)));
  expect(compressibility(load.requests)).toBeLessThan(compressibility(recorded));
  expect(compressibility(batched(load.requests))).toBeLessThan(compressibility(batched(recorded)));
});
