import { rmSync } from 'node:fs';
import { join } from 'node:path';
import type { Store } from '@fleetmeter/database';
import { ROLLUPS } from '@fleetmeter/ledger';
import { serverFolder } from '@fleetmeter/testing';
import { repeat, rounded, spreadsOf } from '../figures.js';
import { Fleet, type LoadOptions } from '../load/fleet.js';
import { AGENTS, sendAll } from '../load/send.js';
import { vacuum, withDeployment, type Deployment } from '../rig/deployment.js';
import { History, numberFrom, SEED_TIME } from '../rig/history.js';
import { cpuDuring } from '../rig/usage.js';
import type { Bench } from './bench.js';

const ROUND_RECORDS = 80_000;
const SEED_RECORDS = 400_000;
const FEWER_EVENTS = 500_000;
/** About what the rounds themselves add, up to the middle one of those that count. */
const EVENTS_BEFORE_MIDDLE_ROUND = 100_000;

const countEvents = (store: Store) => numberFrom(store.owner, 'SELECT count(*) FROM fm.events');

/** Sends small requests as fast as they are taken, so that normalize works through a backlog. Gives CPU seconds. */
async function storeLoad(bench: Bench, ours: Deployment, fleet: Fleet, records: number, options?: LoadOptions) {
  const load = fleet.load(bench.scaled(records), { withoutNoise: true, ...options });
  ours.expect(load);
  const cpu = await cpuDuring(
    { normalize: ours.pidOf('normalize'), postgres: bench.servers.pids.postgres },
    async () => {
      await sendAll(ours.receiver, load.requests, AGENTS);
      await ours.untilStored();
    },
  );
  return { ...cpu, kept: load.kept };
}

const FORMATS = ['text', 'binary'] as const;

/** Postgres's CPU seconds for one COPY, from a file, of the rows that this format's copy of the table lacks. */
async function bareCopy(bench: Bench, { owner }: Store, format: (typeof FORMATS)[number]): Promise<number> {
  const folder = serverFolder('copy');
  const file = `'${join(folder, 'rows')}' (FORMAT ${format})`;
  await owner.query(`COPY (SELECT * FROM fm.events e WHERE NOT EXISTS (
    SELECT FROM bare_${format} b WHERE b.stream_id = e.stream_id AND b.id = e.id) ORDER BY tableoid, ctid) TO ${file}`);
  const { postgres } = await cpuDuring(bench.servers.pids, () => owner.query(`COPY bare_${format} FROM ${file}`));
  rmSync(folder, { recursive: true });
  return postgres;
}

/** Bytes per event, with indexes and with the room that rewritten rows have left. */
async function diskOf(store: Store) {
  const events = await countEvents(store);
  const sizeOf = async (tables: string[]) => {
    const query = `SELECT sum(pg_total_relation_size(oid)) FROM pg_class
      WHERE oid = ANY ($1::regclass[]) OR oid IN (SELECT inhrelid FROM pg_inherits WHERE inhparent = ANY ($1::regclass[]))`;
    return rounded((await numberFrom(store.owner, query, [tables])) / events);
  };
  const beside = [
    'fm.streams',
    'fm.call_owners',
    'fm.metric_series',
    'fm.readings',
    ...ROLLUPS.map(({ table }) => table),
  ];
  return { all: await sizeOf(['fm.events', ...beside]), events_table: await sizeOf(['fm.events']) };
}

export const PIPELINE = ['ingest', 'sanitize', 'normalize', 'console'] as const;

/** Normalize and Postgres against a bare COPY of the rows that they end up with. */
export function store(bench: Bench) {
  return withDeployment(bench.servers, PIPELINE, async (ours, database) => {
    const fleet = new Fleet(bench.recordings);
    for (const format of FORMATS) {
      await database.owner.query(
        `CREATE TABLE bare_${format} (LIKE fm.events INCLUDING ALL) WITH (autovacuum_enabled = off)`,
      );
    }
    const rounds = await repeat(bench.rounds, async () => {
      const before = await countEvents(database);
      const { normalize, postgres, kept } = await storeLoad(bench, ours, fleet, ROUND_RECORDS);
      await ours.checkTokens();
      const events = (await countEvents(database)) - before;
      const copy = await bareCopy(bench, database, 'text');
      const binaryCopy = await bareCopy(bench, database, 'binary');
      const perEvent = (seconds: number) => (1e6 * seconds) / events;
      return {
        ratio: (normalize + postgres) / copy,
        normalize: perEvent(normalize),
        postgres: perEvent(postgres),
        copy: perEvent(copy),
        ratio_to_binary: (normalize + postgres) / binaryCopy,
        binary_copy: perEvent(binaryCopy),
        records_per_event: kept / events,
      };
    });
    const figures = bench.show('storing, µs per event', spreadsOf(rounds));
    const disk = bench.show('disk, bytes per event', await diskOf(database));
    return { store_over_copy: figures.ratio.median, store: figures, disk_bytes_per_event: disk };
  });
}

/** A morning's sessions, stored by the pipeline, from which a month of them can be made. */
export async function seedHistory(bench: Bench, ours: Deployment, database: Store): Promise<History> {
  await storeLoad(bench, ours, new Fleet(bench.recordings), SEED_RECORDS, { now: SEED_TIME });
  await ours.checkTokens();
  return History.from(database);
}

/** The cost of an event at one size of database, and at ten times that size. */
export function growth(bench: Bench) {
  return withDeployment(bench.servers, PIPELINE, async (ours, database) => {
    const history = await seedHistory(bench, ours, database);
    const fleet = new Fleet(bench.recordings);
    async function costAt(size: number) {
      await history.growTo(bench.scaled(size - EVENTS_BEFORE_MIDDLE_ROUND));
      await vacuum(bench.servers, ours);
      await ours.adoptTokens();
      const rounds = await repeat(bench.rounds, async () => {
        const stored = await countEvents(database);
        const { normalize, postgres } = await storeLoad(bench, ours, fleet, ROUND_RECORDS / 2);
        await ours.checkTokens();
        const events = (await countEvents(database)) - stored;
        return { cpu: (1e6 * (normalize + postgres)) / events, postgres: (1e6 * postgres) / events, stored };
      });
      return bench.show('growing, µs per event', spreadsOf(rounds));
    }
    const [fewer, more] = [await costAt(FEWER_EVENTS), await costAt(10 * FEWER_EVENTS)];
    return { growth_10x: rounded(more.cpu.median / fewer.cpu.median), growth: { fewer, more } };
  });
}
