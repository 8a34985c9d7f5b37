import { setTimeout as sleep } from 'node:timers/promises';

const POLL_MS = 200;
const STALLED_AFTER_MS = 60_000;

/** The sum of the series on a Prometheus page whose name and labels match. */
export async function counterAt(url: string, series: RegExp): Promise<number> {
  const lines = (await (await fetch(`${url}/metrics`)).text()).split('\n');
  const matching = lines.filter((line) => !line.startsWith('#') && series.test(line));
  return matching.reduce((sum, line) => sum + Number(line.slice(line.lastIndexOf(' '))), 0);
}

/** Waits for a count to reach what was sent. A run in which it stops short or goes past does not count. */
export async function untilExactly(what: string, expected: number, count: () => Promise<number>): Promise<void> {
  let [last, movedAt] = [NaN, 0];
  for (let now = await count(); now !== expected; now = await count()) {
    if (now !== last) [last, movedAt] = [now, Date.now()];
    if (now > expected || Date.now() - movedAt > STALLED_AFTER_MS) {
      throw new Error(`the totals are not exact: ${now} ${what}, of ${expected}`);
    }
    await sleep(POLL_MS);
  }
}
