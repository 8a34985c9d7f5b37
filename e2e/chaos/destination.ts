import { startReceiver, type Receiver } from '@fleetmeter/testing';
import { addTo, callOf, MEASURES, usageIn, type Usage } from './calls.js';

interface Attribute {
  key: string;
  value: Record<string, unknown>;
}

interface Push {
  resourceLogs?: { scopeLogs: { logRecords: { attributes: Attribute[] }[] }[] }[];
  resourceMetrics?: {
    scopeMetrics: { metrics: { name: string; gauge: { dataPoints: { asInt?: string; asDouble?: number }[] } }[] }[];
  }[];
  alert?: { id: number; session_id: string };
}

type Summed = Exclude<keyof Usage, 'calls'>;

/** Each measure as a gauge of the totals, and as an event's attribute. */
const NAMES: Record<Summed, [gauge: string, attribute: string]> = {
  input_tokens: ['tokens_input', 'fleetmeter.usage.uncached_input_tokens'],
  cache_read_tokens: ['tokens_cache_read', 'gen_ai.usage.cache_read.input_tokens'],
  cache_write_tokens: ['tokens_cache_creation', 'gen_ai.usage.cache_creation.input_tokens'],
  output_tokens: ['tokens_output', 'fleetmeter.usage.visible_output_tokens'],
  cost_usd: ['cost_usd', 'fleetmeter.cost_usd'],
};
const SUMMED = MEASURES.filter((measure): measure is Summed => measure !== 'calls');

/** One tenant's OTLP endpoint and webhook. It reads events as the manual says: the highest revision of each id. */
export class Destination {
  readonly eventTotal = usageIn();
  /** The latest totals that were pushed. They have no count of calls. */
  gauges = usageIn();
  readonly calls = new Map<number, Usage>();
  /** The ids of each session's alerts. */
  readonly alerts = new Map<string, Set<number>>();
  repeats = 0;
  private readonly events = new Map<unknown, { revision: number; usage: Usage }>();

  private constructor(readonly receiver: Receiver) {
    receiver.answer = ({ body }) => {
      // The receiver would keep every body.
      receiver.attempts.length = receiver.accepted.length = 0;
      this.take(JSON.parse(body.toString()) as Push);
      return { status: 200 };
    };
  }

  static async start(): Promise<Destination> {
    return new Destination(await startReceiver());
  }

  private take({ resourceLogs = [], resourceMetrics, alert }: Push): void {
    for (const { logRecords } of resourceLogs.flatMap(({ scopeLogs }) => scopeLogs)) {
      for (const { attributes } of logRecords) this.takeEvent(attributes);
    }
    if (resourceMetrics) {
      const metrics = resourceMetrics.flatMap(({ scopeMetrics }) => scopeMetrics).flatMap((scope) => scope.metrics);
      const sumOf = (gauge: string) =>
        (metrics.find(({ name }) => name.endsWith(`.${gauge}`))?.gauge.dataPoints ?? []).reduce(
          (sum, { asInt, asDouble }) => sum + Number(asInt ?? asDouble),
          0,
        );
      this.gauges = usageIn(Object.fromEntries(SUMMED.map((measure) => [measure, sumOf(NAMES[measure][0])])));
    }
    if (alert)
      this.alerts.set(alert.session_id, (this.alerts.get(alert.session_id) ?? new Set<number>()).add(alert.id));
  }

  private takeEvent(attributes: Attribute[]): void {
    const event = new Map(attributes.map(({ key, value }) => [key, Object.values(value)[0]]));
    if (event.get('event.action') !== 'api_call') return;
    const revision = Number(event.get('event.revision'));
    const known = this.events.get(event.get('event.id'));
    if (known?.revision === revision) this.repeats++;
    if (known && known.revision >= revision) return;
    const numbers = Object.fromEntries(SUMMED.map((measure) => [measure, event.get(NAMES[measure][1])]));
    const usage = usageIn(event.get('event.retracted') ? {} : { calls: 1, ...numbers });
    if (known) addTo(this.eventTotal, known.usage, -1);
    addTo(this.eventTotal, usage);
    this.events.set(event.get('event.id'), { revision, usage });
    this.calls.set(callOf(event.get('gen_ai.response.id')), usage);
  }
}
