import { startKafka, startPostgres } from '@fleetmeter/testing';

/** Postgres as one would set it up with 8 GiB. Commits are flushed to disk, as by default. */
const POSTGRES_SETTINGS = { shared_buffers: '2GB', max_wal_size: '8GB', work_mem: '32MB', random_page_cost: 1.1 };

export interface Servers {
  brokers: string;
  /** The superuser's login. */
  postgresUrl: string;
  pids: { kafka: number; postgres: number };
  close(): Promise<unknown>;
}

/** A broker and a Postgres that do nothing else, so that their CPU is the benchmark's. */
export async function startServers(): Promise<Servers> {
  const [kafka, postgres] = await Promise.all([
    startKafka({ optimized: true }),
    startPostgres({ settings: POSTGRES_SETTINGS }),
  ]);
  return {
    brokers: kafka.env.KAFKA_BROKERS,
    postgresUrl: postgres.url,
    pids: { kafka: kafka.brokers[0]?.pid ?? NaN, postgres: postgres.server.pid ?? NaN },
    close: () => Promise.all([kafka.close(), postgres.close()]),
  };
}
