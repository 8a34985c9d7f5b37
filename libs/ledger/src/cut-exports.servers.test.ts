import {
  ENGINES,
  ledgerTenant,
  LONGEST_RETENTION_DAYS,
  openTestStore,
  pointsRequest,
  reportsIn,
  SENT_AT,
  spansRequest,
} from '@fleetmeter/testing';
import fc from 'fast-check';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';

// A Collector with `send_batch_max_size` cuts an export of metrics between any two points.

const MINUTE = 60_000;
const token = (name, key) => (type, value) => ({ name, attributes: { [key]: type }, value });
const claude = token('claude_code.token.usage', 'type');
const qwen = token('qwen-code.token.usage', 'type');
const codex = token('codex.turn.token_usage', 'token_type');
const app = token('app.token.usage', 'gen_ai.token.type');
const inclusive = (point, cache) => (call) => [
  point('input', call.input + call.cache),
  point('output', call.output),
  point(cache, call.cache),
];
const withCost = (pointsOf, name) => (call) => [...pointsOf(call), { name, value: call.cost }];

const SENDERS = [
  {
    resource: { 'service.name': 'claude-code', 'session.id': 's' },
    pointsOf: withCost(
      (call) => [claude('input', call.input), claude('output', call.output), claude('cacheRead', call.cache)],
      'claude_code.cost.usage',
    ),
    reportsCost: true,
  },
  { resource: { 'service.name': 'qwen-code' }, pointsOf: inclusive(qwen, 'cache') },
  { resource: { 'service.name': 'codex' }, pointsOf: inclusive(codex, 'cached_input'), nanoseconds: '123456' },
  ...[{}, { 'session.id': 's' }].map((session) => ({
    resource: { 'service.name': 'app', ...session },
    pointsOf: withCost(inclusive(app, 'cache_read'), 'app.cost.usage'),
    reportsCost: true,
    costLag: 3,
    // As Go's SDK does.
    sharesStart: true,
  })),
];

/** The exports of one process. A series starts with its first value above zero, as in the JavaScript SDK. */
function exportsOf({ pointsOf, nanoseconds = '000000', costLag = 0, sharesStart }, cumulative, rounds, process) {
  const series = new Map();
  let clock = 1000 * process;
  return rounds.map((calls, round) => {
    if (!cumulative) series.clear();
    for (const call of calls) {
      for (const { name, attributes, value } of pointsOf(call).filter((point) => point.value > 0)) {
        const all = { ...attributes, model: 'claude-sonnet-4-5', 'skill.name': call.skill };
        const id = JSON.stringify([name, all]);
        if (!series.has(id))
          series.set(id, { name, attributes: all, cumulative, value: 0, start: sharesStart ? clock : clock++ });
        series.get(id).value += value;
      }
    }
    return [...series.values()].map((point) => {
      const time = (round + 1) * 25 * MINUTE + (point.name.includes('cost') ? costLag : 0);
      return { ...point, raw: { timeUnixNano: `${SENT_AT + time}${nanoseconds}` } };
    });
  });
}

const call = fc.record({ skill: fc.constantFrom('a', 'b'), isCached: fc.boolean() });
const rounds = fc.array(fc.array(call, { minLength: 1, maxLength: 3 }), { minLength: 1, maxLength: 4 });
const labelings = fc.constantFrom([], ['skill.name']);
const upTo = (max) => fc.array(fc.integer({ min: 1, max }), { minLength: 50, maxLength: 50 });

function cut(points, sizes) {
  const parts = [];
  for (const rest = [...points]; rest.length > 0;) parts.push(rest.splice(0, sizes[parts.length % sizes.length]));
  return parts;
}

