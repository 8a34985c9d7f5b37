import { setTimeout as sleep } from 'node:timers/promises';
import { rounded } from '../figures.js';
import { Fleet } from '../load/fleet.js';
import { AGENTS, sendAll } from '../load/send.js';
import { withDeployment } from '../rig/deployment.js';
import { exportAll, untilExported } from '../rig/exports.js';
import type { Bench } from './bench.js';

const CONSUMERS = ['sanitize', 'normalize', 'export'] as const;
const REPLICAS = 3;
const RECORDS = 300_000;
const SAMPLE_EVERY_MS = 20;

const TRANSACTIONS = `SELECT count(*) AS open, count(*) FILTER (WHERE wait_event_type = 'Lock') AS blocked
  FROM pg_stat_activity WHERE datname = current_database() AND backend_xid IS NOT NULL`;

/** How three of each consumer divide the records, and how much of their transactions' time goes to waiting for locks. */
export function replicas({ servers, recordings, scaled, show }: Bench) {
  const consumers = CONSUMERS.flatMap((name) => Array<typeof name>(REPLICAS).fill(name));
  return withDeployment(servers, ['ingest', 'console', ...consumers], async (ours, { owner }) => {
    const fleet = new Fleet(recordings);
    await exportAll(ours);
    async function pass(records: number) {
      const load = fleet.load(scaled(records), { withoutNoise: true });
      ours.expect(load);
      await sendAll(ours.receiver, load.requests, AGENTS);
      await untilExported(ours);
    }
    await pass(RECORDS / 5);

    const seen = { open: 0, blocked: 0 };
    const over = new AbortController();
    async function sample() {
      while (!over.signal.aborted) {
        const [now] = await owner.query<typeof seen>(TRANSACTIONS);
        seen.open += now?.open ?? 0;
        seen.blocked += now?.blocked ?? 0;
        await sleep(SAMPLE_EVERY_MS);
      }
    }
    await Promise.all([pass(RECORDS).finally(() => over.abort()), sample()]);
    await ours.checkTokens();

    async function percentsOf(stage: (typeof CONSUMERS)[number]) {
      const all = await ours.count(stage, 'received');
      return (await ours.counts(stage, 'received')).map((count) => rounded((100 * count) / all));
    }
    return {
      replicas: show('three replicas, %', {
        sanitize: await percentsOf('sanitize'),
        normalize: await percentsOf('normalize'),
        export: await percentsOf('export'),
        waiting_for_locks: rounded((100 * seen.blocked) / seen.open),
      }),
    };
  });
}
