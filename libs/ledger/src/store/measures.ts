import { toolStepOf, totalTokens } from '@fleetmeter/events';
import { isSuccessfulCall } from '../entry.js';
import type { LedgerEvent } from '../event.js';
import { usdLiteral } from './event-row.js';

const SLOW_CALL_MS = 30_000;
const RATE_LIMITED = /rate.?limit|too.?many.?requests|resource.?exhausted/i;

const one = (condition: unknown) => (condition ? 1 : 0);
const isCall = ({ entry }: LedgerEvent) => isSuccessfulCall(entry.action, entry.facts);
const isError = (event: LedgerEvent) => event.entry.action === 'api_call' && !isCall(event);
const isToolRun = ({ entry }: LedgerEvent) => toolStepOf(entry.action) === 'result';
const isTimed = (event: LedgerEvent) =>
  (isCall(event) || isToolRun(event)) && event.entry.facts.durationMs !== undefined;
const durationOf = (event: LedgerEvent) => (isTimed(event) ? (event.entry.facts.durationMs ?? 0) : 0);
/** An approval that was only inferred says nothing of how often people allow. */
const isAllowed = ({ entry }: LedgerEvent) => entry.action === 'approval.allowed' && !entry.inferred;

export const isUnpriced = ({ cost }: LedgerEvent): boolean => cost !== undefined && cost.figure === undefined;

/** What one event adds to each column that sums events, whichever table has it. Money is in billionths of a dollar. */
const MEASURES = {
  entries: () => 1,
  events: () => 1,
  calls: (e) => one(isCall(e)),
  errors: (e) => one(isError(e)),
  rate_limited: (e) =>
    one(isError(e) && (e.entry.facts.statusCode === 429 || RATE_LIMITED.test(e.entry.facts.error ?? ''))),
  retries: (e) => e.entry.facts.retries ?? 0,
  timed_calls: (e) => one(isTimed(e)),
  slow_calls: (e) => one(durationOf(e) > SLOW_CALL_MS),
  duration_ms: durationOf,
  tokens: (e) => (e.tokens ? totalTokens(e.tokens) : 0),
  input_tokens: (e) => e.tokens?.input ?? 0,
  cache_read_tokens: (e) => e.tokens?.cacheRead ?? 0,
  cache_write_tokens: (e) => e.tokens?.cacheWrite ?? 0,
  output_tokens: (e) => e.tokens?.output ?? 0,
  reasoning_tokens: (e) => e.tokens?.reasoning ?? 0,
  priced: (e) => one(e.cost?.figure !== undefined),
  reported: (e) => one(e.reported !== undefined),
  computed: (e) => one(e.cost?.computed !== undefined),
  unpriced_calls: (e) => one(isUnpriced(e)),
  cost_usd: (e) => e.cost?.figure ?? 0,
  reported_cost_usd: (e) => e.reported ?? 0,
  computed_cost_usd: (e) => e.cost?.computed ?? 0,
  input_cost_usd: (e) => e.cost?.parts?.input ?? 0,
  cache_read_cost_usd: (e) => e.cost?.parts?.cacheRead ?? 0,
  cache_write_cost_usd: (e) => e.cost?.parts?.cacheWrite ?? 0,
  output_cost_usd: (e) => e.cost?.parts?.output ?? 0,
  reasoning_cost_usd: (e) => e.cost?.parts?.reasoning ?? 0,
  cache_savings_usd: (e) => e.cost?.cacheSavings ?? 0,
  prompts: (e) => one(e.entry.action === 'prompt.submitted'),
  tool_calls: (e) => one(isToolRun(e)),
  tool_failures: (e) => one(e.entry.action === 'tool.failed'),
  runs: (e) => one(isToolRun(e)),
  failures: (e) => one(e.entry.action === 'tool.failed'),
  timed_runs: (e) => one(isTimed(e)),
  allowed: (e) => one(isAllowed(e)),
  allowed_automatically: (e) => one(isAllowed(e) && e.entry.facts.decidedBy === 'auto'),
  denied: (e) => one(e.entry.action === 'approval.denied'),
  lines_added: (e) => e.amounts.linesAdded ?? 0,
  lines_removed: (e) => e.amounts.linesRemoved ?? 0,
  commits: (e) => e.amounts.commits ?? 0,
  pull_requests: (e) => e.amounts.pullRequests ?? 0,
  edits_accepted: (e) => e.amounts.editsAccepted ?? 0,
  edits_rejected: (e) => e.amounts.editsRejected ?? 0,
  active_ms: (e) => e.amounts.activeMs ?? 0,
} satisfies Record<string, (event: LedgerEvent) => number>;

export type Measure = keyof typeof MEASURES;

/** The summed columns of one table. */
export class Measures {
  private readonly takers: ((event: LedgerEvent) => number)[];

  constructor(readonly columns: Measure[]) {
    this.takers = columns.map((column) => MEASURES[column]);
  }

  zeros(): number[] {
    return this.columns.map(() => 0);
  }

  add(sums: number[], event: LedgerEvent, sign: 1 | -1): void {
    this.takers.forEach((take, index) => (sums[index] = (sums[index] ?? 0) + sign * take(event)));
  }

  /** Sets the sums on a row that goes to Postgres as JSON. */
  fill<Row extends Record<string, unknown>>(row: Row, sums: number[]): Row {
    const columns: Record<string, unknown> = row;
    this.columns.forEach((column, index) => {
      const sum = sums[index] ?? 0;
      columns[column] = column.endsWith('_usd') ? usdLiteral(sum) : sum;
    });
    return row;
  }

  /** The `SET` list that adds one row's sums to another's. */
  addition(stored: string, added: string): string {
    return this.columns.map((column) => `${column} = ${stored}.${column} + ${added}.${column}`).join();
  }
}
