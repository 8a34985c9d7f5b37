import assert from 'node:assert';
import type { ServiceName } from '@fleetmeter/runtime';
import { FleetmeterProcess, listenerEnv, opsUrlOf, untilReady, type Env } from '../support/index.js';
import { until } from './until.js';

/** The processes of one install. None is restarted unless a fault does it, and none may end by itself. */
export class Replicas {
  private readonly all: FleetmeterProcess[] = [];
  private readonly ended = new Set<FleetmeterProcess>();

  constructor(
    private readonly env: Env,
    private readonly program?: string,
  ) {}

  of(service: ServiceName): FleetmeterProcess[] {
    return this.all.filter((replica) => replica.args[1] === service && replica.isRunning);
  }

  /** Starts as many as the service lacks, and waits until they are ready. */
  async scaleUp(service: ServiceName, count = 2): Promise<void> {
    while (this.of(service).length < count) {
      const ports = await listenerEnv();
      const env = { ...this.env, ...ports, PGAPPNAME: `${this.all.length}-${service}` };
      this.all.push(new FleetmeterProcess(['serve', service], env, '', this.program));
    }
    await Promise.all(this.of(service).map(untilReady));
  }

  async end(replicas: FleetmeterProcess[], signal: 'SIGTERM' | 'SIGKILL'): Promise<void> {
    for (const replica of replicas) this.ended.add(replica);
    for (const { code } of await Promise.all(replicas.map((replica) => replica.stop(signal)))) {
      assert(signal === 'SIGKILL' || code === 0, `a replica that was told to stop ended with ${String(code)}`);
    }
  }

  async assertAllReady(): Promise<void> {
    await Promise.all(this.all.filter((replica) => !this.ended.has(replica)).map(untilReady));
  }

  logs(): [name: string, log: string][] {
    return this.all.map(({ env, stderr }) => [env.PGAPPNAME ?? '', stderr]);
  }

  close(): Promise<void> {
    return this.end(this.all, 'SIGKILL');
  }
}

/** The sum of a metric's series. */
export async function metricOf(replica: FleetmeterProcess, name: string): Promise<number> {
  // On a busy machine, a request can cross the closing of its idle connection.
  const text = await until(async () => (await fetch(`${opsUrlOf(replica)}/metrics`)).text());
  const series = [...text.matchAll(new RegExp(`^${name}(?:\\{.*\\})? (\\S+)$`, 'gm'))];
  assert(series.length > 0, `there is no metric ${name}`);
  return series.reduce((sum, [, value]) => sum + Number(value), 0);
}