describe.each(ENGINES)('metrics that a gateway cut apart, on %s', (engine) => {
  let store;
  beforeAll(async () => void (store = await openTestStore(engine)));
  afterAll(() => store.close());

  const cases = SENDERS.flatMap((sender) => [true, false].map((cumulative) => ({ ...sender, cumulative })));
  it.each(cases)('count once from $resource, cumulative: $cumulative', async (sender) => {
    const property = fc.asyncProperty(
      fc.tuple(rounds, rounds),
      upTo(5),
      upTo(1000),
      labelings,
      async (plans, sizes, places, labels) => {
        const calls = [];
        // No two sums of these are equal, since equal points of one instant cannot be told from a repeat.
        const numbered = ({ skill, isCached }) => {
          const unit = 2 ** calls.length;
          calls.push({
            skill,
            input: unit,
            output: 3 * unit,
            cache: isCached ? 2 ** 24 * 5 + unit : 0,
            cost: unit / 1e4,
          });
          return calls.at(-1);
        };
        const parts = plans
          .flatMap((plan, process) =>
            exportsOf(
              sender,
              sender.cumulative,
              plan.map((round) => round.map(numbered)),
              process,
            ),
          )
          .flatMap((points) => cut(points, sizes));
        const arrivals = [...parts, ...parts]
          .map((points, index) => ({ points, place: places[index % places.length] }))
          .sort((a, b) => a.place - b.place);

        const tenant = await ledgerTenant(store, { retention_days: LONGEST_RETENTION_DAYS });
        for (const [index, batch] of cut(arrivals, sizes).entries()) {
          const requests = batch.map(({ points }) => pointsRequest(sender.resource, ...points));
          await tenant.record(reportsIn(requests, { settings: { labels } }), { keyId: 1 + (index % 2) });
        }
        const [total] = await tenant.query(
          `SELECT sum(input_tokens)::float AS input, sum(cache_read_tokens)::float AS cache,
           sum(output_tokens)::float AS output, sum(cost_usd) AS cost FROM fleetmeter.usage_daily`,
        );
        const sum = (name) => calls.reduce((all, one) => all + one[name], 0);
        expect(total).toMatchObject({ input: sum('input'), cache: sum('cache'), output: sum('output') });
        if (sender.reportsCost) expect(total.cost).toBeCloseTo(sum('cost'), 8);
      },
    );
    await fc.assert(property, { seed: 1, numRuns: engine === 'postgres' ? 6 : 1, endOnFailure: true });
  });

  const SESSION = { 'service.name': 'app', 'session.id': 's' };
  const input = (value, time, attributes, more) => ({
    ...app('input', value),
    attributes: { 'gen_ai.token.type': 'input', ...attributes },
    time,
    ...more,
  });

  async function inputBy(column, requests, settings) {
    const results = [];
    for (const order of [requests, requests.toReversed()]) {
      const tenant = await ledgerTenant(store, { retention_days: LONGEST_RETENTION_DAYS, ...settings });
      for (const request of order) await tenant.record(reportsIn(request));
      const rows = await tenant.query(
        `SELECT ${column} AS name, sum(input_tokens)::int FROM fleetmeter.usage_daily GROUP BY 1`,
      );
      results.push(Object.fromEntries(rows.map(({ name, sum }) => [name, sum])));
    }
    expect(results[1]).toEqual(results[0]);
    return results[0];
  }

  it.each([true, false])('charge each team of a session its own, cumulative: %s', async (cumulative) => {
    const requests = [input(100, 1, { team: 'a' }, { cumulative }), input(5, 2, { team: 'b' }, { cumulative })];
    expect(
      await inputBy(
        'team',
        requests.map((point) => pointsRequest(SESSION, point)),
      ),
    ).toEqual({ a: 100, b: 5 });
  });

  it.each([true, false])('fall on the right day where it begins on a half hour, cumulative: %s', async (cumulative) => {
    const midnight = 18.5 * 60 * MINUTE;
    const points = [
      input(100, midnight - 1, {}, { cumulative }),
      input(cumulative ? 105 : 5, midnight, {}, { cumulative }),
    ];
    const requests = points.map((point) => pointsRequest(SESSION, point));
    expect(await inputBy('day', requests, { time_zone: 'Asia/Kolkata' })).toEqual({
      '2026-01-01': 100,
      '2026-01-02': 5,
    });
  });

  it('yield only in that session of a conversation which has calls', async () => {
    const other = { ...SESSION, 'session.id': 'untraced' };
    const conversation = { 'gen_ai.conversation.id': 'c' };
    const requests = [
      pointsRequest(SESSION, input(9, 1, conversation)),
      pointsRequest(other, input(100, 2, conversation)),
      spansRequest(SESSION, { attributes: { 'gen_ai.operation.name': 'chat', 'gen_ai.usage.input_tokens': 9 } }),
    ];
    expect(await inputBy('agent', requests)).toEqual({ app: 109 });
  });

  it('keep a bounded number of the points of one instant, and all of their sum', async () => {
    const points = Array.from({ length: 1000 }, (_, index) => claude('input', index + 1));
    const request = pointsRequest(SENDERS[0].resource, ...points);
    expect(await inputBy('agent', [request, request])).toEqual({ 'claude-code': 500_500 });
    const [{ most }] = await store.owner.query(
      "SELECT max(json_array_length(addends -> 'inputAlone')) AS most FROM fm.events",
    );
    expect(most).toBe(100);
  });
});
