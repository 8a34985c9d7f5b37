import { expect, test } from 'vitest';
import { Dice } from './dice.js';
import { planOf } from './plan.js';
import { runChaos } from './run.js';

test('nothing acknowledged is lost or counted twice, through a fault of each kind', { timeout: 900_000 }, async () => {
  const dice = new Dice(1);
  const summary = await runChaos(planOf('short', dice), dice, console.log);
  expect(summary.calls).toBeGreaterThan(50_000);
});

test('a full run has 100 faults, in an order that its seed decides', () => {
  const names = (seed) => planOf('full', new Dice(seed)).faults.map(([name]) => name);
  expect(names(1)).toHaveLength(100);
  expect(names(1)).toEqual(names(1));
  expect(names(1)).not.toEqual(names(2));
});
