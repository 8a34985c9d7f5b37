import type { Rule } from './policy.js';

const add = <Key>(counts: Map<Key, number>, key: Key, count: number) => counts.set(key, (counts.get(key) ?? 0) + count);

/** What became of one request. */
export class Tally {
  kept = 0;
  /** Records that no adapter reads, by agent. */
  readonly noise = new Map<string, number>();
  readonly undeclared = new Map<Rule, number>();
  /** Values past a label's bound, by label. */
  readonly overflows = new Map<string, number>();

  addNoise(agent: string, count: number): void {
    if (count > 0) add(this.noise, agent, count);
  }

  addUndeclared(rule: Rule): void {
    add(this.undeclared, rule, 1);
  }

  addOverflow(label: string): void {
    add(this.overflows, label, 1);
  }
}
