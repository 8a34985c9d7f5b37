import assert from 'node:assert';
import { hash } from 'node:crypto';

/** The same seed gives the same faults, victims and delays. What the processes are doing at those moments still varies. */
export class Dice {
  private throws = 0;

  constructor(private readonly seed: number) {}

  below(limit: number): number {
    return hash('sha256', `${this.seed}:${this.throws++}`, 'buffer').readUInt32BE() % limit;
  }

  pick<T>(items: readonly T[]): T {
    const item = items[this.below(items.length)];
    assert(item !== undefined, 'there is nothing to pick from');
    return item;
  }

  shuffle<T>(items: readonly T[]): T[] {
    const left = [...items];
    return items.flatMap(() => left.splice(this.below(left.length), 1));
  }
}
