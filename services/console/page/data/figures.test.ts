import fc from 'fast-check';
import { expect, test } from 'vitest';
import { stacksOf } from '../overview/series.js';
import { costOf, money } from './format.js';
import { bucketsOf, periodBefore } from './range.js';

test("a chart has each of the tenant's days once, across a change of clocks, and none in the future", () => {
  const span = { from: '2026-03-27T23:00:00.000Z', to: '2026-03-30T22:00:00.000Z', time_zone: 'Europe/Berlin' };
  expect(bucketsOf(span, 'day', Date.parse('2026-06-01'))).toEqual(['2026-03-28', '2026-03-29', '2026-03-30']);
  expect(bucketsOf(span, 'week', Date.parse('2026-06-01'))).toEqual(['2026-03-23', '2026-03-30']);
  expect(bucketsOf(span, 'hour', Date.parse('2026-06-01'))).toHaveLength(71);
  expect(bucketsOf(span, 'day', Date.parse('2026-03-28T12:00Z'))).toEqual(['2026-03-28']);
  expect(bucketsOf(span, 'day', Date.parse('2026-01-01'))).toEqual([]);
});

test('a week that ends this morning is compared with one that ends at the same hour', () => {
  const span = { from: '2026-06-08T00:00:00.000Z', to: null, time_zone: 'UTC' };
  expect(periodBefore(span, 'day', Date.parse('2026-06-14T09:00Z'))).toEqual({
    from: '2026-06-01T00:00:00.000Z',
    to: '2026-06-07T09:00:00.000Z',
    days: 7,
  });
});

test("each day's bars add up to its cost, however many teams there are", () => {
  const days = ['2026-06-01', '2026-06-02', '2026-06-03'];
  const row = fc.record({
    day: fc.constantFrom(...days),
    team: fc.option(fc.constantFrom(...'abcdefghij')),
    cost_usd: fc.option(fc.nat(1000)),
  });
  const sum = (amounts) => amounts.reduce((total, amount) => total + amount, 0);
  const addsUp = (rows) => {
    const stacks = stacksOf(rows, days, 'day', 'team');
    expect(stacks.length).toBeLessThanOrEqual(7);
    expect(days.map((_, index) => sum(stacks.map(({ values }) => values[index])))).toEqual(
      days.map((day) => sum(rows.filter((one) => one.day === day).map((one) => one.cost_usd))),
    );
  };
  fc.assert(fc.property(fc.array(row, { maxLength: 60, size: 'max' }), addsUp), { seed: 1 });
});

test('neither a small cost nor a missing price reads as $0.00', () => {
  expect([1234.5, 0.00042, 0].map(money)).toEqual(['$1,234.50', '$0.00042', '$0.00']);
  expect(costOf({ cost_usd: null, unpriced_calls: 3 })).toBe('No price');
  expect(costOf({ cost_usd: null, unpriced_calls: 0 })).toBe('$0.00');
});
