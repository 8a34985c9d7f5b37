import { setTimeout as sleep } from 'node:timers/promises';
import { SERVICES, type ServiceName } from '@fleetmeter/runtime';
import { mapValues, quantile, repeat, rounded, spreadsOf } from '../figures.js';
import { Fleet, type Request } from '../load/fleet.js';
import { AGENTS, sendAll } from '../load/send.js';
import { withDeployment, withEmbedded, type Deployment } from '../rig/deployment.js';
import { exportAll, exportBacklog, untilExported } from '../rig/exports.js';
import { numberFrom } from '../rig/history.js';
import { cpuDuring, memoryMiB } from '../rig/usage.js';
import type { Bench } from './bench.js';
import { latenciesDuring } from './latency.js';

const WARM_UP_RECORDS = 400_000;
const FULL_LOAD_RECORDS = 1_000_000;
const EMBEDDED_RECORDS = 300_000;
const HALF_LOAD_SECONDS = 30;
const IDLE_SECONDS = 60;
const SOAK_SECONDS = 1800;
const SOAK_PARTS = 6;
const SOAK_STEP_RECORDS = 50_000;
/** The pipeline always has work, and is never so far behind that it would run on for long. */
const SOAK_BACKLOG_RECORDS = 50_000;
/** Small enough that making it does not stall the sender. */
const CHUNK_RECORDS = 2000;

const pidsOf = (ours: Deployment) =>
  Object.fromEntries(SERVICES.map((name) => [name, ours.pidOf(name)])) as Record<ServiceName, number>;

/** Made as they are sent, so that a long run needs no more memory than a short one. */
function* requestsFor(ours: Deployment, fleet: Fleet, records: number): Generator<Request> {
  for (let left = records; left > 0;) {
    const load = fleet.load(CHUNK_RECORDS);
    ours.expect(load);
    left -= load.records;
    yield* load.requests;
  }
}

/** From the first request until all is done with the last. */
async function recordsPerSecond(
  ours: Deployment,
  fleet: Fleet,
  records: number,
  untilDone = untilExported,
): Promise<number> {
  const load = fleet.load(records);
  ours.expect(load);
  const start = performance.now();
  await sendAll(ours.receiver, load.requests, AGENTS);
  await untilDone(ours);
  return rounded((1000 * load.records) / (performance.now() - start));
}

/** All five services over Kafka: at full load, at half of it, and then with nothing to do. */
export function whole(bench: Bench) {
  const { servers, scaled, show } = bench;
  return withDeployment(servers, SERVICES, async (ours, store) => {
    const fleet = new Fleet(bench.recordings);
    const pids = pidsOf(ours);
    const countEvents = () => numberFrom(store.owner, 'SELECT count(*) FROM fm.events');
    await exportAll(ours);
    await recordsPerSecond(ours, fleet, scaled(WARM_UP_RECORDS));

    const before = await countEvents();
    const records = scaled(FULL_LOAD_RECORDS);
    const rate = await recordsPerSecond(ours, fleet, records);
    const eventsPerRecord = ((await countEvents()) - before) / records;
    const kafka = show('sustained, per second', { records: rate, events: rounded(rate * eventsPerRecord) });

    const halfRecords = (rate / 2) * scaled(HALF_LOAD_SECONDS);
    let latencies: number[] = [];
    const spent = await cpuDuring({ ...pids, ...servers.pids }, async () => {
      const sending = { ...AGENTS, recordsPerSecond: rate / 2 };
      const load = sendAll(ours.receiver, requestsFor(ours, fleet, halfRecords), sending);
      latencies = await latenciesDuring(ours, store, load);
      await untilExported(ours);
    });
    await ours.checkTokens();
    const [p50, p99] = [0.5, 0.99].map((share) => Math.round(quantile(latencies, share)));
    const perRecord = mapValues(spent, (seconds) => rounded((1e6 * seconds) / halfRecords));

    const percent = (seconds: number) => (100 * seconds) / scaled(IDLE_SECONDS);
    const idleRound = async () => mapValues(await cpuDuring(pids, () => sleep(1000 * scaled(IDLE_SECONDS))), percent);
    const idle = spreadsOf(await repeat(bench.rounds, idleRound, 1));
    return {
      rate_over_kafka: kafka,
      half_load_cpu_us: show('half load, µs per record', perRecord),
      visible_ms: show('acknowledged to visible at half load, ms', { p50, p99, probes: latencies.length }),
      peak_mib: show(
        'peak memory, MiB',
        mapValues(pids, (pid) => memoryMiB(pid, 'VmHWM')),
      ),
      idle_percent: show('idle, % of a core', idle),
    };
  });
}

/** One process with its own Postgres inside. */
export function embedded({ recordings, scaled, show }: Bench) {
  return withEmbedded(async (ours) => {
    const fleet = new Fleet(recordings);
    const untilStored = () => ours.untilStored();
    await recordsPerSecond(ours, fleet, scaled(EMBEDDED_RECORDS / 2), untilStored);
    const rate = await recordsPerSecond(ours, fleet, scaled(EMBEDDED_RECORDS), untilStored);
    await ours.checkTokens();
    const peak = memoryMiB(ours.pidOf('ingest'), 'VmHWM');
    return { embedded: show('embedded', { records_per_second: rate, peak_mib: peak }) };
  });
}

/** Each service's median memory in each sixth of half an hour at full load, and its peak. */
export function soak({ servers, recordings, scaled, show }: Bench) {
  return withDeployment(servers, SERVICES, async (ours) => {
    const pids = pidsOf(ours);
    const fleet = new Fleet(recordings);
    await exportAll(ours);
    const start = performance.now();
    const seconds = () => (performance.now() - start) / 1000;
    const parts: Record<ServiceName, number>[] = [];
    while (parts.length < SOAK_PARTS) {
      const samples = mapValues(pids, () => [] as number[]);
      const sampling = setInterval(() => {
        for (const name of SERVICES) samples[name].push(memoryMiB(pids[name], 'VmRSS'));
      }, 1000).unref();
      while (seconds() < (scaled(SOAK_SECONDS) * (parts.length + 1)) / SOAK_PARTS) {
        if ((await ours.backlog()) + (await exportBacklog(ours)) > SOAK_BACKLOG_RECORDS) await sleep(500);
        else await sendAll(ours.receiver, requestsFor(ours, fleet, SOAK_STEP_RECORDS), AGENTS);
      }
      clearInterval(sampling);
      parts.push(
        show(
          'memory, MiB',
          mapValues(samples, (values) => quantile(values, 0.5)),
        ),
      );
    }
    await untilExported(ours);
    await ours.checkTokens();
    const peak = show(
      'peak memory, MiB',
      mapValues(pids, (pid) => memoryMiB(pid, 'VmHWM')),
    );
    const rate = show('per second', { records: rounded((await ours.count('ingest', 'received')) / seconds()) });
    return { soak_mib: { parts, peak }, soak_rate: rate };
  });
}
