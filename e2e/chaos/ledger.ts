import assert from 'node:assert';
import { addTo, requestIdOf, sessionOf, usageIn, usageOf, type Usage } from './calls.js';

/** The calls that ingest has acknowledged for one tenant. */
export class Ledger {
  readonly total = usageIn();
  readonly sessions = new Set<string>();
  /** Those since the last audit. */
  recent = { calls: [] as number[], sessions: new Set<string>() };
  readonly calls: number[] = [];

  acknowledge(round: number, calls: number[]): void {
    for (const call of calls) {
      addTo(this.total, usageOf(call));
      this.calls.push(call);
      this.recent.calls.push(call);
      this.sessions.add(sessionOf(round, call));
      this.recent.sessions.add(sessionOf(round, call));
    }
  }

  markAudited(): void {
    this.recent = { calls: [], sessions: new Set() };
  }
}

export function assertHolds(holder: string, calls: number[], find: (call: number) => Usage | undefined): void {
  for (const call of calls) {
    const [found, sent] = [JSON.stringify(find(call)), JSON.stringify(usageOf(call))];
    if (found !== sent)
      assert.fail(`${holder} has ${found} for ${requestIdOf(call)}, which was acknowledged as ${sent}`);
  }
}

export function assertTotal(holder: string, found: Usage, expected: Usage): void {
  const [has, owes] = [JSON.stringify(found), JSON.stringify(expected)];
  assert(has === owes, `${holder} has ${has}, and the sender's ledger ${owes}`);
}
