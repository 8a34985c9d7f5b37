import assert from 'node:assert';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { SERVICES } from '@fleetmeter/runtime';
import { runProgram, scenario, sendRecorded, ServerProcess, withClient } from '@fleetmeter/testing';
import { afterAll, beforeAll, describe, expect, it, onTestFinished, vi } from 'vitest';
import { expectedUsage, listenerEnv } from '../support/index.js';
import { buildImageFiles, installPackage } from './image.js';
import { scratchFolder } from './tools.js';
import { prepareWorkloads } from './workloads.js';

const folder = scratchFolder();
const RECORDING = scenario('claude-code/tools');
const SETTLED = { timeout: 45_000, interval: 200 };

let image;
let PATH;
beforeAll(async () => {
  image = await buildImageFiles(folder);
  PATH = await installPackage(image.tarball, join(folder, 'prefix'));
}, 900_000);

async function send(url, key) {
  for (const request of RECORDING.requests) await sendRecorded(url, key, request);
}

it.each([
  ['the installed package', () => ({ command: ['fleetmeter', 'serve'], env: { PATH } })],
  ["the image's files", () => image],
])(
  '%s serves, with the console, migrations and plugins',
  async (name, given) => {
    const { command, env: own } = given();
    const home = join(folder, name.replace(/\W/g, ''));
    const env = { ...own, ...(await listenerEnv()), HOME: home, FLEETMETER_HOST: '127.0.0.1' };
    const url = (port) => `http://127.0.0.1:${env[`FLEETMETER_${port}_PORT`]}`;
    const server = new ServerProcess({
      program: command[0],
      args: command.slice(1),
      options: { env, cwd: folder },
      logFile: `${home}.log`,
      probe: async () => assert((await fetch(`${url('OPS')}/readyz`)).ok),
      signals: { stop: 'SIGTERM', kill: 'SIGKILL' },
    });
    onTestFinished(() => server.kill());
    await server.start();
    const cli = (...args) => runProgram('fleetmeter', args, { env, cwd: folder });

    const page = await (await fetch(url('API'))).text();
    const assets = [...page.matchAll(/(?:src|href)="([^":#]+)"/g)].map(([, path]) => new URL(path, url('API')));
    expect(page).toMatch(/<title>Fleetmeter/);
    for (const asset of assets) expect((await fetch(asset)).status).toBe(200);

    await cli('tenant', 'set', 'retention_days=36500');
    const { key } = JSON.parse(await cli('key', 'create', '--json'));
    expect(await cli('connect', 'opencode', '--key', key, '--ingest-url', url('HTTP'), '--write')).toMatch(
      /fleetmeter\.js/,
    );
    await send(url('HTTP'), key);
    const { total } = JSON.parse(await cli('report', '--from', '2020-01-01', '--json'));
    expect(total).toMatchObject(expectedUsage(RECORDING));
  },
  120_000,
);

it('leaves sources and development tools out of the image', () => {
  const installed = join(image.root, 'opt/fleetmeter');
  expect(
    ['libs', 'node_modules/vitest', 'node_modules/esbuild'].filter((path) => existsSync(join(installed, path))),
  ).toEqual([]);
});

describe("the chart's workloads, from the installed package", () => {
  let workloads;
  let pods;
  let key;
  const api = async (path, body) => {
    const headers = { authorization: `Bearer ${pods.console.env.FLEETMETER_ADMIN_TOKEN}` };
    const options = { headers, method: body ? 'POST' : 'GET', body: JSON.stringify(body) };
    return (await fetch(`${pods.console.urls.console}/api/tenants/acme/${path}`, options)).json();
  };

  beforeAll(async () => {
    workloads = await prepareWorkloads(folder, { PATH });
    ({ pods } = workloads);
    await pods.migrate.run();
    await Promise.all(SERVICES.map((name) => pods[name].server.start()));
    await pods.tenants.run();
    ({ key } = await api('keys', { scope: 'ingest' }));
  }, 300_000);
  afterAll(() => workloads?.close());

  it('pass their probes, and the command of `helm test`', async () => {
    for (const name of SERVICES) {
      await vi.waitFor(async () => expect(await pods[name].probe('readiness')).toBe(200), SETTLED);
      expect(await pods[name].probe('liveness')).toBe(200);
    }
    const toLocal = (text) => text.replace(/^http:\/\/fleetmeter-(\w+)-ops:9464/, (_, name) => pods[name].urls.ops);
    await vi.waitFor(async () => expect((await pods.test.run(toLocal)).match(/ ok$/gm)).toHaveLength(5), SETTLED);
  });

  it("count a recording exactly, while the next upgrade's migration runs", async () => {
    const migrating = pods.migrate.run();
    let isMigrating = true;
    void migrating.finally(() => (isMigrating = false)).catch(() => undefined);
    while (isMigrating) await send(pods.ingest.urls.http, key);
    expect(await migrating).toContain('up to date');
    await vi.waitFor(async () => expect((await api('usage')).rows[0]).toMatchObject(expectedUsage(RECORDING)), SETTLED);
    for (const name of SERVICES) expect(pods[name].log()).not.toMatch(/permission denied|"level":("error"|50)/);
  });

  it('have the declared budget, and write the archive and the textfile to their volumes', async () => {
    expect((await api('budgets')).rows).toMatchObject([{ team: 'Köln: "payments"', amount_usd: 5_000_000 }]);
    expect(readdirSync(join(pods.sanitize.root, 'var/lib/fleetmeter/archive/acme/otel'))).not.toEqual([]);
    const textfile = join(pods.export.root, 'var/lib/fleetmeter/textfile/fleetmeter-acme.prom');
    await vi.waitFor(() => expect(readFileSync(textfile, 'utf8')).toContain('tokens_input{'), SETTLED);
  });

  it('reach Postgres over TLS, each with a login that has no other role', async () => {
    const { rows } = await withClient(workloads.postgres.url, (client) =>
      client.query(`SELECT DISTINCT substring(usename from '[a-z]+$') AS service, ssl
        FROM pg_stat_activity JOIN pg_stat_ssl USING (pid) WHERE application_name = 'fleetmeter'`),
    );
    expect(rows.length).toBeGreaterThan(0);
    for (const row of rows) expect(row).toEqual({ service: expect.toBeOneOf([...SERVICES]), ssl: true });

    const { DATABASE_URL, PGUSER: username, PGPASSWORD: password } = pods.ingest.env;
    await withClient(Object.assign(new URL(DATABASE_URL), { username, password }).href, async (client) => {
      await client.query('SELECT FROM fm.keys');
      const others = SERVICES.filter((name) => name !== 'ingest').map(
        (name) => `SELECT set_config('role', fm.role_name('${name}'), false)`,
      );
      for (const query of [
        'SELECT FROM fm.events',
        'SELECT FROM fleetmeter.calls',
        'SELECT FROM fm.hashing_keys',
        ...others,
      ]) {
        await expect(client.query(query)).rejects.toThrow('permission denied');
      }
    });
  });

  it('keep ingest in its Service while Kafka is away, answering 503 with a hint', async () => {
    await workloads.kafka.brokers[0].kill();
    const reply = await fetch(`${pods.ingest.urls.http}/v1/hooks/claude-code`, {
      method: 'POST',
      headers: { authorization: `Bearer ${key}`, 'content-type': 'application/json' },
      body: '{"hook_event_name":"Stop"}',
    });
    expect([reply.status, reply.headers.get('retry-after')]).toEqual([503, '1']);
    const probes = await Promise.all(['startup', 'readiness', 'liveness'].map(pods.ingest.probe));
    expect(probes).toEqual([503, 200, 200]);
  });
});
