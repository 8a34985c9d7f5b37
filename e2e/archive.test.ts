import { mkdtempSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { scenario, sendRecorded } from '@fleetmeter/testing';
import { afterAll, beforeAll, expect, it } from 'vitest';
import { startFleetmeter } from './support/index.js';

const RUNS = ['claude-code/hooks', 'codex/hooks', 'opencode/hooks', 'pi/tools'].map(scenario);
const folder = mkdtempSync(join(tmpdir(), 'archive-'));
let fleetmeter;

beforeAll(async () => {
  fleetmeter = await startFleetmeter({ mode: 'postgres', env: { FLEETMETER_ARCHIVE_DIR: folder } });
});
afterAll(async () => {
  await fleetmeter.stop();
  rmSync(folder, { recursive: true });
});

async function tenantWithRuns(settings) {
  const tenant = await fleetmeter.newTenant(settings);
  for (const request of RUNS.flatMap(({ requests }) => requests))
    await sendRecorded(fleetmeter.httpUrl, tenant.ingestKey, request);
  return tenant;
}

const rowsOf = async ({ name }, path) => (await fleetmeter.api('GET', `/api/tenants/${name}/${path}`)).body.rows;
const eventsOf = (tenant) => rowsOf(tenant, 'events?limit=1000');
const actionsOf = async (tenant) => (await eventsOf(tenant)).map(({ agent, action }) => `${agent} ${action}`).sort();

function archiveOf({ name }) {
  const files = join(folder, name, 'otel');
  return readdirSync(files)
    .map((file) => readFileSync(join(files, file), 'utf8'))
    .join('');
}

async function importInto({ ingestKey }, body) {
  const headers = { authorization: `Bearer ${ingestKey}` };
  const reply = await fetch(`${fleetmeter.httpUrl}/v1/archive`, { method: 'POST', headers, body });
  expect(await reply.json()).toMatchObject({ imported: body.trim().split('\n').length, skipped_raw: 0 });
}

it('holds nothing private, changes nothing when imported on top, and restores the totals elsewhere', async () => {
  const tenant = await tenantWithRuns();
  const lines = archiveOf(tenant);
  expect(RUNS.flatMap(({ truth }) => truth.private).filter((text) => lines.includes(text))).toEqual([]);
  const totals = (of) => rowsOf(of, 'usage?by=agent,user,project,model');
  const [usage, events] = [await totals(tenant), await eventsOf(tenant)];
  expect(usage.length).toBeGreaterThanOrEqual(RUNS.length);

  await importInto(tenant, lines);
  expect([await totals(tenant), await eventsOf(tenant)]).toEqual([usage, events]);

  const restored = await fleetmeter.newTenant();
  await importInto(restored, lines);
  expect([await totals(restored), await actionsOf(restored)]).toEqual([usage, await actionsOf(tenant)]);
});

it('stores the same totals and actions at every privacy level', async () => {
  const results = [];
  for (const privacy_level of ['metadata', 'details', 'full']) {
    const tenant = await tenantWithRuns({ privacy_level });
    results.push([await rowsOf(tenant, 'usage?by=agent,project,model'), await actionsOf(tenant)]);
  }
  expect(results[0][1].length).toBeGreaterThan(20);
  expect(results.slice(1)).toEqual([results[0], results[0]]);
});
