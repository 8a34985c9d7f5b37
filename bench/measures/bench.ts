import type { RecordedTurn } from '../load/recorded-turns.js';
import type { Servers } from '../rig/servers.js';

/** What every measure is given. */
export interface Bench {
  servers: Servers;
  recordings: RecordedTurn[];
  rounds: number;
  /** A number of records, events or seconds, as `--scale` has it. */
  scaled: (size: number) => number;
  /** Prints a figure as soon as it is known, and gives it back. */
  show: <Figure>(name: string, figure: Figure) => Figure;
}
