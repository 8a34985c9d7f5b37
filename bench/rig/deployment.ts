import assert from 'node:assert';
import { openPostgres, type Store } from '@fleetmeter/database';
import type { ServiceName } from '@fleetmeter/runtime';
import { createTestDatabase, withClient } from '@fleetmeter/testing';
import { opsUrlOf, startFleetmeter, usageOf, type Fleetmeter, type TestTenant } from '../../e2e/support/index.js';
import { TENANT_SHARES, TOKEN_KINDS, type Load } from '../load/fleet.js';
import type { Receiver } from '../load/send.js';
import { counterAt, untilExactly } from './counters.js';
import type { Servers } from './servers.js';

/** The built program with its default settings and the fleet's tenants, and an account of what it was sent. */
export class Deployment {
  readonly receiver: Receiver;
  private readonly sent = { records: 0, kept: 0, tokens: TOKEN_KINDS.map(() => 0) };

  constructor(
    readonly fleetmeter: Fleetmeter,
    readonly tenants: TestTenant[],
  ) {
    const { httpUrl, grpcUrl } = fleetmeter;
    this.receiver = { httpUrl, grpcUrl, keys: tenants.map(({ ingestKey }) => ingestKey) };
  }

  /** Of the processes that run the service, alone or with others. */
  pidsOf(service: ServiceName): number[] {
    return this.running(service).map(({ child }) => child.pid ?? NaN);
  }

  pidOf(service: ServiceName): number {
    return this.pidsOf(service)[0] ?? NaN;
  }

  /** Each replica's count of records. */
  counts(stage: ServiceName, outcome: 'received' | 'forwarded'): Promise<number[]> {
    const series = new RegExp(`^fleetmeter_records_${outcome}_total.*stage="${stage}"`);
    return Promise.all(this.running(stage).map((server) => counterAt(opsUrlOf(server), series)));
  }

  async count(stage: ServiceName, outcome: 'received' | 'forwarded'): Promise<number> {
    return (await this.counts(stage, outcome)).reduce((sum, count) => sum + count, 0);
  }

  expect({ records, kept, tokens }: Omit<Load, 'requests'>): void {
    this.sent.records += records;
    this.sent.kept += kept;
    this.sent.tokens = this.sent.tokens.map((sum, index) => sum + (tokens[index] ?? 0));
  }

  async untilSanitized(): Promise<void> {
    await untilExactly('records sanitized', this.sent.records, () => this.count('sanitize', 'received'));
    await untilExactly('records kept', this.sent.kept, () => this.count('sanitize', 'forwarded'));
  }

  /** Records that were sent, are no noise, and are not stored yet. */
  async backlog(): Promise<number> {
    return this.sent.kept - (await this.count('normalize', 'received'));
  }

  untilStored(): Promise<void> {
    return untilExactly('records stored', this.sent.kept, () => this.count('normalize', 'received'));
  }

  /** Throws unless the API reports every token that the mock models served, once. */
  async checkTokens(): Promise<void> {
    assert.deepEqual(await this.reportedTokens(), this.sent.tokens);
  }

  /** Goes on from what the API reports now, after the database was filled behind the program's back. */
  async adoptTokens(): Promise<void> {
    this.sent.tokens = await this.reportedTokens();
  }

  private async reportedTokens(): Promise<number[]> {
    const usages = await Promise.all(this.tenants.map((tenant) => usageOf(this.fleetmeter, tenant)));
    return TOKEN_KINDS.map((kind) => usages.reduce((sum, usage) => sum + (usage[`${kind}_tokens`] ?? 0), 0));
  }

  running(service: ServiceName): Fleetmeter['processes'] {
    return this.fleetmeter.processes.filter(({ args }) => args.length === 1 || args.includes(service));
  }
}

async function withTenants<T>(fleetmeter: Fleetmeter, work: (deployment: Deployment) => Promise<T>): Promise<T> {
  try {
    const tenants = await Promise.all(TENANT_SHARES.map(() => fleetmeter.newTenant({ retention_days: 90 })));
    return await work(new Deployment(fleetmeter, tenants));
  } catch (error) {
    console.error(fleetmeter.logs().slice(-4000));
    throw error;
  } finally {
    await fleetmeter.stop();
  }
}

export const withEmbedded = async <T>(work: (deployment: Deployment) => Promise<T>): Promise<T> =>
  withTenants(await startFleetmeter({ mode: 'embedded' }), work);

const superuserUrl = ({ postgresUrl }: Servers, databaseUrl = '') =>
  new URL(new URL(databaseUrl).pathname, postgresUrl).href;

/** Does at once what Postgres would have done during the month that a fill stands for. */
export const vacuum = (servers: Servers, { fleetmeter }: Deployment): Promise<void> =>
  withClient(superuserUrl(servers, fleetmeter.env.DATABASE_URL), async (client) => {
    await client.query('VACUUM ANALYZE');
    await client.query('CHECKPOINT');
  });

/** A process for each name, over Kafka and a new database. `store` is that database as the superuser. */
export async function withDeployment<T>(
  servers: Servers,
  services: readonly ServiceName[],
  work: (deployment: Deployment, store: Store) => Promise<T>,
): Promise<T> {
  const database = await createTestDatabase(servers.postgresUrl);
  const store = openPostgres(superuserUrl(servers, database.url));
  try {
    const env = {
      DATABASE_URL: database.url,
      KAFKA_BROKERS: servers.brokers,
      // The test kit has fewer partitions than the default.
      FLEETMETER_TOPIC_PARTITIONS: '12',
      FLEETMETER_EXPORT_ALLOW_PRIVATE: 'true',
    };
    const fleetmeter = await startFleetmeter({ mode: 'kafka', env, layout: services.map((name) => [name]) });
    return await withTenants(fleetmeter, (deployment) => work(deployment, store));
  } finally {
    await store.close();
    await database.drop();
  }
}
