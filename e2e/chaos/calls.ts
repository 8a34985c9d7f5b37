import { encodeLogs, type LogInput } from '@fleetmeter/otlp';

/** The API's names. Cost is kept in millionths of a dollar, so that sums are exact. */
export const MEASURES = [
  'calls',
  'input_tokens',
  'cache_read_tokens',
  'cache_write_tokens',
  'output_tokens',
  'cost_usd',
] as const;
export type Usage = Record<(typeof MEASURES)[number], number>;

export const usageFrom = (read: (measure: keyof Usage) => number): Usage =>
  Object.fromEntries(MEASURES.map((measure) => [measure, read(measure)])) as Usage;

/** From a row that has its cost in dollars. */
export const usageIn = (row: Partial<Record<string, unknown>> = {}): Usage =>
  usageFrom((measure) => Math.round(Number(row[measure] ?? 0) * (measure === 'cost_usd' ? 1e6 : 1)));

export function addTo(total: Usage, usage: Usage, sign = 1): void {
  for (const measure of MEASURES) total[measure] += sign * usage[measure];
}

/** A call is its number: all else follows from that, so a ledger of a million is small. */
export const usageOf = (call: number): Usage => ({
  calls: 1,
  input_tokens: 1 + (call % 997),
  cache_read_tokens: call % 30_011,
  cache_write_tokens: call % 2003,
  output_tokens: 2 + (call % 1499),
  cost_usd: 2 + (call % 7919),
});

export const requestIdOf = (call: number): string => `req_${call}`;
export const callOf = (requestId: unknown): number => Number(String(requestId).slice('req_'.length));

/** A prime, so that requests begin with different sessions and are keyed to different partitions. */
const SESSIONS_PER_ROUND = 7;
const MODELS = ['claude-sonnet-4-5', 'claude-haiku-4-5', 'claude-opus-4-1'];

export const sessionOf = (round: number, call: number): string => `round-${round}-${call % SESSIONS_PER_ROUND}`;

const request = (records: LogInput[]): Buffer =>
  encodeLogs([{ resource: { 'service.name': 'claude-code' }, scope: 'com.anthropic.claude_code.events', records }]);

/** Claude Code's logs of some calls. An `early` report has less output and cost, and the full one must replace it. */
export function encodeCalls(round: number, calls: number[], early = false): Buffer {
  const time = Date.now();
  return request(
    calls.map((call) => {
      const usage = usageOf(call);
      const attributes = {
        'event.name': 'api_request',
        'session.id': sessionOf(round, call),
        request_id: requestIdOf(call),
        model: MODELS[call % MODELS.length],
        input_tokens: usage.input_tokens,
        cache_read_tokens: usage.cache_read_tokens,
        cache_creation_tokens: usage.cache_write_tokens,
        output_tokens: early ? 1 : usage.output_tokens,
        cost_usd: (early ? 1 : usage.cost_usd) / 1e6,
      };
      return { time, attributes };
    }),
  );
}

/** A request that holds no call, only a long prompt. */
export const encodePrompt = (prompt: string): Buffer =>
  request([{ time: Date.now(), attributes: { 'event.name': 'user_prompt', 'session.id': 'ballast', prompt } }]);
