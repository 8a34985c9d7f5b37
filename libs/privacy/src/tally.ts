import type { Rule } from './policy.js';

const add = <Key>(counts: Map<Key, number>, key: Key, count: number) => counts.set(key, (counts.get(key) ?? 0) + count);

/** What became of one request. */
export class Tally {
  kept = 0;
  /** Records that no adapter reads, by agent. */
  readonly noise = new Map<string, number>();
  readonly undeclared = new Map<Rule, { count: number }>();
  /** Values past a label's bound, by label. */
  readonly overflows = new Map<string, number>();

  addNoise(agent: string, count: number): void {
    if (count > 0) add(this.noise, agent, count);
  }

  addUndeclared(rule: Rule): void {
    const known = this.undeclared.get(rule);
    if (known) known.count++;
    else this.undeclared.set(rule, { count: 1 });
  }

  addOverflow(label: string): void {
    add(this.overflows, label, 1);
  }
}
